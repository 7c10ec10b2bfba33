/* Stores a block's codes in the layouts of blocks.h. */
#include "quant/schemes.h"

#define PACKER(name)                                                                                                   \
    static inline void fill_##name(const struct block_codes *restrict codes, struct block_##name *restrict block);     \
    void pack_##name(const struct block_codes *restrict codes, void *restrict stored) { fill_##name(codes, stored); }  \
    static inline void fill_##name(const struct block_codes *restrict codes, struct block_##name *restrict block)

/* The inverse of packed_field(). It takes the low `n_bits` of `value`. */
static inline void put_field(uint8_t *bytes, unsigned n_bits, unsigned run, unsigned i, unsigned value) {
    const unsigned per_byte = 8 / n_bits;
    bytes[i / (run * per_byte) * run + i % run] |= (value & ((1 << n_bits) - 1)) << (i / run % per_byte * n_bits);
}

/* Fills an array with `n_bits` of every weight's code, from bit `first_bit` up. */
#define PUT_WEIGHTS(array, n_bits, run, first_bit)                                                                     \
    put_fields(array, sizeof(array), n_bits, run, codes->weights, first_bit)
static inline __attribute__((always_inline)) void put_fields(uint8_t *restrict bytes, unsigned size, unsigned n_bits,
                                                             unsigned run, const uint16_t *restrict codes,
                                                             unsigned first_bit) {
    for (const uint8_t *end = bytes + size; bytes < end; bytes += run) {
        for (unsigned shift = 0; shift < 8; shift += n_bits, codes += run) {
            for (unsigned j = 0; j < run; j++) bytes[j] |= (codes[j] >> first_bit & ((1 << n_bits) - 1)) << shift;
        }
    }
}

PACKER(q4_0) {
    block->scale = codes->scale;
    PUT_WEIGHTS(block->values, 4, 16, 0);
}

PACKER(q4_1) {
    block->scale = codes->scale;
    block->offset = codes->min_scale;
    PUT_WEIGHTS(block->values, 4, 16, 0);
}

PACKER(q5_0) {
    block->scale = codes->scale;
    PUT_WEIGHTS(block->low, 4, 16, 0);
    PUT_WEIGHTS(block->high, 1, 1, 4);
}

PACKER(q5_1) {
    block->scale = codes->scale;
    block->offset = codes->min_scale;
    PUT_WEIGHTS(block->low, 4, 16, 0);
    PUT_WEIGHTS(block->high, 1, 1, 4);
}

PACKER(q8_0) {
    block->scale = codes->scale;
    for (int i = 0; i < SMALL_BLOCK; i++) block->values[i] = (int8_t)(codes->weights[i] - 127);
}

PACKER(q2_k) {
    block->scale = codes->scale;
    block->min_scale = codes->min_scale;
    for (int g = 0; g < 16; g++) block->groups[g] = codes->group_scales[g] + 16 * codes->group_mins[g];
    PUT_WEIGHTS(block->values, 2, 32, 0);
}

PACKER(q3_k) {
    block->scale = codes->scale;
    for (unsigned g = 0; g < 16; g++) {
        put_field(block->groups_low, 4, 8, g, codes->group_scales[g] + 32);
        put_field(block->groups_high, 2, 4, g, (codes->group_scales[g] + 32) / 16);
    }
    PUT_WEIGHTS(block->low, 2, 32, 0);
    PUT_WEIGHTS(block->high, 1, 32, 2);
}

static struct six_bit_groups six_bit_groups_of(const struct block_codes *codes) {
    struct six_bit_groups groups;
    for (int g = 0; g < 4; g++) {
        const int later_scale = codes->group_scales[4 + g], later_min = codes->group_mins[4 + g];
        groups.scales[g] = codes->group_scales[g] + later_scale / 16 * 64;
        groups.mins[g] = codes->group_mins[g] + later_min / 16 * 64;
        groups.rest[g] = later_scale % 16 + later_min % 16 * 16;
    }
    return groups;
}

PACKER(q4_k) {
    block->scale = codes->scale;
    block->min_scale = codes->min_scale;
    block->groups = six_bit_groups_of(codes);
    PUT_WEIGHTS(block->values, 4, 32, 0);
}

PACKER(q5_k) {
    block->scale = codes->scale;
    block->min_scale = codes->min_scale;
    block->groups = six_bit_groups_of(codes);
    PUT_WEIGHTS(block->low, 4, 32, 0);
    PUT_WEIGHTS(block->high, 1, 32, 4);
}

PACKER(q6_k) {
    block->scale = codes->scale;
    for (int g = 0; g < 16; g++) block->groups[g] = (int8_t)codes->group_scales[g];
    PUT_WEIGHTS(block->low, 4, 64, 0);
    PUT_WEIGHTS(block->high, 2, 32, 4);
}

PACKER(iq4_nl) {
    block->scale = codes->scale;
    PUT_WEIGHTS(block->indices, 4, 16, 0);
}

PACKER(iq4_xs) {
    block->scale = codes->scale;
    for (unsigned g = 0; g < 8; g++) {
        put_field(block->groups_low, 4, 1, g, codes->group_scales[g] + 32);
        put_field(block->groups_high, 2, 1, g, (codes->group_scales[g] + 32) / 16);
    }
    PUT_WEIGHTS(block->indices, 4, 16, 0);
}

/* From a place among the ascending levels to an index into fp4_levels. */
static unsigned fp4_index(unsigned place) { return place >= 8 ? place - 8 : place == 7 ? 0 : 15 - place; }

PACKER(mxfp4) {
    block->exponent = codes->group_scales[0];
    for (unsigned i = 0; i < SMALL_BLOCK; i++) put_field(block->indices, 4, 16, i, fp4_index(codes->weights[i]));
}

PACKER(nvfp4) {
    for (int g = 0; g < 4; g++) block->groups[g] = codes->group_scales[g];
    for (unsigned i = 0; i < NVFP4_BLOCK; i++) put_field(block->indices, 4, 8, i, fp4_index(codes->weights[i]));
}

static unsigned entry_at(const struct block_codes *codes, unsigned i) { return codes->weights[i] % CODE_NEGATIVE; }
static unsigned is_negative(const struct block_codes *codes, unsigned i) { return codes->weights[i] / CODE_NEGATIVE; }

static unsigned signs_of(const struct block_codes *codes, unsigned eight) {
    unsigned signs = 0;
    for (unsigned j = 0; j < 8; j++) signs |= is_negative(codes, 8 * eight + j) << j;
    return signs;
}

static struct signs_and_scale signs_and_scale_of(const struct block_codes *codes, unsigned group) {
    uint32_t word = (uint32_t)codes->group_scales[group] << 28;
    for (unsigned k = 0; k < 4; k++) word |= signs_of(codes, 4 * group + k) % 128 << 7 * k;
    return (struct signs_and_scale){word & 0xffff, word >> 16};
}

PACKER(iq2_xxs) {
    block->scale = codes->scale;
    for (unsigned k = 0; k < 32; k++) block->groups[k / 4].indices[k % 4] = entry_at(codes, 8 * k);
    for (unsigned g = 0; g < 8; g++) block->groups[g].word = signs_and_scale_of(codes, g);
}

PACKER(iq2_xs) {
    block->scale = codes->scale;
    for (unsigned k = 0; k < 32; k++) block->codes[k] = entry_at(codes, 8 * k) + signs_of(codes, k) % 128 * 512;
    for (unsigned g = 0; g < 16; g++) put_field(block->groups, 4, 1, g, codes->group_scales[g]);
}

PACKER(iq2_s) {
    block->scale = codes->scale;
    for (unsigned k = 0; k < 32; k++) {
        block->low[k] = entry_at(codes, 8 * k) % 256;
        put_field(block->high, 2, 1, k, entry_at(codes, 8 * k) / 256);
        block->signs[k] = signs_of(codes, k);
    }
    for (unsigned g = 0; g < 16; g++) put_field(block->groups, 4, 1, g, codes->group_scales[g]);
}

PACKER(iq3_xxs) {
    block->scale = codes->scale;
    for (unsigned k = 0; k < 64; k++) block->indices[k] = entry_at(codes, 4 * k);
    for (unsigned g = 0; g < 8; g++) block->groups[g] = signs_and_scale_of(codes, g);
}

PACKER(iq3_s) {
    block->scale = codes->scale;
    for (unsigned k = 0; k < 64; k++) {
        block->low[k] = entry_at(codes, 4 * k) % 256;
        put_field(block->high, 1, 1, k, entry_at(codes, 4 * k) / 256);
    }
    for (unsigned k = 0; k < 32; k++) block->signs[k] = signs_of(codes, k);
    for (unsigned g = 0; g < 8; g++) put_field(block->groups, 4, 1, g, codes->group_scales[g]);
}

PACKER(iq1_s) {
    block->scale = codes->scale;
    for (unsigned g = 0; g < 8; g++) block->groups[g] = codes->group_scales[g] << 12 | is_negative(codes, 32 * g) << 15;
    for (unsigned k = 0; k < 32; k++) {
        block->low[k] = entry_at(codes, 8 * k) % 256;
        block->groups[k / 4] |= entry_at(codes, 8 * k) / 256 << k % 4 * 3;
    }
}

PACKER(iq1_m) {
    for (unsigned k = 0; k < 4; k++) block->groups[k] = (codes->scale >> 4 * k & 0xf) << 12;
    for (unsigned g = 0; g < 16; g++) block->groups[g / 4] |= codes->group_scales[g] << g % 4 * 3;
    for (unsigned k = 0; k < 32; k++) {
        block->low[k] = entry_at(codes, 8 * k) % 256;
        put_field(block->high, 4, 1, k, entry_at(codes, 8 * k) / 256 + 8 * is_negative(codes, 8 * k));
    }
}

/* Rounding the fraction up keeps its digits, which ternary_digit() finds by truncating. */
static void put_ternary(uint8_t *bytes, unsigned size, unsigned n_digits, const uint16_t *digits) {
    for (unsigned j = 0; j < size; j++) {
        unsigned number = 0;
        for (unsigned n = 0; n < 5; n++) number = 3 * number + (n < n_digits ? digits[n * size + j] : 0);
        bytes[j] = GGML_CEIL_DIV(number * 256, 243);
    }
}

PACKER(tq1_0) {
    block->scale = codes->scale;
    put_ternary(block->first, sizeof block->first, 5, codes->weights);
    put_ternary(block->second, sizeof block->second, 5, codes->weights + 160);
    put_ternary(block->third, sizeof block->third, 4, codes->weights + 240);
}

PACKER(tq2_0) {
    block->scale = codes->scale;
    PUT_WEIGHTS(block->values, 2, 32, 0);
}

PACKER(q1_0) {
    block->scale = codes->scale;
    PUT_WEIGHTS(block->bits, 1, 1, 3);
}
