#include "sampling/edits.h"

#include "sampling/candidates.h"

#include <string.h>

static size_t first_not_below(const struct logit_edits *edits, llama_token token) {
    size_t low = 0, high = edits->size;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (edits->items[middle].token < token) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct logit_edit *logit_edits_at(struct logit_edits *edits, llama_token token) {
    const size_t i = first_not_below(edits, token);
    if (i < edits->size && edits->items[i].token == token) return &edits->items[i];
    if (!GGML_RESERVE(edits->items, edits->capacity, edits->size + 1)) return NULL;
    memmove(edits->items + i + 1, edits->items + i, (edits->size++ - i) * sizeof *edits->items);
    edits->items[i] = (struct logit_edit){token, 1, 0};
    return &edits->items[i];
}

void logit_edits_remove(struct logit_edits *edits, struct logit_edit *edit) {
    memmove(edit, edit + 1, (size_t)(edits->items + --edits->size - edit) * sizeof *edit);
}

bool logit_edits_copy(struct logit_edits *copy, const struct logit_edits *edits) {
    if (!GGML_RESERVE(copy->items, copy->capacity, edits->size)) return false;
    for (copy->size = 0; copy->size < edits->size; copy->size++) copy->items[copy->size] = edits->items[copy->size];
    return true;
}

/* No bias brings back a token that a grammar has excluded. */
static void edit_logit(const struct logit_edit *edit, float *logit) {
    if (logit_is_allowed(*logit))
        *logit = (*logit > 0 ? *logit / edit->penalty : *logit * edit->penalty) + edit->offset;
}

static bool tokens_are_indices(const struct logit_edits *edits, const llama_token_data_array *candidates) {
    for (size_t i = 0; i < edits->size; i++) {
        const llama_token token = edits->items[i].token;
        if ((size_t)token >= candidates->size || candidates->data[token].id != token) return false;
    }
    return true;
}

void logit_edits_apply(const struct logit_edits *edits, llama_token_data_array *candidates) {
    if (edits->size) candidates->sorted = false;
    if (tokens_are_indices(edits, candidates)) {
        for (size_t i = 0; i < edits->size; i++) {
            edit_logit(&edits->items[i], &candidates->data[edits->items[i].token].logit);
        }
        return;
    }
    for (size_t i = 0; i < candidates->size; i++) {
        llama_token_data *candidate = &candidates->data[i];
        const size_t at = first_not_below(edits, candidate->id);
        if (at < edits->size && edits->items[at].token == candidate->id)
            edit_logit(&edits->items[at], &candidate->logit);
    }
}

void logit_edits_apply_to_row(const struct logit_edits *edits, float *logits, size_t n_vocab) {
    for (size_t i = 0; i < edits->size; i++) {
        const struct logit_edit *edit = &edits->items[i];
        if ((size_t)edit->token < n_vocab) edit_logit(edit, &logits[edit->token]);
    }
}
