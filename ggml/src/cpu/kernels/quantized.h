/* The one micro-kernel behind every quantized type. A type supplies a `struct decoder`, and QUANTIZED_TYPE makes its
 * kernels. All of it is inlined with constant arguments, so the branches and small loops disappear. */
#pragma once

#include "cpu/kernels/decoder.h"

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

INLINE struct block_rows rows_at(const struct decoder *type, const void *weights, unsigned value, size_t row) {
    const size_t block = value / type->block_values;
    return (struct block_rows){(const uint8_t *)weights + block * type->block_size * TILE_ROWS, row};
}

/* A decoder without `codes` stands for a struct slab_codes. */
INLINE vuint codes_at(const struct decoder *type, const void *weights, unsigned group, unsigned quad, size_t row) {
    if (!type->codes)
        return word((struct block_rows){(const uint8_t *)weights + (size_t)group * GROUP * TILE_ROWS, row}, quad);
    const vuint codes =
        type->codes(rows_at(type, weights, group * GROUP, row), group % (type->block_values / GROUP), quad);
    return type->arithmetic->wide ? bias_wide(codes) : codes;
}

INLINE void unpack_codes(const struct decoder *type, const void *weights, int count, struct slab_codes *out) {
    for (unsigned group = 0; group < (unsigned)count / GROUP; group++) {
        for (size_t row = 0; row < TILE_ROWS; row += LANES) {
            vuint codes[GROUP / QUAD];
            UNROLLED for (int q = 0; q < GROUP / QUAD; q++) codes[q] = codes_at(type, weights, group, q, row);
            UNROLLED for (int q = 0; q < GROUP / QUAD; q++) {
                store_words(&out->quads[group * (GROUP / QUAD) + q][row], codes[q]);
            }
        }
    }
}

INLINE void decode_float_scales(const struct decoder *type, const void *weights, int count, struct slab_scales *out) {
    const unsigned run_size = type->arithmetic->run;
    for (unsigned run = 0; run < count / run_size; run++) {
        for (size_t row = 0; row < TILE_ROWS; row += LANES) {
            const struct block_rows rows = rows_at(type, weights, run * run_size, row);
            store(&out->scales[run][row], type->scale(rows, run % (type->block_values / run_size)));
            if (type->minimum) store(&out->minimums[run][row], type->minimum(rows, 0));
        }
    }
}

INLINE void decode_integer_scales(const struct decoder *type, const void *restrict weights,
                                  struct slab_scales *restrict out) {
    const int n_runs = SLAB / type->arithmetic->run;
    for (size_t row = 0; row < TILE_ROWS; row += LANES) {
        const struct block_rows rows = {weights, row};
        store(&out->scales[0][row], type->scale(rows, 0));
        UNROLLED for (int run = 0; run < n_runs; run++) {
            const vuint scales = type->run_scale(rows, run);
            const bool in_halves = NARROW_HALVES && !type->arithmetic->wide;
            store_words(&out->run_scales[run][row], in_halves ? (scales & 0xFFFF) | scales << 16 : scales);
        }
        if (!type->minimum) continue;
        store(&out->minimums[0][row], type->minimum(rows, 0));
        UNROLLED for (int run = 0; run < n_runs; run += 2) {
            store_words(&out->run_minimums[run / 2][row],
                        type->run_minimum(rows, run) | type->run_minimum(rows, run + 1) << 16);
        }
    }
}

/* The outputs that are in registers at once. */
struct register_tile {
    size_t row;
    int n_vectors;
    int n_tokens;
};

#define FOR_EACH_OUTPUT(tile)                                                                                          \
    UNROLLED for (int t = 0; t < (tile).n_tokens; t++) UNROLLED for (int v = 0; v < (tile).n_vectors; v++)

/* The integer dot products of run `part` of a group. */
INLINE void dot_run(const struct decoder *type, const struct slab_product *product, struct register_tile tile,
                    size_t group, int part, vint dots[MAX_TOKENS][MAX_VECTORS]) {
    const struct input_slab *inputs = product->inputs;
    const int n_quads = type->arithmetic->run / QUAD;
    const size_t run = group * (GROUP / type->arithmetic->run) + part;
    FOR_EACH_OUTPUT(tile) dots[t][v] = (vint)splat_word(&inputs[t].starts[run]);

    UNROLLED for (int q = 0; q < n_quads; q++) {
        const int quad = part * n_quads + q;
        vuint codes[MAX_VECTORS];
        UNROLLED for (int v = 0; v < tile.n_vectors; v++) {
            codes[v] = codes_at(type, product->weights, group, quad, tile.row + v * LANES);
        }
        FOR_EACH_OUTPUT(tile) {
            const vuint x = splat_word(&inputs[t].codes[group * GROUP + quad * QUAD]);
            dots[t][v] =
                type->arithmetic->wide ? dot_wide(dots[t][v], codes[v], x) : dot_narrow(dots[t][v], codes[v], x);
        }
    }
}

INLINE float *sums_at(const struct slab_product *product, struct register_tile tile, int token, int vector) {
    return product->sums + token * product->sum_stride + tile.row + vector * LANES;
}

INLINE void multiply_float_scaled(const struct decoder *type, const struct slab_product *product,
                                  struct register_tile tile, struct prefetcher *ahead) {
    const struct arithmetic *arithmetic = type->arithmetic;
    const struct input_slab *inputs = product->inputs;
    const int n_parts = GROUP / arithmetic->run;
    vfloat sums[MAX_TOKENS][MAX_VECTORS];
    FOR_EACH_OUTPUT(tile) sums[t][v] = load(sums_at(product, tile, t, v));

    for (size_t group = 0; group < (size_t)product->count / GROUP; group++) {
        prefetch_step(ahead);
        UNROLLED for (int part = 0; part < n_parts; part++) {
            vint dots[MAX_TOKENS][MAX_VECTORS];
            dot_run(type, product, tile, group, part, dots);
            FOR_EACH_OUTPUT(tile) {
                const size_t row = tile.row + v * LANES;
                const vfloat scale = load(&product->scales->scales[group * n_parts + part][row]);
                const vint dot = arithmetic->wide ? dots[t][v] : narrow_total(dots[t][v]);
                sums[t][v] = fused(to_float(dot), scale * inputs[t].scales[group], sums[t][v]);
                if (!arithmetic->minimums) continue;
                const vfloat minimum = load(&product->scales->minimums[group][row]);
                sums[t][v] = fused(minimum, splat(inputs[t].scaled_sums[group]), sums[t][v]);
            }
        }
    }
    FOR_EACH_OUTPUT(tile) store(sums_at(product, tile, t, v), sums[t][v]);
}

/* sums += totals * scales * the inputs' scale */
INLINE void add_totals(const struct slab_product *product, struct register_tile tile,
                       vint totals[MAX_TOKENS][MAX_VECTORS], const float *scales) {
    const struct input_slab *inputs = product->inputs;
    FOR_EACH_OUTPUT(tile) {
        float *sums = sums_at(product, tile, t, v);
        const vfloat scale = load(scales + tile.row + v * LANES) * inputs[t].scales[0];
        store(sums, fused(to_float(totals[t][v]), scale, load(sums)));
    }
}

INLINE void multiply_integer_scaled(const struct decoder *type, const struct slab_product *product,
                                    struct register_tile tile, struct prefetcher *ahead) {
    const struct arithmetic *arithmetic = type->arithmetic;
    const struct input_slab *inputs = product->inputs;
    const int n_parts = GROUP / arithmetic->run;
    vint totals[MAX_TOKENS][MAX_VECTORS];
    FOR_EACH_OUTPUT(tile) totals[t][v] = (vint){0};

    for (size_t group = 0; group < SLAB_GROUPS; group++) {
        prefetch_step(ahead);
        UNROLLED for (int part = 0; part < n_parts; part++) {
            vint dots[MAX_TOKENS][MAX_VECTORS];
            dot_run(type, product, tile, group, part, dots);
            const int32_t *run_scales = &product->scales->run_scales[group * n_parts + part][tile.row];
            FOR_EACH_OUTPUT(tile) {
                const vint scale = (vint)load_words(run_scales + v * LANES);
                totals[t][v] = arithmetic->wide ? totals[t][v] + dots[t][v] * scale
                                                : add_narrow_scaled(totals[t][v], dots[t][v], scale);
            }
        }
    }
    add_totals(product, tile, totals, product->scales->scales[0]);
    if (!arithmetic->minimums) return;

    FOR_EACH_OUTPUT(tile) totals[t][v] = (vint){0};
    for (size_t pair = 0; pair < (size_t)SLAB / arithmetic->run / 2; pair++) {
        FOR_EACH_OUTPUT(tile) {
            const vuint minimums = load_words(&product->scales->run_minimums[pair][tile.row + v * LANES]);
            totals[t][v] = dot_pairs(totals[t][v], minimums, splat_word(&inputs[t].sums[2 * pair]));
        }
    }
    add_totals(product, tile, totals, product->scales->minimums[0]);
}

INLINE void multiply_quantized(const struct decoder *type, const struct slab_product *shared, int n_tokens) {
    const struct slab_product product = *shared; /* a copy, which stores to the sums cannot alias */
    struct register_tile tile = {0, vectors_for(n_tokens, INTEGER_ACCUMULATORS), n_tokens};
    struct prefetcher ahead = prefetcher_for(&product, TILE_VECTORS / tile.n_vectors * (product.count / GROUP));
    for (; tile.row < TILE_ROWS; tile.row += (size_t)tile.n_vectors * LANES) {
        if (type->arithmetic->integer_scales) {
            multiply_integer_scaled(type, &product, tile, &ahead);
        } else {
            multiply_float_scaled(type, &product, tile, &ahead);
        }
    }
}

#define MULTIPLIER(name, decoder, n_tokens)                                                                            \
    static void name(const struct slab_product *product) { multiply_quantized(&(decoder), product, n_tokens); }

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
    static void name##_unpack(const void *weights, int count, struct slab_codes *codes) {                              \
        unpack_codes(&name##_decoder, weights, count, codes);                                                          \
    }                                                                                                                  \
    static void name##_decode_scales(const void *weights, int count, struct slab_scales *scales) {                     \
        (kind).integer_scales ? decode_integer_scales(&name##_decoder, weights, scales)                                \
                              : decode_float_scales(&name##_decoder, weights, count, scales);                          \
    }                                                                                                                  \
    static const struct weight_kernels name##_kernels = {                                                              \
        .input = {FOR_ISA(quantize_inputs), sizeof(struct input_slab), &(kind), zero_code},                            \
        .unit = QUAD,                                                                                                  \
        .direct = {{4, (most_tokens) >= 4 ? name##_multiply_4 : NULL},                                                 \
                   {2, (most_tokens) >= 2 ? name##_multiply_2 : NULL},                                                 \
                   {1, name##_multiply_1}},                                                                            \
        .decode_scales = name##_decode_scales,                                                                         \
        .unpack = name##_unpack,                                                                                       \
        .sweeps = FOR_ISA(kind##_sweeps),                                                                              \
        .direct_limit = (most_tokens) * (most_tokens) / 2 + 1,                                                         \
    };
