/* Adaptive-p: prefers tokens of a chosen probability, and aims off to cancel the drift of its past choices. */
#include "sampling/builtin.h"
#include "sampling/candidates.h"
#include "sampling/rng.h"

/* The bell around the target: quadratic near it and linear far away. */
static const float BELL_WIDTH = 0.3F, BELL_PEAK = 5, BELL_SHARPNESS = 10;
static const float MAX_DECAY = 0.99F;

struct adaptive_p {
    struct rng rng;
    float target, decay;
    float average; /* of the probabilities that accepted choices had before reshaping */
    llama_token chosen;
    float chosen_p;
};

static float clamp(float value, float max) { return fminf(fmaxf(value, 0), max); }

static void adaptive_p_reset(void *state) {
    struct adaptive_p *adaptive = state;
    adaptive->average = adaptive->target;
    adaptive->chosen = LLAMA_TOKEN_NULL;
}

static float bell_logit(float p, float aim) {
    const float distance = fabsf(p - aim) / BELL_WIDTH;
    return BELL_PEAK - BELL_SHARPNESS * distance * distance / (1 + distance);
}

static bool adaptive_p_apply(void *state, llama_token_data_array *candidates) {
    struct adaptive_p *adaptive = state;
    llama_token_data *data = candidates->data;
    const float aim = clamp(2 * adaptive->target - adaptive->average, 1);
    candidates_softmax(candidates);

    /* The logit field holds the old probability until the draw is made. */
    double sum = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        if (!logit_is_allowed(data[i].logit)) continue;
        data[i].logit = data[i].p;
        data[i].p = expf(bell_logit(data[i].p, aim));
        sum += data[i].p;
    }
    if (!candidates_select(candidates, rng_uniform(&adaptive->rng) * sum)) return false;
    adaptive->chosen = data[candidates->selected].id;
    adaptive->chosen_p = data[candidates->selected].logit;

    for (size_t i = 0; i < candidates->size; i++) {
        if (logit_is_allowed(data[i].logit)) data[i].logit = bell_logit(data[i].logit, aim);
        data[i].p = (float)(data[i].p / sum);
    }
    candidates->sorted = false;
    return true;
}

static bool adaptive_p_accept(void *state, llama_token token) {
    struct adaptive_p *adaptive = state;
    if (token == adaptive->chosen && token != LLAMA_TOKEN_NULL) {
        adaptive->average += (1 - adaptive->decay) * (adaptive->chosen_p - adaptive->average);
    }
    adaptive->chosen = LLAMA_TOKEN_NULL;
    return true;
}

struct llama_sampler *llama_sampler_init_adaptive_p(float target, float decay, uint32_t seed) {
    static const struct sampler_kind kind = {.name = "adaptive-p",
                                             .state_size = sizeof(struct adaptive_p),
                                             .seeded = true,
                                             .apply = adaptive_p_apply,
                                             .accept = adaptive_p_accept,
                                             .reset = adaptive_p_reset};
    if (!(target >= 0)) return llama_sampler_init_dist(seed);
    struct adaptive_p adaptive = {
        .rng = rng_create(seed, RNG_STREAM_DRAW), .target = clamp(target, 1), .decay = clamp(decay, MAX_DECAY)};
    adaptive_p_reset(&adaptive);
    return builtin_create(&kind, &adaptive, false);
}
