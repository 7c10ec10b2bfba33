/* The encoder that searches for scales. search/ holds it, and is compiled for each instruction set. */
#pragma once

#include "ggml/types.h"

struct encoder_rows {
    enum ggml_type type; /* one that has a scheme */
    const float *values;
    void *blocks;
    int64_t n_rows, n_columns;
    const float *importance; /* of each column, or NULL */
    const float *feedback;   /* from ggml_quantize_prepare_feedback, or NULL; it replaces the importance */
};

/* Numbers in a row of a covariance or feedback matrix. */
static inline int64_t span_width(int64_t n_columns) { return GGML_MIN(n_columns, GGML_COVARIANCE_SPAN); }
