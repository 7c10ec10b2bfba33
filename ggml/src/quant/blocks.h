/* The stored form of every quantized type: a row is an array of one of these structs, little-endian.
 *
 * `i` numbers a block's weights. Fields named scale, min_scale, offset and sum are 16-bit floats unless noted.
 * "Packed B in runs of R" places B-bit fields in bytes: each run of R bytes holds the next R fields in its lowest B
 * bits, the R after them in the next B bits, and so on until the bytes are full. packed_field() reads one. */
#pragma once

#include <assert.h>
#include <stdint.h>

#include "half.h"

enum { SMALL_BLOCK = 32, SUPER_BLOCK = 256, NVFP4_BLOCK = 64, Q1_0_BLOCK = 128 }; /* weights in a block */

static inline int packed_field(const uint8_t *bytes, unsigned n_bits, unsigned run, unsigned i) {
    const unsigned per_byte = 8 / n_bits;
    return bytes[i / (run * per_byte) * run + i % run] >> (i / run % per_byte * n_bits) & ((1 << n_bits) - 1);
}

/* ---- 32 weights, evenly spaced ---- */

/* weight = scale * (value - 8) */
struct block_q4_0 {
    uint16_t scale;
    uint8_t values[16]; /* packed 4 in runs of 16: byte j holds weight j (low nibble) and j + 16 */
};

/* weight = scale * value + offset */
struct block_q4_1 {
    uint16_t scale, offset;
    uint8_t values[16]; /* packed 4 in runs of 16 */
};

/* weight = scale * (low + 16 * high - 16) */
struct block_q5_0 {
    uint16_t scale;
    uint8_t high[4]; /* packed 1 in runs of 1: bit i of a 32-bit word */
    uint8_t low[16]; /* packed 4 in runs of 16 */
};

/* weight = scale * (low + 16 * high) + offset */
struct block_q5_1 {
    uint16_t scale, offset;
    uint8_t high[4]; /* packed 1 in runs of 1 */
    uint8_t low[16]; /* packed 4 in runs of 16 */
};

/* weight = scale * value */
struct block_q8_0 {
    uint16_t scale;
    int8_t values[32];
};

/* As Q8_0, with the sum of the weights. Model files do not use it. */
struct block_q8_1 {
    uint16_t scale, sum;
    int8_t values[32];
};

/* ---- 256 weights, evenly spaced, in groups with an integer scale each ---- */

/* weight = scale * group scale * value - min_scale * group min, in 16 groups of 16 */
struct block_q2_k {
    uint8_t groups[16]; /* a byte each: the scale in the low nibble, the min in the high one */
    uint8_t values[64]; /* packed 2 in runs of 32 */
    uint16_t scale, min_scale;
};

/* weight = scale * group scale * (low + 4 * high - 4), in 16 groups of 16 */
struct block_q3_k {
    uint8_t high[32];       /* packed 1 in runs of 32 */
    uint8_t low[64];        /* packed 2 in runs of 32 */
    uint8_t groups_low[8];  /* packed 4 in runs of 8 */
    uint8_t groups_high[4]; /* packed 2 in runs of 4 */
    uint16_t scale;
};

static inline int q3_k_group_scale(const struct block_q3_k *block, unsigned group) {
    return packed_field(block->groups_low, 4, 8, group) + 16 * packed_field(block->groups_high, 2, 4, group) - 32;
}

/* The 6-bit scales and mins of 8 groups. Groups 0 to 3 have theirs in the low 6 bits of scales[g] and mins[g]. Group
 * 4 + g has the top 2 bits of those bytes as its high bits, and its low 4 bits in rest[g]: scale low, min high. */
struct six_bit_groups {
    uint8_t scales[4], mins[4], rest[4];
};

static inline int six_bit_scale(const struct six_bit_groups *groups, unsigned group) {
    const unsigned g = group % 4;
    return group < 4 ? groups->scales[g] % 64 : groups->scales[g] / 64 * 16 + groups->rest[g] % 16;
}

static inline int six_bit_min(const struct six_bit_groups *groups, unsigned group) {
    const unsigned g = group % 4;
    return group < 4 ? groups->mins[g] % 64 : groups->mins[g] / 64 * 16 + groups->rest[g] / 16;
}

/* weight = scale * group scale * value - min_scale * group min, in 8 groups of 32 */
struct block_q4_k {
    uint16_t scale, min_scale;
    struct six_bit_groups groups;
    uint8_t values[128]; /* packed 4 in runs of 32: a run holds two groups */
};

/* As Q4_K, with value = low + 16 * high */
struct block_q5_k {
    uint16_t scale, min_scale;
    struct six_bit_groups groups;
    uint8_t high[32]; /* packed 1 in runs of 32: bit g belongs to group g */
    uint8_t low[128]; /* packed 4 in runs of 32 */
};

/* weight = scale * group scale * (low + 16 * high - 32), in 16 groups of 16 */
struct block_q6_k {
    uint8_t low[128]; /* packed 4 in runs of 64 */
    uint8_t high[64]; /* packed 2 in runs of 32 */
    int8_t groups[16];
    uint16_t scale;
};

/* weight = scale * value, with the sum of each 16 values. Model files do not use it. */
struct block_q8_k {
    float scale;
    int8_t values[256];
    int16_t sums[16];
};

/* ---- 4-bit indices into a table of levels (codebooks.h) ---- */

/* weight = scale * iq4_levels[index]; 32 weights */
struct block_iq4_nl {
    uint16_t scale;
    uint8_t indices[16]; /* packed 4 in runs of 16 */
};

/* weight = scale * group scale * iq4_levels[index], in 8 groups of 32 */
struct block_iq4_xs {
    uint16_t scale;
    uint8_t groups_high[2]; /* packed 2 in runs of 1 */
    uint8_t groups_low[4];  /* packed 4 in runs of 1 */
    uint8_t indices[128];   /* packed 4 in runs of 16 */
};

static inline int iq4_xs_group_scale(const struct block_iq4_xs *block, unsigned group) {
    return packed_field(block->groups_low, 4, 1, group) + 16 * packed_field(block->groups_high, 2, 1, group) - 32;
}

/* weight = 2^(exponent - 128) * fp4_levels[index]; 32 weights */
struct block_mxfp4 {
    uint8_t exponent;
    uint8_t indices[16]; /* packed 4 in runs of 16 */
};

static inline float mxfp4_scale(uint8_t exponent) {
    return float_from_bits(exponent < 2 ? 0x00200000U << exponent : (exponent - 1U) << 23);
}

/* weight = nvfp4_scale(group scale) * fp4_levels[index], in 4 groups of 16 */
struct block_nvfp4 {
    uint8_t groups[4];
    uint8_t indices[32]; /* packed 4 in runs of 8 */
};

/* Half of an 8-bit float with 4 exponent bits (bias 7) and 3 fraction bits. Bit 7 is ignored; 0x7f, its NaN, is 0. */
static inline float nvfp4_scale(uint8_t code) {
    const unsigned magnitude = code & 0x7f;
    if (code == 0x7f) return 0;
    return magnitude < 8 ? (float)magnitude * 0x1p-10F : float_from_bits((magnitude << 20) + ((127U - 8) << 23));
}

/* ---- 256 weights as indices into a grid (codebooks.h), one for each 8 or 4 weights ----
 * Bit j of a sign byte negates weight j of its eight. Where 7 sign bits are stored, the eighth makes the parity even.
 */

static inline unsigned with_parity_bit(unsigned signs) { return signs | (unsigned)__builtin_parity(signs) << 7; }

/* For 32 weights, a 32-bit word: 7 sign bits for each eight from bit 0 up, then a 4-bit group scale. */
struct signs_and_scale {
    uint16_t low, high;
};

static inline unsigned group_signs(struct signs_and_scale word, unsigned eight) {
    return with_parity_bit((word.low | (uint32_t)word.high << 16) >> 7 * eight & 0x7f);
}

static inline int group_scale(struct signs_and_scale word) { return word.high >> 12; }

/* weight = scale * (2 * group scale + 1) / 8 * sign * iq2_levels[from iq2_xxs_grid], in 8 groups of 32 */
struct block_iq2_xxs {
    uint16_t scale;
    struct {
        uint8_t indices[4];
        struct signs_and_scale word;
    } groups[8];
};

/* weight = scale * (2 * group scale + 1) / 8 * sign * iq2_levels[from iq2_xs_grid], in 16 groups of 16 */
struct block_iq2_xs {
    uint16_t scale;
    uint16_t codes[32]; /* for each eight: the index in bits 0 to 8, 7 sign bits above */
    uint8_t groups[8];  /* packed 4 in runs of 1 */
};

/* As IQ2_XS, from iq2_s_grid, with index = low + 256 * high */
struct block_iq2_s {
    uint16_t scale;
    uint8_t low[32];
    uint8_t signs[32];
    uint8_t high[8];   /* packed 2 in runs of 1 */
    uint8_t groups[8]; /* packed 4 in runs of 1 */
};

/* weight = scale * (2 * group scale + 1) / 4 * sign * iq3_xxs_levels[from iq3_xxs_grid], in 8 groups of 32 */
struct block_iq3_xxs {
    uint16_t scale;
    uint8_t indices[64]; /* one for each four weights */
    struct signs_and_scale groups[8];
};

/* weight = scale * (2 * group scale + 1) * sign * iq3_s_levels[from iq3_s_grid], in 8 groups of 32 */
struct block_iq3_s {
    uint16_t scale;
    uint8_t low[64]; /* for each four weights, index = low + 256 * high */
    uint8_t high[8]; /* packed 1 in runs of 1 */
    uint8_t signs[32];
    uint8_t groups[4]; /* packed 4 in runs of 1 */
};

/* weight = scale * (2 * group scale + 1) * (iq1_levels[from iq1_grid] + shift), in 8 groups of 32 */
struct block_iq1_s {
    uint16_t scale;
    uint8_t low[32]; /* for each eight, index = low + 256 * high */
    uint16_t
        groups[8]; /* from bit 0: four highs of 3 bits, 3 bits of scale, a bit that makes the shift -1/8, not 1/8 */
};

/* As IQ1_S, but in 16 groups of 16, and with a shift for each eight */
struct block_iq1_m {
    uint8_t low[32];
    uint8_t high[16];   /* packed 4 in runs of 1: 3 bits of index, then the bit that makes the shift -1/8 */
    uint16_t groups[4]; /* from bit 0 of word k: four group scales of 3 bits, then nibble k of the block's scale */
};

static inline uint16_t iq1_m_scale_bits(const struct block_iq1_m *block) {
    unsigned bits = 0;
    for (int k = 0; k < 4; k++) bits |= (unsigned)(block->groups[k] >> 12) << 4 * k;
    return (uint16_t)bits;
}

/* ---- Ternary and binary ---- */

/* weight = scale * (digit - 1); 256 weights. A byte is a base-3 fraction. In each array, of R bytes, weight n * R + j
 * of the array's share is digit n of byte j. */
struct block_tq1_0 {
    uint8_t first[32];  /* 5 digits each: weights 0 to 159 */
    uint8_t second[16]; /* 5 digits each: 160 to 239 */
    uint8_t third[4];   /* 4 digits each: 240 to 255 */
    uint16_t scale;
};

static inline int ternary_digit(uint8_t byte, unsigned n) {
    static const uint8_t powers_of_3[] = {1, 3, 9, 27, 81};
    return byte * powers_of_3[n] % 256 * 3 / 256;
}

/* weight = scale * (value - 1); 256 weights */
struct block_tq2_0 {
    uint8_t values[64]; /* packed 2 in runs of 32 */
    uint16_t scale;
};

/* weight = scale * (2 * bit - 1); 128 weights */
struct block_q1_0 {
    uint16_t scale;
    uint8_t bits[16]; /* packed 1 in runs of 1 */
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blocks and GGUF numbers are read in place");
