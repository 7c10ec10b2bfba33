/* Changes to the logits of a few tokens, which cost no pass over the vocabulary. */
#pragma once

#include "llama.h"

struct logit_edit {
    llama_token token;
    float penalty; /* divides a positive logit and multiplies a negative one */
    float offset;  /* is added afterwards */
};

/* Sorted by token, each at most once. Zero-initialise it, and free `items`. */
struct logit_edits {
    struct logit_edit *items;
    size_t size, capacity;
};

/* The token's edit, inserted as a neutral one if it had none. */
struct logit_edit *logit_edits_at(struct logit_edits *edits, llama_token token);
void logit_edits_remove(struct logit_edits *edits, struct logit_edit *edit);
bool logit_edits_copy(struct logit_edits *copy, const struct logit_edits *edits);

void logit_edits_apply(const struct logit_edits *edits, llama_token_data_array *candidates);
void logit_edits_apply_to_row(const struct logit_edits *edits, float *logits, size_t n_vocab);
