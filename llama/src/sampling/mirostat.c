/* Mirostat (Basu et al., 2020): a feedback loop on `mu`, the greatest surprise that a candidate may have. */
#include "sampling/builtin.h"
#include "sampling/candidates.h"
#include "sampling/rng.h"

struct mirostat {
    struct rng rng;
    float tau, eta, mu;
    int32_t n_vocab, n_fitted; /* version 1 only */
};

static void mirostat_reset(void *state) {
    struct mirostat *mirostat = state;
    mirostat->mu = 2 * mirostat->tau;
}

static bool select_and_steer(struct mirostat *mirostat, llama_token_data_array *candidates) {
    candidates_softmax(candidates);
    if (!candidates_select(candidates, rng_uniform(&mirostat->rng))) return false;
    const float surprise = -log2f(candidates->data[candidates->selected].p);
    mirostat->mu -= mirostat->eta * (surprise - mirostat->tau);
    return true;
}

/* The least-squares exponent of a Zipf law through the best logits. */
static double fit_zipf_exponent(llama_token_data_array *candidates, size_t n_fitted) {
    const llama_token_data *data = candidates->data;
    candidates_sort_front(candidates, n_fitted);
    double products = 0, squares = 0;
    for (size_t rank = 1; rank < GGML_MIN(n_fitted, candidates->size) && logit_is_allowed(data[rank].logit); rank++) {
        const double log_rank_ratio = log1p(1 / (double)rank);
        products += log_rank_ratio * (data[rank - 1].logit - data[rank].logit);
        squares += log_rank_ratio * log_rank_ratio;
    }
    return products / squares;
}

static bool mirostat_1_apply(void *state, llama_token_data_array *candidates) {
    struct mirostat *mirostat = state;
    const double exponent = fit_zipf_exponent(candidates, (size_t)mirostat->n_fitted), excess = exponent - 1;
    const double scale = excess == 0 ? 1 / log(mirostat->n_vocab) : excess / (1 - pow(mirostat->n_vocab, -excess));
    const double k = pow(scale * exp2((double)mirostat->mu), 1 / exponent);
    candidates_keep_best(candidates, (size_t)fmin(fmax(k, 1), (double)candidates->size));
    return select_and_steer(mirostat, candidates);
}

struct llama_sampler *llama_sampler_init_mirostat(int32_t n_vocab, uint32_t seed, float tau, float eta, int32_t m) {
    static const struct sampler_kind kind = {.name = "mirostat",
                                             .state_size = sizeof(struct mirostat),
                                             .seeded = true,
                                             .apply = mirostat_1_apply,
                                             .reset = mirostat_reset};
    if (n_vocab < 1 || m < 2) {
        ggml_set_error(GGML_ERROR_INVALID, "Mirostat needs n_vocab >= 1 and m >= 2, found %d and %d", n_vocab, m);
        return NULL;
    }
    struct mirostat mirostat = {rng_create(seed, RNG_STREAM_DRAW), tau, eta, 2 * tau, n_vocab, m};
    return builtin_create(&kind, &mirostat, false);
}

static bool mirostat_2_apply(void *state, llama_token_data_array *candidates) {
    struct mirostat *mirostat = state;
    candidates_softmax(candidates);
    const llama_token_data best = candidates->data[candidates_best(candidates)];
    candidates_keep_from(candidates, best.logit - logf(best.p) - mirostat->mu * (float)M_LN2, 1);
    return select_and_steer(mirostat, candidates);
}

struct llama_sampler *llama_sampler_init_mirostat_v2(uint32_t seed, float tau, float eta) {
    static const struct sampler_kind kind = {.name = "mirostat-v2",
                                             .state_size = sizeof(struct mirostat),
                                             .seeded = true,
                                             .apply = mirostat_2_apply,
                                             .reset = mirostat_reset};
    struct mirostat mirostat = {.rng = rng_create(seed, RNG_STREAM_DRAW), .tau = tau, .eta = eta, .mu = 2 * tau};
    return builtin_create(&kind, &mirostat, false);
}
