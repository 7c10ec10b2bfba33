/* Makes a quantized type's kernels from its decoder. */
#pragma once

#include "cpu/kernels/quantized.h"

/* The kinds of arithmetic, each with its sweeps over unpacked codes. */
#define ARITHMETICS(X)                                                                                                 \
    X(floats_32, .run = 32)                                                                                            \
    X(floats_32_minimums, .run = 32, .minimums = true)                                                                 \
    X(floats_32_wide, .run = 32, .wide = true)                                                                         \
    X(floats_16, .run = 16)                                                                                            \
    X(integers_32, .run = 32, .integer_scales = true)                                                                  \
    X(integers_32_minimums, .run = 32, .integer_scales = true, .minimums = true)                                       \
    X(integers_32_wide, .run = 32, .integer_scales = true, .wide = true)                                               \
    X(integers_16, .run = 16, .integer_scales = true)                                                                  \
    X(integers_16_minimums, .run = 16, .integer_scales = true, .minimums = true)                                       \
    X(integers_16_wide, .run = 16, .integer_scales = true, .wide = true)

#define DECLARE_ARITHMETIC(name, ...)                                                                                  \
    static const struct arithmetic name __attribute__((unused)) = {__VA_ARGS__};                                       \
    extern const struct multiplier FOR_ISA(name##_sweeps)[];
ARITHMETICS(DECLARE_ARITHMETIC)

INLINE void unpack_codes(const struct decoder *type, const void *restrict weights, int count,
                         struct unpacked_slab *restrict out) {
    const size_t period_groups = period_of(type);
    for (size_t period = 0; period < count / GROUP / period_groups; period++) {
        for (size_t row = 0; row < TILE_ROWS; row += LANES) {
            UNROLLED for (size_t offset = 0; offset < period_groups; offset++) {
                const size_t group = period * period_groups + offset;
                vuint codes[GROUP_QUADS];
                UNROLLED for (int q = 0; q < GROUP_QUADS; q++) codes[q] =
                    codes_at(type, weights, (struct group_index){period, (int)offset}, q, row);
                UNROLLED for (int q = 0; q < GROUP_QUADS; q++) store_words(&out->quads[group][q][row], codes[q]);
            }
        }
    }
}

INLINE void unpack_slab(const struct decoder *type, const void *restrict weights, int count,
                        struct unpacked_slab *restrict out) {
    const struct arithmetic *arithmetic = type->arithmetic;
    const size_t n_scales = arithmetic->integer_scales ? 1 : count / arithmetic->run;
    const size_t n_run_scales = arithmetic->integer_scales ? SLAB / arithmetic->run : 0;
    for (size_t row = 0; row < TILE_ROWS; row += LANES) {
        for (size_t run = 0; run < n_scales; run++) {
            store(&out->scales[run][row], scale_at(type, weights, run, row));
            if (arithmetic->minimums) store(&out->minimums[run][row], minimum_at(type, weights, run, row));
        }
        UNROLLED for (size_t run = 0; run < n_run_scales; run++) {
            store_words(&out->run_scales[run][row], (vuint)run_scale_at(type, weights, run, row));
            if (!arithmetic->minimums || run % 2) continue;
            store_words(&out->run_minimums[run / 2][row], run_minimums_at(type, weights, run / 2, row));
        }
    }
    unpack_codes(type, weights, count, out);
}

/* Defines `<name>_kernels`. Then come the arithmetic, the values in a block, the zero, and the decoder's functions. */
#define QUANTIZED_TYPE(name, ...) DEFINE_TYPE(name, 1, __VA_ARGS__)

/* The same for a type so common and so cheap to decode that it also gets direct kernels for a few tokens. */
#define COMMON_QUANTIZED_TYPE(name, ...) DEFINE_TYPE(name, GGML_MIN(SWEEP_TOKENS, 4), __VA_ARGS__)

#define DEFINE_TYPE(name, most_tokens, kind, n_values, zero_code, ...)                                                 \
    static const struct decoder name##_decoder = {&(kind), n_values, sizeof(struct block_##name), zero_code,           \
                                                  __VA_ARGS__};                                                        \
    MULTIPLIER(name##_multiply_4, name##_decoder, 4)                                                                   \
    MULTIPLIER(name##_multiply_2, name##_decoder, 2)                                                                   \
    MULTIPLIER(name##_multiply_1, name##_decoder, 1)                                                                   \
    static void name##_unpack(const void *weights, int count, struct unpacked_slab *out) {                             \
        unpack_slab(&name##_decoder, weights, count, out);                                                             \
    }                                                                                                                  \
    static const struct weight_kernels name##_kernels = {                                                              \
        .input = {FOR_ISA(quantize_inputs), sizeof(struct input_slab), &(kind), zero_code},                            \
        .unit = QUAD,                                                                                                  \
        .direct = {{4, (most_tokens) >= 4 ? name##_multiply_4 : NULL},                                                 \
                   {2, (most_tokens) >= 2 ? name##_multiply_2 : NULL},                                                 \
                   {1, name##_multiply_1}},                                                                            \
        .unpack = name##_unpack,                                                                                       \
        .sweeps = FOR_ISA(kind##_sweeps),                                                                              \
        .direct_limit = (most_tokens) * (most_tokens) / 2 + 1,                                                         \
    };
