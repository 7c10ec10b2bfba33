/* What a quantized type supplies to the micro-kernel, and the words to write it in. */
#pragma once

#include "cpu/kernels/vector.h"
#include "quant/blocks.h"
#include "quant/codebooks.h"

/* A vector's worth of rows in one block of a packed tile. */
struct block_rows {
    const uint8_t *block;
    size_t row;
};

INLINE vuint word(struct block_rows rows, unsigned index) {
    return load_words(rows.block + ((size_t)index * TILE_ROWS + rows.row) * QUAD);
}

/* `width` bits, from bit `first` of the words that start at `base`. They lie within one word. */
INLINE vuint bits(struct block_rows rows, unsigned base, unsigned first, unsigned width) {
    return word(rows, base + first / 32) >> first % 32 & ((1U << width) - 1);
}

/* The same field of each byte of a word. */
INLINE vuint byte_fields(vuint bytes, unsigned shift, unsigned width) {
    return bytes >> shift & 0x01010101 * ((1U << width) - 1);
}

/* Moves bits 0 to 3 of a lane, which has no others, to bit `shift` of its four bytes. */
INLINE vuint spread_bits(vuint nibbles, unsigned shift) {
    return nibbles * (0x00204081U << shift) & 0x01010101U << shift;
}

INLINE vfloat low_f16(vuint words) {
    typedef uint16_t vhalves __attribute__((vector_size(LANES * 2)));
    const vhalves halves = __builtin_convertvector(words, vhalves);
    return load_f16(&halves);
}

/* The F16 that a block has besides its `n_words` whole words. */
INLINE vfloat spare_f16(struct block_rows rows, unsigned n_words) {
    return load_f16(rows.block + n_words * TILE_ROWS * QUAD + rows.row * 2);
}

/* A weight is scale * run_scale * (code - zero) + minimum * run_minimum. Groups and runs count from the block's start.
 * Narrow codes must keep (code - zero) * run / 2 within 258, so that a half of a partial sum fits 16 bits. */
struct decoder {
    const struct arithmetic *arithmetic;
    unsigned block_values;
    unsigned block_size;
    int zero;
    vuint (*codes)(struct block_rows rows, unsigned group, unsigned quad);
    vfloat (*scale)(struct block_rows rows, unsigned run);
    vfloat (*minimum)(struct block_rows rows, unsigned run);
    vuint (*run_scale)(struct block_rows rows, unsigned run);
    vuint (*run_minimum)(struct block_rows rows, unsigned run);
};

typedef int8_t level_table __attribute__((vector_size(16)));

INLINE level_table load_levels(const int8_t *levels) {
    level_table table;
    memcpy(&table, levels, sizeof table);
    return table;
}

/* Each defines a member of a decoder from an expression in its parameters. */
#define CODES(name, ...)                                                                                               \
    INLINE vuint name(struct block_rows rows, unsigned group __attribute__((unused)), unsigned quad) {                 \
        return __VA_ARGS__;                                                                                            \
    }
#define SCALE(name, ...)                                                                                               \
    INLINE vfloat name(struct block_rows rows, unsigned run __attribute__((unused))) { return __VA_ARGS__; }
#define RUN_VALUE(name, ...)                                                                                           \
    INLINE vuint name(struct block_rows rows __attribute__((unused)), unsigned run __attribute__((unused))) {          \
        return (vuint)(__VA_ARGS__);                                                                                   \
    }
