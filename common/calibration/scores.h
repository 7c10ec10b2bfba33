/* Comparing distributions over a vocabulary, and averaging the results. */
#pragma once

#include "ggml.h"

/* Zero-initialise it. */
struct average {
    double count, mean, squares; /* `squares` sums the squared distances from the mean */
};

void average_add(struct average *average, double value);

/* The standard error of the mean. */
double average_error(const struct average *average);

int32_t top_token(const float *logits, int32_t n_vocab);

/* The number to take from each logit to get its log-probability. Fails if the logits are not finite. */
bool log_normalizer(const float *logits, int32_t n_vocab, double *normalizer);

/* Below this log-probability, a base's terms do not count. Files of logits cut them off near there. */
#define LEAST_LOG_PROBABILITY (-16.0F)

/* The KL divergence from a base, given as log-probabilities, to `logits`. */
double divergence(const float *base, const float *logits, double normalizer, int32_t n_vocab);
