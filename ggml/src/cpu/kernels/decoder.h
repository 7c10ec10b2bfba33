/* What a quantized type supplies to the micro-kernel, and the words to write it in. */
#pragma once

#include "cpu/kernels/vector.h"
#include "quant/blocks.h"
#include "quant/codebooks.h"

/* A vector's worth of rows in one block of a packed tile. */
struct block_rows {
    const uint8_t *words, *spare;
};

INLINE vuint word(struct block_rows rows, size_t index) { return load_words(rows.words + index * TILE_ROWS * QUAD); }

/* `width` bits, from bit `first` of the words that start at `base`. They lie within one word. */
INLINE vuint bits(struct block_rows rows, size_t base, size_t first, unsigned width) {
    return word(rows, base + first / 32) >> first % 32 & ((1U << width) - 1);
}

/* The same field of each byte of a word. */
INLINE vuint byte_fields(vuint bytes, unsigned shift, unsigned width) {
    return bytes >> shift & 0x01010101 * ((1U << width) - 1);
}

/* One multiplication: given the constant, GCC would use as many shifts and additions as it has bits. */
INLINE vuint times(vuint values, uint32_t factor) {
    __asm__("" : "+r"(factor));
    return values * factor;
}

/* Moves bits 0 to 3 of a lane, which has no others, to bit `shift` of its four bytes. */
INLINE vuint spread_bits(vuint nibbles, unsigned shift) {
    return times(nibbles, 0x00204081U << shift) & 0x01010101U << shift;
}

INLINE vfloat low_f16(vuint words) {
    typedef uint16_t vhalves __attribute__((vector_size(LANES * 2)));
    const vhalves halves = __builtin_convertvector(words, vhalves);
    return load_f16(&halves);
}

/* The F16 that a block has besides its whole words. */
INLINE vfloat spare_f16(struct block_rows rows) { return load_f16(rows.spare); }

/* A weight is scale * run_scale * (code - zero) + minimum * run_minimum. Groups and runs count from the block's start.
 * Narrow codes must keep (code - zero) * run / 2 within 258, so that a half of a partial sum fits 16 bits. */
struct decoder {
    const struct arithmetic *arithmetic;
    unsigned block_values;
    unsigned block_size;
    int zero;
    vuint (*codes)(struct block_rows rows, size_t group, unsigned quad);
    vfloat (*scale)(struct block_rows rows, size_t run);
    vfloat (*minimum)(struct block_rows rows, size_t run);
    vuint (*run_scale)(struct block_rows rows, size_t run);
    vuint (*run_minimum)(struct block_rows rows, size_t run);
    int period;       /* groups that share the same words, if several do; only with integer scales */
    int period_words; /* from one period's codes to the next's: `codes` is asked only about the first */
};

INLINE int period_of(const struct decoder *type) { return GGML_MAX(type->period, 1); }

/* A group's number in two parts, of which the second is a constant. */
struct group_index {
    size_t period;
    int offset;
};

INLINE size_t group_number(const struct decoder *type, struct group_index at) {
    return at.period * period_of(type) + at.offset;
}

INLINE struct block_rows rows_at(const struct decoder *type, const void *weights, size_t block, size_t row) {
    const size_t n_spare = type->block_size % QUAD;
    const uint8_t *start = weights;
    if (type->block_values < SLAB) start += block * type->block_size * TILE_ROWS;
    return (struct block_rows){start + n_spare * TILE_ROWS + row * QUAD, start + row * n_spare};
}

/* These read a packed slab, or a struct unpacked_slab if the decoder has no functions. */
#define UNPACKED(weights, member) (&((const struct unpacked_slab *)(weights))->member)

INLINE vuint codes_at(const struct decoder *type, const void *weights, struct group_index at, int quad, size_t row) {
    const size_t group = group_number(type, at), n_groups = type->block_values / GROUP;
    if (!type->codes) return load_words((const uint32_t *)UNPACKED(weights, quads[group]) + quad * TILE_ROWS + row);
    struct block_rows rows = rows_at(type, weights, group / n_groups, row);
    rows.words += at.period * type->period_words * TILE_ROWS * QUAD;
    const vuint codes = type->codes(rows, type->period ? (size_t)at.offset : group % n_groups, quad);
    return type->arithmetic->wide ? bias_wide(codes) : codes;
}

INLINE vfloat scale_at(const struct decoder *type, const void *weights, size_t run, size_t row) {
    if (!type->scale) return load(UNPACKED(weights, scales[run][row]));
    const size_t n_runs = type->block_values / type->arithmetic->run;
    return type->scale(rows_at(type, weights, run / n_runs, row), run % n_runs);
}

INLINE vfloat minimum_at(const struct decoder *type, const void *weights, size_t block, size_t row) {
    if (!type->minimum) return load(UNPACKED(weights, minimums[block][row]));
    return type->minimum(rows_at(type, weights, block, row), 0);
}

INLINE vint run_scale_at(const struct decoder *type, const void *weights, size_t run, size_t row) {
    if (!type->run_scale) return (vint)load_words(UNPACKED(weights, run_scales[run][row]));
    const vuint scales = type->run_scale(rows_at(type, weights, 0, row), run);
    return (vint)(NARROW_HALVES && !type->arithmetic->wide ? (scales & 0xFFFF) | scales << 16 : scales);
}

INLINE vuint run_minimums_at(const struct decoder *type, const void *weights, size_t pair, size_t row) {
    if (!type->run_minimum) return load_words(UNPACKED(weights, run_minimums[pair][row]));
    const struct block_rows rows = rows_at(type, weights, 0, row);
    return type->run_minimum(rows, 2 * pair) | type->run_minimum(rows, 2 * pair + 1) << 16;
}

typedef int8_t level_table __attribute__((vector_size(16)));

INLINE level_table load_levels(const int8_t *levels) {
    level_table table;
    memcpy(&table, levels, sizeof table);
    return table;
}

/* Each defines a member of a decoder from an expression in its parameters. */
#define CODES(name, ...)                                                                                               \
    INLINE vuint name(struct block_rows rows, size_t group __attribute__((unused)), unsigned quad) {                   \
        return __VA_ARGS__;                                                                                            \
    }
#define SCALE(name, ...)                                                                                               \
    INLINE vfloat name(struct block_rows rows, size_t run __attribute__((unused))) { return __VA_ARGS__; }
#define RUN_VALUE(name, ...)                                                                                           \
    INLINE vuint name(struct block_rows rows __attribute__((unused)), size_t run __attribute__((unused))) {            \
        return (vuint)(__VA_ARGS__);                                                                                   \
    }

SCALE(spare_scale, spare_f16(rows))
