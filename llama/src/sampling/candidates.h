/* Operations on lists of candidates. Ties in logit rank by rising id; a logit that is not a number is excluded. */
#pragma once

#include "llama.h"

#include <math.h>

static inline bool logit_is_allowed(float logit) { return logit > -INFINITY; }

/* Both fill `candidates`, which has room for the row. The second lists the `k` best allowed tokens, sorted. */
void candidates_from_row(llama_token_data_array *candidates, const float *logits, size_t n_vocab, bool allowed_only);
void candidates_from_best_of_row(llama_token_data_array *candidates, const float *logits, size_t n_vocab, size_t k);

/* Moves the `k` best to the front, sorted, and keeps the rest behind them in any order. */
void candidates_sort_front(llama_token_data_array *candidates, size_t k);
void candidates_keep_best(llama_token_data_array *candidates, size_t k);

/* Drops logits below `threshold`, without reordering, but keeps the `min_keep` best and at least one. */
void candidates_keep_from(llama_token_data_array *candidates, float threshold, size_t min_keep);

/* Keeps the fewest best whose `p` sum to `mass`, but `min_keep` and at least one. */
void candidates_keep_mass(llama_token_data_array *candidates, float mass, size_t min_keep);

/* The index of the best candidate; there must be one. */
size_t candidates_best(const llama_token_data_array *candidates);

/* Sets every `p`; all to zero if no candidate is allowed. */
void candidates_softmax(llama_token_data_array *candidates);

/* In nats, from `p`. */
double candidates_entropy(const llama_token_data_array *candidates);

/* Selects by `p` with a number from [0, 1). Fails if no candidate is allowed. */
bool candidates_select(llama_token_data_array *candidates, double uniform);

/* Fails, with the reason, unless an allowed candidate is selected. */
bool candidates_check_selected(const llama_token_data_array *candidates);
