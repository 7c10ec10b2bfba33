/* Sampling for fill-in-the-middle, where ending too early does less harm than inventing code. */
#include "sampling/builtin.h"
#include "sampling/candidates.h"
#include "vocab/vocab.h"

#include <stdlib.h>
#include <string.h>

static const float END_WEIGHT = 3; /* per candidate, when the end's probability is weighed against the text's */
static const float MIN_TEXT_P = 0.2F;

struct infill {
    const struct llama_vocab *vocab;
};

struct spelled_candidate {
    struct vocab_bytes bytes;
    llama_token_data *candidate;
};

static int compare_spellings(const void *left, const void *right) {
    const struct spelled_candidate *a = left, *b = right;
    const int order = memcmp(a->bytes.data, b->bytes.data, GGML_MIN(a->bytes.size, b->bytes.size));
    if (order) return order;
    if (a->bytes.size != b->bytes.size) return a->bytes.size < b->bytes.size ? -1 : 1;
    return a->candidate->id < b->candidate->id ? -1 : 1;
}

static bool starts_with(struct vocab_bytes text, struct vocab_bytes prefix) {
    return text.size >= prefix.size && memcmp(text.data, prefix.data, prefix.size) == 0;
}

/* A token and all that it is a prefix of pool their probability in the most probable of them. */
static bool merge_prefixes(const struct llama_vocab *vocab, llama_token_data_array *candidates) {
    struct spelled_candidate *sorted = ggml_heap_alloc(candidates->size, sizeof *sorted);
    if (!sorted) return false;
    size_t count = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        const llama_token id = candidates->data[i].id;
        if (id < 0 || id >= llama_vocab_n_tokens(vocab) || llama_vocab_is_control(vocab, id)) continue;
        sorted[count] = (struct spelled_candidate){vocab_token_bytes(vocab, id), &candidates->data[i]};
        count += sorted[count].bytes.size > 0 && candidates->data[i].p > 0;
    }
    qsort(sorted, count, sizeof *sorted, compare_spellings);

    for (size_t first = 0, end; first < count; first = end) {
        llama_token_data *best = sorted[first].candidate;
        for (end = first + 1; end < count && starts_with(sorted[end].bytes, sorted[first].bytes); end++) {
            if (sorted[end].candidate->p > best->p) best = sorted[end].candidate;
        }
        for (size_t i = first; i < end; i++) {
            if (sorted[i].candidate == best) continue;
            best->p += sorted[i].candidate->p;
            sorted[i].candidate->p = 0;
        }
    }
    free(sorted);
    return true;
}

/* Drops text less probable than `min_p`, renormalises, and returns how many text tokens remain. */
static size_t drop_text_below(const struct llama_vocab *vocab, llama_token_data_array *candidates, float min_p) {
    size_t n_kept = 0, n_text = 0;
    float sum = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        const llama_token_data candidate = candidates->data[i];
        const bool is_text = !llama_vocab_is_eog(vocab, candidate.id);
        if (candidate.p == 0 || (is_text && candidate.p < min_p)) continue;
        candidates->data[n_kept++] = candidate;
        n_text += is_text;
        sum += candidate.p;
    }
    for (size_t i = 0; i < n_kept; i++) {
        candidates->data[i].p /= sum;
        candidates->data[i].logit = logf(candidates->data[i].p);
    }
    candidates->size = n_kept;
    candidates->sorted = false;
    return n_text;
}

static bool infill_apply(void *state, llama_token_data_array *candidates) {
    const struct llama_vocab *vocab = ((const struct infill *)state)->vocab;
    candidates_softmax(candidates);
    float end_p = 0, n_allowed = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        if (llama_vocab_is_eog(vocab, candidates->data[i].id)) end_p += candidates->data[i].p;
        n_allowed += logit_is_allowed(candidates->data[i].logit);
    }
    if (END_WEIGHT * end_p * n_allowed > 1 - end_p) {
        drop_text_below(vocab, candidates, INFINITY);
        return true;
    }
    if (!merge_prefixes(vocab, candidates)) return false;

    const size_t n_text = drop_text_below(vocab, candidates, MIN_TEXT_P);
    if (n_text > 0) {
        drop_text_below(vocab, candidates, 1 / (float)(n_text + 1));
        return true;
    }
    const llama_token end =
        llama_vocab_eot(vocab) != LLAMA_TOKEN_NULL ? llama_vocab_eot(vocab) : llama_vocab_eos(vocab);
    if (end == LLAMA_TOKEN_NULL) return ggml_set_error(GGML_ERROR_INVALID, "infill: no token ends generation");
    candidates->data[0] = (llama_token_data){end, 0, 1};
    candidates->size = 1;
    return true;
}

struct llama_sampler *llama_sampler_init_infill(const struct llama_vocab *vocab) {
    static const struct sampler_kind kind = {
        .name = "infill", .state_size = sizeof(struct infill), .apply = infill_apply};
    if (vocab) return builtin_create(&kind, &(struct infill){vocab}, false);
    ggml_set_error(GGML_ERROR_INVALID, "infill needs a vocabulary");
    return NULL;
}
