/* Sums of the products of a matrix's inputs, in the layout that GGML_COVARIANCE_SPAN describes. */
#pragma once

#include "ggml.h"

struct covariance {
    char name[GGML_MAX_NAME]; /* of the weight */
    int64_t n_columns, n_tokens;
    bool is_repeat; /* it has the input of the one before it, and no sums of its own */
    float *sums;    /* to free */
};

static inline size_t covariance_size(const struct covariance *covariance) {
    return covariance->n_columns * GGML_MIN(covariance->n_columns, GGML_COVARIANCE_SPAN);
}

/* `input` is an F32 matrix in host memory, with a row for each token. */
bool covariance_add(struct covariance *covariance, const struct ggml_tensor *input, int32_t n_threads);
