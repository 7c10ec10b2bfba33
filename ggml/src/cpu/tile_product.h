/* Multiplies one tile of weights by any number of tokens, choosing among a type's kernels. */
#pragma once

#include "cpu/pack.h"

/* A thread's memory for one slab. */
struct slab_memory {
    union {
        struct unpacked_slab unpacked;
        float widened[TILE_ROWS * SLAB];
    };
    _Alignas(CACHE_LINE) char packed[TILE_ROWS * SLAB * sizeof(float)];
};

/* Where the caller will put a tile's sums. They lie a row apart, which is too far for the processor to foresee. */
struct tile_results {
    const float *first; /* optional */
    size_t stride;      /* floats from one token to the next */
};

struct tile_product {
    const struct weight_kernels *kernels;
    const struct tile_layout *layout;
    const struct cpu_kernels *widener; /* for F16 weights, which many tokens then share as F32; otherwise NULL */
    const char *weights;
    size_t stored_rows; /* 0 for a packed tile; otherwise it is packed on the way, from this many rows */
    size_t row_stride;
    const char *next_weights; /* what the thread is likely to read after this tile */
    bool is_in_stream;        /* the tile that follows in memory is read soon, too */
    size_t row_length;

    const char *inputs; /* see tile_inputs_prepare */
    size_t n_tokens;
    float *sums; /* TILE_ROWS are set for each token */
    size_t sum_stride;
    struct tile_results results;
};

void tile_multiply(const struct tile_product *tile, struct slab_memory *memory);

/* Covers `n_tokens` with the calls of `multipliers`, which share the product's prefetching. */
void slab_multiply(const struct multiplier *multipliers, struct slab_product product, size_t n_tokens);

/* Inputs are all tokens' first slabs, then all their second slabs, and so on. This writes one token's. */
void tile_inputs_prepare(const struct input_format *format, const float *values, size_t row_length, char *inputs,
                         size_t token, size_t n_tokens);

/* From one token's slab to the next token's. Short rows of floats lie close, so that they use all of the cache. */
static inline size_t input_stride(const struct input_format *format, size_t row_length) {
    const size_t floats_size = GGML_PAD(row_length * sizeof(float), CACHE_LINE);
    return format->arithmetic ? format->size : GGML_MIN(format->size, floats_size);
}

static inline size_t tile_inputs_size(const struct input_format *format, size_t row_length, size_t n_tokens) {
    return GGML_CEIL_DIV(row_length, SLAB) * n_tokens * input_stride(format, row_length);
}
