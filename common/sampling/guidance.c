#include "sampling/guidance.h"

#include <math.h>

static float log_sum_exp(const float *logits, size_t count) {
    float max = -INFINITY;
    for (size_t i = 0; i < count; i++) max = logits[i] > max ? logits[i] : max;
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += expf(logits[i] - max);
    return max + (float)log(sum);
}

void guidance_mix(const float *positive, const float *negative, float scale, float *mixed, size_t n_vocab) {
    const float positive_shift = log_sum_exp(positive, n_vocab), negative_shift = log_sum_exp(negative, n_vocab);
    for (size_t i = 0; i < n_vocab; i++) {
        const float wanted = positive[i] - positive_shift, unwanted = negative[i] - negative_shift;
        /* A token that either row excludes has no finite difference to scale. */
        mixed[i] = isfinite(wanted - unwanted) ? unwanted + scale * (wanted - unwanted) : wanted;
    }
}
