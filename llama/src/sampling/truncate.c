/* Samplers that drop candidates by rank or probability. */
#include "sampling/builtin.h"
#include "sampling/candidates.h"
#include "sampling/rng.h"

#include <string.h>

struct cutoff {
    float value;
    size_t min_keep;
};

static bool top_k_apply(void *state, llama_token_data_array *candidates) {
    candidates_keep_best(candidates, *(const size_t *)state);
    return true;
}

static void top_k_cut_row(void *state, const float *logits, size_t n_vocab, llama_token_data_array *candidates) {
    candidates_from_best_of_row(candidates, logits, n_vocab, *(const size_t *)state);
}

struct llama_sampler *llama_sampler_init_top_k(int32_t k) {
    static const struct sampler_kind kind = {
        .name = "top-k", .state_size = sizeof(size_t), .apply = top_k_apply, .cut_row = top_k_cut_row};
    return builtin_create(&kind, &(size_t){(size_t)k}, k <= 0);
}

static bool top_p_apply(void *state, llama_token_data_array *candidates) {
    const struct cutoff *top_p = state;
    candidates_softmax(candidates);
    candidates_keep_mass(candidates, top_p->value, top_p->min_keep);
    return true;
}

struct llama_sampler *llama_sampler_init_top_p(float p, size_t min_keep) {
    static const struct sampler_kind kind = {
        .name = "top-p", .state_size = sizeof(struct cutoff), .apply = top_p_apply};
    return builtin_create(&kind, &(struct cutoff){p, min_keep}, !(p < 1));
}

static bool min_p_apply(void *state, llama_token_data_array *candidates) {
    const struct cutoff *min_p = state;
    const float best = candidates->data[candidates_best(candidates)].logit;
    candidates_keep_from(candidates, best + logf(min_p->value), min_p->min_keep);
    return true;
}

struct llama_sampler *llama_sampler_init_min_p(float p, size_t min_keep) {
    static const struct sampler_kind kind = {
        .name = "min-p", .state_size = sizeof(struct cutoff), .apply = min_p_apply};
    return builtin_create(&kind, &(struct cutoff){p, min_keep}, !(p > 0));
}

/* Ranks by nearness to the entropy, which borrows the logit field. A softmax ignores a common shift, so the logarithm
 * of `p` and the shift restore the logits of the survivors. */
static bool typical_apply(void *state, llama_token_data_array *candidates) {
    const struct cutoff *typical = state;
    llama_token_data *data = candidates->data;
    candidates_softmax(candidates);
    const llama_token_data best = data[candidates_best(candidates)];
    if (!isfinite(best.logit)) return true;

    const float entropy = (float)candidates_entropy(candidates), shift = best.logit - logf(best.p);
    for (size_t i = 0; i < candidates->size; i++) data[i].logit = -fabsf(data[i].logit - shift + entropy);
    candidates->sorted = false;
    candidates_keep_mass(candidates, nextafterf(typical->value, 1), typical->min_keep);
    for (size_t i = 0; i < candidates->size; i++) data[i].logit = logf(data[i].p) + shift;
    candidates->sorted = false;
    return true;
}

struct llama_sampler *llama_sampler_init_typical(float p, size_t min_keep) {
    static const struct sampler_kind kind = {
        .name = "typical", .state_size = sizeof(struct cutoff), .apply = typical_apply};
    return builtin_create(&kind, &(struct cutoff){p, min_keep}, !(p < 1));
}

static bool top_n_sigma_apply(void *state, llama_token_data_array *candidates) {
    const float best = candidates->data[candidates_best(candidates)].logit;
    double count = 0, sum = 0, sum_of_squares = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        if (!logit_is_allowed(candidates->data[i].logit)) continue;
        const double gap = (double)best - candidates->data[i].logit;
        count++;
        sum += gap;
        sum_of_squares += gap * gap;
    }
    const double mean = sum / count, deviation = sqrt(fmax(sum_of_squares / count - mean * mean, 0));
    candidates_keep_from(candidates, (float)(best - *(const float *)state * deviation), 1);
    return true;
}

struct llama_sampler *llama_sampler_init_top_n_sigma(float n) {
    static const struct sampler_kind kind = {
        .name = "top-n-sigma", .state_size = sizeof(float), .apply = top_n_sigma_apply};
    return builtin_create(&kind, &n, !(n > 0));
}

struct xtc {
    struct rng rng;
    float probability, threshold;
    size_t min_keep;
};

static bool xtc_apply(void *state, llama_token_data_array *candidates) {
    struct xtc *xtc = state;
    if (rng_uniform(&xtc->rng) >= xtc->probability) return true;

    candidates_softmax(candidates);
    size_t n_allowed = 0, n_top = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        n_allowed += logit_is_allowed(candidates->data[i].logit);
        n_top += candidates->data[i].p > 0 && candidates->data[i].p >= xtc->threshold;
    }
    if (n_top < 2 || n_allowed - (n_top - 1) < xtc->min_keep) return true;

    candidates_sort_front(candidates, n_top);
    candidates->size -= n_top - 1;
    memmove(candidates->data, candidates->data + n_top - 1, candidates->size * sizeof *candidates->data);
    return true;
}

struct llama_sampler *llama_sampler_init_xtc(float p, float t, size_t min_keep, uint32_t seed) {
    static const struct sampler_kind kind = {
        .name = "xtc", .state_size = sizeof(struct xtc), .seeded = true, .apply = xtc_apply};
    /* No two tokens can both be more probable than a half. */
    const bool neutral = !(p > 0) || t > 0.5F;
    return builtin_create(&kind, &(struct xtc){rng_create(seed, RNG_STREAM_XTC), p, t, min_keep}, neutral);
}
