/* The micro-kernel of the float types: each output is one chain of fused multiply-adds, in the order of the row. */
#pragma once

#include "cpu/kernels/vector.h"

struct float_type {
    size_t unit;    /* bytes that a row has in one step */
    int step_count; /* values in that unit */
    vfloat (*load)(const void *units);
    vfloat (*multiply_add)(vfloat weights, vfloat inputs, vfloat sums);
};

enum { STEPS_PER_PREFETCH = 16 };

INLINE void multiply_floats(const struct float_type *type, const struct slab_product *shared, int n_tokens) {
    const struct slab_product product = *shared; /* a copy, which stores to the sums cannot alias */
    const int n_vectors = vectors_for(n_tokens, FLOAT_ACCUMULATORS);
    const size_t n_steps = GGML_CEIL_DIV(product.count, type->step_count);
    struct prefetcher ahead =
        prefetcher_for(&product, TILE_VECTORS / n_vectors * GGML_CEIL_DIV(n_steps, STEPS_PER_PREFETCH));

    for (size_t row = 0; row < TILE_ROWS; row += (size_t)n_vectors * LANES) {
        vfloat sums[MAX_TOKENS][MAX_VECTORS];
        UNROLLED for (int t = 0; t < n_tokens; t++) {
            UNROLLED for (int v = 0; v < n_vectors; v++) {
                sums[t][v] = load(product.sums + t * product.sum_stride + row + v * LANES);
            }
        }
        const char *units = (const char *)product.weights + row * type->unit;
        for (size_t step = 0; step < n_steps; step++, units += product.weight_stride) {
            if (n_tokens == 1) {
                stream_step(units, product.ahead + step * TILE_ROWS * type->unit, TILE_ROWS * type->unit, 0, 1);
            } else if (step % STEPS_PER_PREFETCH == 0) {
                prefetch_step(&ahead);
            }
            vfloat weights[MAX_VECTORS];
            UNROLLED for (int v = 0; v < n_vectors; v++) weights[v] = type->load(units + v * LANES * type->unit);
            UNROLLED for (int t = 0; t < n_tokens; t++) {
                const char *input = (const char *)product.inputs + t * product.input_stride + step * sizeof(float);
                UNROLLED for (int v = 0; v < n_vectors; v++) {
                    sums[t][v] = type->multiply_add(weights[v], (vfloat)splat_word(input), sums[t][v]);
                }
            }
        }
        UNROLLED for (int t = 0; t < n_tokens; t++) {
            UNROLLED for (int v = 0; v < n_vectors; v++) {
                store(product.sums + t * product.sum_stride + row + v * LANES, sums[t][v]);
            }
        }
    }
}

INLINE vfloat load_f32(const void *units) { return load(units); }

#define FLOAT_MULTIPLIER(name, type, n_tokens)                                                                         \
    static void name(const struct slab_product *product) { multiply_floats(&(type), product, n_tokens); }

/* Defines `<name>_kernels`. The arguments after the first two are the members of a struct float_type. */
#define FLOAT_TYPE(name, prepare, unit_size, step_count, ...)                                                          \
    static const struct float_type name##_type = {unit_size, step_count, __VA_ARGS__};                                 \
    FLOAT_MULTIPLIER(name##_multiply_6, name##_type, 6)                                                                \
    FLOAT_MULTIPLIER(name##_multiply_4, name##_type, 4)                                                                \
    FLOAT_MULTIPLIER(name##_multiply_2, name##_type, 2)                                                                \
    FLOAT_MULTIPLIER(name##_multiply_1, name##_type, 1)                                                                \
    static const struct weight_kernels name##_kernels = {                                                              \
        .input = {prepare, SLAB / (step_count) * sizeof(float), NULL, 0},                                              \
        .unit = (unit_size),                                                                                           \
        .direct = {{6, FLOAT_TOKENS >= 6 ? name##_multiply_6 : NULL},                                                  \
                   {4, FLOAT_TOKENS >= 4 ? name##_multiply_4 : NULL},                                                  \
                   {2, name##_multiply_2},                                                                             \
                   {1, name##_multiply_1}},                                                                            \
    };
