/* Embedding many inputs, a batch of them at a time. */
#pragma once

#include "util/tokens.h"

/* A row for each input or, without pooling, for each token. The caller frees `values`. */
struct embeddings {
    float *values;
    size_t n_rows, width;
};

/* The context must have embeddings on. Its memory is cleared. An error about an input gives its number, from 1. */
bool embed_all(struct llama_context *ctx, const struct tokens *inputs, size_t n_inputs, struct embeddings *out);

/* Divides by the `order`-norm. An order of 0 scales the largest value to 32760, and a negative one changes nothing. */
void embedding_normalise(float *row, size_t width, int order);

double embedding_cosine(const float *a, const float *b, size_t width);
