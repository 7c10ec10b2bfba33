/* The one micro-kernel behind every quantized type. All of it is inlined with constant arguments, so the branches and
 * small loops disappear. */
#pragma once

#include "cpu/kernels/decoder.h"

enum { MAX_ABREAST = 4 };

/* The outputs that are in registers at once, and how many groups they take side by side. */
struct register_tile {
    size_t row;
    int n_vectors;
    int n_tokens;
    int abreast;
    bool streams; /* see stream_step */
};

typedef vint tile_of_ints[MAX_TOKENS][MAX_VECTORS];

#define FOR_EACH_OUTPUT(tile)                                                                                          \
    UNROLLED for (int t = 0; t < (tile).n_tokens; t++) UNROLLED for (int v = 0; v < (tile).n_vectors; v++)

INLINE void stream_quad(const struct decoder *type, const struct slab_product *product, struct register_tile tile,
                        struct group_index at, int quad) {
    if (!tile.streams) return;
    const size_t period_size = period_of(type) * GROUP * TILE_ROWS / type->block_values * type->block_size;
    const size_t start = at.period * period_size;
    stream_step((const char *)product->weights + start, product->ahead + start, period_size,
                at.offset / tile.abreast * GROUP_QUADS + quad, period_of(type) / tile.abreast * GROUP_QUADS);
}

INLINE void dot_quad(const struct decoder *type, const void *weights, const struct input_slab *inputs,
                     struct register_tile tile, struct group_index at, int quad, tile_of_ints dots) {
    const size_t group = group_number(type, at);
    vuint codes[MAX_VECTORS];
    FOR_EACH_OUTPUT(tile) {
        if (t == 0) codes[v] = codes_at(type, weights, at, quad, tile.row + v * LANES);
        const vuint x = splat_word(&inputs[t].codes[group * GROUP + quad * QUAD]);
        dots[t][v] = type->arithmetic->wide ? dot_wide(dots[t][v], codes[v], x) : dot_narrow(dots[t][v], codes[v], x);
    }
}

#ifdef MULTIPLIES_SQUARES
INLINE void dot_quads_in_squares(const struct decoder *type, const void *weights, const struct input_slab *inputs,
                                 struct register_tile tile, struct group_index at, int first, int end,
                                 tile_of_ints dots) {
    FOR_EACH_OUTPUT(tile) if (t % 2) trade_halves(&dots[t - 1][v], &dots[t][v]);
    UNROLLED for (int quad = first; quad < end; quad += 2) {
        const size_t i = group_number(type, at) * GROUP + quad * QUAD;
        FOR_EACH_OUTPUT(tile) {
            const size_t row = tile.row + v * LANES;
            const vuint codes[] = {codes_at(type, weights, at, quad, row), codes_at(type, weights, at, quad + 1, row)};
            if (t % 2) dot_squares(&dots[t - 1][v], &dots[t][v], codes, &inputs[t - 1].codes[i], &inputs[t].codes[i]);
        }
    }
    FOR_EACH_OUTPUT(tile) if (t % 2) trade_halves(&dots[t - 1][v], &dots[t][v]);
}
#endif

/* The integer dot products of run `part` of each group abreast. */
INLINE void dot_runs(const struct decoder *type, const struct slab_product *product, struct register_tile tile,
                     struct group_index at, int part, tile_of_ints dots[MAX_ABREAST]) {
    const struct input_slab *inputs = product->inputs;
    const int n_quads = type->arithmetic->run / QUAD, n_parts = GROUP / type->arithmetic->run;
    const size_t first = group_number(type, at);
    const void *weights = opaque(product->weights);
    UNROLLED for (int g = 0; g < tile.abreast; g++) {
        FOR_EACH_OUTPUT(tile) dots[g][t][v] = (vint)splat_word(&inputs[t].starts[(first + g) * n_parts + part]);
    }
#ifdef MULTIPLIES_SQUARES
    if (tile.n_tokens % 2 == 0) {
        dot_quads_in_squares(type, weights, inputs, tile, at, part * n_quads, (part + 1) * n_quads, dots[0]);
        return;
    }
#endif
    UNROLLED for (int q = 0; q < n_quads; q++) {
        const int quad = part * n_quads + q;
        stream_quad(type, product, tile, at, quad);
        UNROLLED for (int g = 0; g < tile.abreast; g++) {
            dot_quad(type, weights, inputs, tile, (struct group_index){at.period, at.offset + g}, quad, dots[g]);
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
        if (!tile.streams) prefetch_step(ahead);
        UNROLLED for (int part = 0; part < n_parts; part++) {
            tile_of_ints dots[MAX_ABREAST];
            dot_runs(type, product, tile, (struct group_index){group, 0}, part, dots);
            FOR_EACH_OUTPUT(tile) {
                const size_t row = tile.row + v * LANES;
                const vfloat scale = scale_at(type, product->weights, group * n_parts + part, row);
                const vint dot = arithmetic->wide ? dots[0][t][v] : narrow_total(dots[0][t][v]);
                sums[t][v] = fused(to_float(dot), scale * inputs[t].scales[group], sums[t][v]);
                if (!arithmetic->minimums) continue;
                const vfloat minimum = minimum_at(type, product->weights, group, row);
                sums[t][v] = fused(minimum, splat(inputs[t].scaled_sums[group]), sums[t][v]);
            }
        }
    }
    FOR_EACH_OUTPUT(tile) store(sums_at(product, tile, t, v), sums[t][v]);
}

INLINE void add_scaled_groups(const struct decoder *type, const struct slab_product *product, struct register_tile tile,
                              struct group_index at, tile_of_ints totals) {
    const int n_parts = GROUP / type->arithmetic->run;
    UNROLLED for (int part = 0; part < n_parts; part++) {
        tile_of_ints dots[MAX_ABREAST];
        dot_runs(type, product, tile, at, part, dots);
        UNROLLED for (int g = 0; g < tile.abreast; g++) {
            const size_t run = (group_number(type, at) + g) * n_parts + part;
            FOR_EACH_OUTPUT(tile) {
                const vint scale = run_scale_at(type, product->weights, run, tile.row + v * LANES);
                totals[t][v] = type->arithmetic->wide ? totals[t][v] + dots[g][t][v] * scale
                                                      : add_narrow_scaled(totals[t][v], dots[g][t][v], scale);
            }
        }
    }
}

/* sums += totals * the slab's scale or minimum * the inputs' scale */
INLINE void add_totals(const struct decoder *type, const struct slab_product *product, struct register_tile tile,
                       tile_of_ints totals, bool of_minimums) {
    const struct input_slab *inputs = product->inputs;
    vfloat factors[MAX_VECTORS];
    FOR_EACH_OUTPUT(tile) {
        const size_t row = tile.row + v * LANES;
        if (t == 0) {
            factors[v] =
                of_minimums ? minimum_at(type, product->weights, 0, row) : scale_at(type, product->weights, 0, row);
        }
        float *sums = sums_at(product, tile, t, v);
        store(sums, fused(to_float(totals[t][v]), factors[v] * inputs[t].scales[0], load(sums)));
    }
}

INLINE void multiply_integer_scaled(const struct decoder *type, const struct slab_product *product,
                                    struct register_tile tile, struct prefetcher *ahead) {
    const struct input_slab *inputs = product->inputs;
    const int period_groups = period_of(type), n_pairs = SLAB / type->arithmetic->run / 2;
    tile_of_ints totals;
    FOR_EACH_OUTPUT(tile) totals[t][v] = (vint){0};
    for (size_t period = 0; period < (size_t)SLAB_GROUPS / period_groups; period++) {
        UNROLLED for (int offset = 0; offset < period_groups; offset += tile.abreast) {
            if (!tile.streams) prefetch_step(ahead);
            add_scaled_groups(type, product, tile, (struct group_index){period, offset}, totals);
        }
    }
    add_totals(type, product, tile, totals, false);
    if (!type->arithmetic->minimums) return;

    FOR_EACH_OUTPUT(tile) totals[t][v] = (vint){0};
    UNROLLED for (int pair = 0; pair < n_pairs; pair++) {
        FOR_EACH_OUTPUT(tile) {
            const vuint minimums = run_minimums_at(type, product->weights, pair, tile.row + v * LANES);
            totals[t][v] = dot_pairs(totals[t][v], minimums, splat_word(&inputs[t].sums[2 * pair]));
        }
    }
    add_totals(type, product, tile, totals, true);
}

INLINE void multiply_quantized(const struct decoder *type, const struct slab_product *shared, int n_tokens) {
    const struct slab_product product = *shared; /* a copy, which stores to the sums cannot alias */
    const bool streams = n_tokens == 1 && type->codes;
    const int accumulators = n_tokens == 1 ? LONE_ACCUMULATORS : INTEGER_ACCUMULATORS;
    struct register_tile tile = {0, vectors_for(n_tokens, accumulators), n_tokens, 1, streams};
    if (streams) tile.abreast = GGML_MIN(GGML_MIN(period_of(type), MAX_ABREAST), accumulators / tile.n_vectors);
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
