#include "calibration/scores.h"

#include <math.h>

void average_add(struct average *average, double value) {
    const double distance = value - average->mean;
    average->mean += distance / ++average->count;
    average->squares += distance * (value - average->mean);
}

double average_error(const struct average *average) {
    return average->count > 1 ? sqrt(average->squares / (average->count - 1) / average->count) : 0;
}

int32_t top_token(const float *logits, int32_t n_vocab) {
    int32_t top = 0;
    float highest = logits[0];
    for (int32_t i = 1; i < n_vocab; i++) {
        if (logits[i] > highest) highest = logits[top = i];
    }
    return top;
}

bool log_normalizer(const float *logits, int32_t n_vocab, double *normalizer) {
    const float highest = logits[top_token(logits, n_vocab)];
    double sum = 0;
    for (int32_t i = 0; i < n_vocab; i++) sum += expf(logits[i] - highest);
    *normalizer = highest + log(sum);
    return isfinite(*normalizer) || ggml_set_error(GGML_ERROR_INVALID, "the model gave logits that are not finite");
}

double divergence(const float *base, const float *logits, double normalizer, int32_t n_vocab) {
    double sum = 0;
    for (int32_t i = 0; i < n_vocab; i++) {
        if (base[i] > LEAST_LOG_PROBABILITY) sum += expf(base[i]) * (base[i] - (logits[i] - normalizer));
    }
    return sum;
}
