/* Each quantized type is one function here: the formula of blocks.h for weight `i` of a block. */
#include "quant/blocks.h"
#include "quant/codebooks.h"
#include "quant/codecs.h"

/* Defines decode_<name> around the body that follows, which returns weight `i` of `block`. Unrolling 16
 * weights, the smallest group, lets the compiler work out their scales and shifts once. */
#define DECODER(name, block_size)                                                                                      \
    static inline float name##_weight(const struct block_##name *block, unsigned i);                                   \
    void decode_##name(const void *restrict src, float *restrict dst, int64_t n) {                                     \
        for (const struct block_##name *block = src; n >= (block_size); block++, n -= (block_size)) {                  \
            for (unsigned group = 0; group < (block_size) / 16; group++) {                                             \
                _Pragma("GCC unroll 16") for (unsigned j = 0; j < 16; j++) *dst++ =                                    \
                    name##_weight(block, group * 16 + j);                                                              \
            }                                                                                                          \
        }                                                                                                              \
    }                                                                                                                  \
    static inline float name##_weight(const struct block_##name *block, unsigned i)

static inline float scaled(uint16_t scale, int value) { return f16_to_float(scale) * (float)value; }

DECODER(q4_0, SMALL_BLOCK) { return scaled(block->scale, packed_field(block->values, 4, 16, i) - 8); }

DECODER(q4_1, SMALL_BLOCK) {
    return scaled(block->scale, packed_field(block->values, 4, 16, i)) + f16_to_float(block->offset);
}

DECODER(q5_0, SMALL_BLOCK) {
    return scaled(block->scale, packed_field(block->low, 4, 16, i) + 16 * packed_field(block->high, 1, 1, i) - 16);
}

DECODER(q5_1, SMALL_BLOCK) {
    const int value = packed_field(block->low, 4, 16, i) + 16 * packed_field(block->high, 1, 1, i);
    return scaled(block->scale, value) + f16_to_float(block->offset);
}

DECODER(q8_0, SMALL_BLOCK) { return scaled(block->scale, block->values[i]); }

DECODER(q2_k, SUPER_BLOCK) {
    const int group = block->groups[i / 16];
    return scaled(block->scale, group % 16 * packed_field(block->values, 2, 32, i)) -
           scaled(block->min_scale, group / 16);
}

DECODER(q3_k, SUPER_BLOCK) {
    const int value = packed_field(block->low, 2, 32, i) + 4 * packed_field(block->high, 1, 32, i) - 4;
    return scaled(block->scale, q3_k_group_scale(block, i / 16) * value);
}

DECODER(q4_k, SUPER_BLOCK) {
    return scaled(block->scale, six_bit_scale(&block->groups, i / 32) * packed_field(block->values, 4, 32, i)) -
           scaled(block->min_scale, six_bit_min(&block->groups, i / 32));
}

DECODER(q5_k, SUPER_BLOCK) {
    const int value = packed_field(block->low, 4, 32, i) + 16 * packed_field(block->high, 1, 32, i);
    return scaled(block->scale, six_bit_scale(&block->groups, i / 32) * value) -
           scaled(block->min_scale, six_bit_min(&block->groups, i / 32));
}

DECODER(q6_k, SUPER_BLOCK) {
    const int value = packed_field(block->low, 4, 64, i) + 16 * packed_field(block->high, 2, 32, i) - 32;
    return scaled(block->scale, block->groups[i / 16] * value);
}

DECODER(iq4_nl, SMALL_BLOCK) { return scaled(block->scale, iq4_levels[packed_field(block->indices, 4, 16, i)]); }

DECODER(iq4_xs, SUPER_BLOCK) {
    return scaled(block->scale, iq4_xs_group_scale(block, i / 32) * iq4_levels[packed_field(block->indices, 4, 16, i)]);
}

DECODER(mxfp4, SMALL_BLOCK) {
    return mxfp4_scale(block->exponent) * (float)fp4_levels[packed_field(block->indices, 4, 16, i)];
}

DECODER(nvfp4, NVFP4_BLOCK) {
    return nvfp4_scale(block->groups[i / 16]) * (float)fp4_levels[packed_field(block->indices, 4, 8, i)];
}

static inline int sign_at(unsigned signs, unsigned i) { return signs >> i % 8 & 1 ? -1 : 1; }

static inline float iq2_weight(uint16_t scale, int group, unsigned signs, uint32_t entry, unsigned i) {
    return scaled(scale, (2 * group + 1) * sign_at(signs, i) * iq2_levels[grid_level_index(entry, i % 8)]) / 8;
}

DECODER(iq2_xxs, SUPER_BLOCK) {
    const struct signs_and_scale word = block->groups[i / 32].word;
    const uint32_t entry = iq2_xxs_grid[block->groups[i / 32].indices[i / 8 % 4]];
    return iq2_weight(block->scale, group_scale(word), group_signs(word, i / 8 % 4), entry, i);
}

DECODER(iq2_xs, SUPER_BLOCK) {
    const unsigned code = block->codes[i / 8];
    const int group = packed_field(block->groups, 4, 1, i / 16);
    return iq2_weight(block->scale, group, with_parity_bit(code / 512), iq2_xs_grid[code % 512], i);
}

DECODER(iq2_s, SUPER_BLOCK) {
    const uint32_t entry = iq2_s_grid[block->low[i / 8] + 256 * packed_field(block->high, 2, 1, i / 8)];
    return iq2_weight(block->scale, packed_field(block->groups, 4, 1, i / 16), block->signs[i / 8], entry, i);
}

DECODER(iq3_xxs, SUPER_BLOCK) {
    const struct signs_and_scale word = block->groups[i / 32];
    const int8_t level = iq3_xxs_levels[grid_level_index(iq3_xxs_grid[block->indices[i / 4]], i % 4)];
    return scaled(block->scale, (2 * group_scale(word) + 1) * sign_at(group_signs(word, i / 8 % 4), i) * level) / 4;
}

DECODER(iq3_s, SUPER_BLOCK) {
    const uint32_t entry = iq3_s_grid[block->low[i / 4] + 256 * packed_field(block->high, 1, 1, i / 4)];
    const int value = sign_at(block->signs[i / 8], i) * iq3_s_levels[grid_level_index(entry, i % 4)];
    return scaled(block->scale, (2 * packed_field(block->groups, 4, 1, i / 32) + 1) * value);
}

static inline float iq1_weight(uint16_t scale, int group, int shift_down, int index, unsigned i) {
    const int eighths = 8 * iq1_levels[grid_level_index(iq1_grid[index], i % 8)] + (shift_down ? -1 : 1);
    return scaled(scale, (2 * group + 1) * eighths) / 8;
}

DECODER(iq1_s, SUPER_BLOCK) {
    const int word = block->groups[i / 32], high = word >> i / 8 % 4 * 3 & 7;
    return iq1_weight(block->scale, word >> 12 & 7, word >> 15, block->low[i / 8] + 256 * high, i);
}

DECODER(iq1_m, SUPER_BLOCK) {
    const int nibble = packed_field(block->high, 4, 1, i / 8), group = block->groups[i / 64] >> i / 16 % 4 * 3 & 7;
    return iq1_weight(iq1_m_scale_bits(block), group, nibble / 8, block->low[i / 8] + 256 * (nibble % 8), i);
}

DECODER(tq1_0, SUPER_BLOCK) {
    const int digit = i < 160   ? ternary_digit(block->first[i % 32], i / 32)
                      : i < 240 ? ternary_digit(block->second[i % 16], (i - 160) / 16)
                                : ternary_digit(block->third[i % 4], (i - 240) / 4);
    return scaled(block->scale, digit - 1);
}

DECODER(tq2_0, SUPER_BLOCK) { return scaled(block->scale, packed_field(block->values, 2, 32, i) - 1); }

DECODER(q1_0, Q1_0_BLOCK) { return scaled(block->scale, 2 * packed_field(block->bits, 1, 1, i) - 1); }
