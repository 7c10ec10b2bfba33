/* The plain ways to select a token: the best, or a random one. */
#include "sampling/builtin.h"
#include "sampling/candidates.h"
#include "sampling/rng.h"

static bool greedy_apply(void *state, llama_token_data_array *candidates) {
    (void)state;
    candidates->selected = (int64_t)candidates_best(candidates);
    return true;
}

static void greedy_cut_row(void *state, const float *logits, size_t n_vocab, llama_token_data_array *candidates) {
    (void)state;
    candidates_from_best_of_row(candidates, logits, n_vocab, 1);
    if (candidates->size == 0) return;
    candidates->selected = 0;
    candidates->data[0].p = 1;
}

struct llama_sampler *llama_sampler_init_greedy(void) {
    static const struct sampler_kind kind = {.name = "greedy", .apply = greedy_apply, .cut_row = greedy_cut_row};
    return builtin_create(&kind, NULL, false);
}

static bool dist_apply(void *state, llama_token_data_array *candidates) {
    candidates_softmax(candidates);
    return candidates_select(candidates, rng_uniform(state));
}

struct llama_sampler *llama_sampler_init_dist(uint32_t seed) {
    static const struct sampler_kind kind = {
        .name = "dist", .state_size = sizeof(struct rng), .seeded = true, .apply = dist_apply};
    struct rng rng = rng_create(seed, RNG_STREAM_DRAW);
    return builtin_create(&kind, &rng, false);
}
