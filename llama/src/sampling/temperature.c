/* Fixed and entropy-driven temperature. */
#include "sampling/builtin.h"
#include "sampling/candidates.h"

struct dynamic_temperature {
    float low, high, exponent;
};

static void scale_logits(llama_token_data_array *candidates, float temperature) {
    llama_token_data *data = candidates->data;
    const size_t best = candidates_best(candidates);
    /* A temperature so small that the division overflows is as good as zero. */
    const bool greedy = !(temperature > 0) || (isfinite(data[best].logit) && isinf(data[best].logit / temperature));
    for (size_t i = 0; i < candidates->size; i++) {
        if (!greedy) {
            data[i].logit /= temperature;
        } else if (i != best) {
            data[i].logit = -INFINITY;
        }
    }
}

static bool temperature_apply(void *state, llama_token_data_array *candidates) {
    scale_logits(candidates, *(const float *)state);
    return true;
}

struct llama_sampler *llama_sampler_init_temp(float t) {
    static const struct sampler_kind kind = {.name = "temp", .state_size = sizeof(float), .apply = temperature_apply};
    return builtin_create(&kind, &t, t == 1);
}

static bool dynamic_temperature_apply(void *state, llama_token_data_array *candidates) {
    const struct dynamic_temperature *dynamic = state;
    size_t n_allowed = 0;
    for (size_t i = 0; i < candidates->size; i++) n_allowed += logit_is_allowed(candidates->data[i].logit);
    if (n_allowed < 2) return true;

    candidates_softmax(candidates);
    const double relative_entropy = candidates_entropy(candidates) / log((double)n_allowed);
    const double share = pow(relative_entropy, dynamic->exponent);
    scale_logits(candidates, (float)(dynamic->low + (dynamic->high - dynamic->low) * share));
    return true;
}

struct llama_sampler *llama_sampler_init_temp_ext(float t, float delta, float exponent) {
    static const struct sampler_kind kind = {
        .name = "temp-ext", .state_size = sizeof(struct dynamic_temperature), .apply = dynamic_temperature_apply};
    if (!(delta > 0)) return llama_sampler_init_temp(t);
    return builtin_create(&kind, &(struct dynamic_temperature){fmaxf(t - delta, 0), t + delta, exponent}, false);
}
