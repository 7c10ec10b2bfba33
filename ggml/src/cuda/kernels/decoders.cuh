/* Each quantized type is one function here, which decodes a piece of a block: 16 weights, from weight 16 * piece. */
#pragma once

#include "cuda/kernels/kernel.cuh"
#include "quant/blocks.h"

/* weight = scale * level + offset, where levels are signed bytes */
struct Piece {
    uint4 levels;
    float scale, offset;
};

constexpr uint32_t EACH_BYTE = 0x01010101;

INLINED uint4 operator|(uint4 a, uint4 b) { return {a.x | b.x, a.y | b.y, a.z | b.z, a.w | b.w}; }
INLINED uint4 operator<<(uint4 a, int n) { return {a.x << n, a.y << n, a.z << n, a.w << n}; }

INLINED uint32_t bits(uint32_t word, uint32_t first, uint32_t count) { return word >> first & ((1u << count) - 1); }

INLINED uint4 bits_of_bytes(uint4 words, uint32_t first, uint32_t count) {
    const uint32_t mask = ((1u << count) - 1) * EACH_BYTE;
    return {words.x >> first & mask, words.y >> first & mask, words.z >> first & mask, words.w >> first & mask};
}

/* As __funnelshift_r, which is volatile and would keep pieces from sharing their loads. */
INLINED uint32_t shift_pair_right(uint32_t low, uint32_t high, uint32_t n) { return ((uint64_t)high << 32 | low) >> n; }

/* Tensors start at multiples of 16 bytes, so a block's size tells how its fields are aligned. */
template <uint32_t ALIGNMENT> INLINED uint4 sixteen_bytes(const void *start) {
    if constexpr (ALIGNMENT == 16) return *(const uint4 *)start;
    const uint32_t excess = ALIGNMENT == 4 ? 0 : (uintptr_t)start % 4, shift = 8 * excess;
    const uint32_t *words = (const uint32_t *)((const uint8_t *)start - excess);
    if constexpr (ALIGNMENT == 4) return {words[0], words[1], words[2], words[3]};
    return {shift_pair_right(words[0], words[1], shift), shift_pair_right(words[1], words[2], shift),
            shift_pair_right(words[2], words[3], shift), shift_pair_right(words[3], words[4], shift)};
}

/* Of a list that is aligned to 2 bytes. */
INLINED uint32_t short_at(const void *list, uint32_t i) { return ((const uint16_t *)list)[i]; }
INLINED uint32_t word_at(const void *list, uint32_t i) {
    return short_at(list, 2 * i) | short_at(list, 2 * i + 1) << 16;
}

/* Field i, "packed BITS in runs of RUN". */
template <uint32_t BITS, uint32_t RUN> INLINED uint32_t field_at(const uint8_t *bytes, uint32_t i) {
    return bits(bytes[i / (8 / BITS * RUN) * RUN + i % RUN], i / RUN % (8 / BITS) * BITS, BITS);
}

/* The same for a piece's 16 fields, in runs of 16 or more. */
template <uint32_t BITS, uint32_t RUN, uint32_t ALIGNMENT>
INLINED uint4 fields_at(const uint8_t *bytes, uint32_t piece) {
    constexpr uint32_t PIECES = RUN / 16;
    const uint4 words = sixteen_bytes<ALIGNMENT>(bytes + 16 * (piece / (8 / BITS * PIECES) * PIECES + piece % PIECES));
    return bits_of_bytes(words, piece / PIECES % (8 / BITS) * BITS, BITS);
}

/* Makes a byte of each of the lowest bits. */
INLINED uint32_t spread_four(uint32_t word) { return (word & 0xf) * 0x00204081 & EACH_BYTE; }
INLINED uint4 spread_sixteen(uint32_t word) {
    return {spread_four(word), spread_four(word >> 4), spread_four(word >> 8), spread_four(word >> 12)};
}

INLINED Piece centred(uint4 levels, float scale, float centre) { return {levels, scale, -centre * scale}; }

#define DECODER(name)                                                                                                  \
    INLINED Piece decode(const block_##name &block, uint32_t piece, [[maybe_unused]] const gpu_codebooks &books)

/* ---- 32 weights, evenly spaced ---- */

DECODER(q4_0) { return centred(fields_at<4, 16, 2>(block.values, piece), from_half(block.scale), 8); }

DECODER(q4_1) { return {fields_at<4, 16, 4>(block.values, piece), from_half(block.scale), from_half(block.offset)}; }

DECODER(q5_0) {
    const uint4 levels = fields_at<4, 16, 2>(block.low, piece) | spread_sixteen(short_at(block.high, piece)) << 4;
    return centred(levels, from_half(block.scale), 16);
}

DECODER(q5_1) {
    const uint4 levels = fields_at<4, 16, 4>(block.low, piece) | spread_sixteen(short_at(block.high, piece)) << 4;
    return {levels, from_half(block.scale), from_half(block.offset)};
}

DECODER(q8_0) { return {sixteen_bytes<2>(block.values + 16 * piece), from_half(block.scale), 0}; }

/* ---- 256 weights, evenly spaced ---- */

DECODER(q2_k) {
    const uint32_t own = block.groups[piece];
    return {fields_at<2, 32, 4>(block.values, piece), from_half(block.scale) * (float)(own & 0xf),
            -from_half(block.min_scale) * (float)(own >> 4)};
}

DECODER(q3_k) {
    const int own = field_at<4, 8>(block.groups_low, piece) | field_at<2, 4>(block.groups_high, piece) << 4;
    const uint4 levels = fields_at<2, 32, 2>(block.low, piece) | fields_at<1, 32, 2>(block.high, piece) << 2;
    return centred(levels, from_half(block.scale) * (float)(own - 32), 4);
}

/* The block starts with its two scales and a six_bit_groups, of which four groups are unpacked at a time. */
INLINED Piece with_six_bit_groups(const void *block, uint32_t group, uint4 levels) {
    const uint4 header = *(const uint4 *)block;
    const uint32_t scales = group < 4 ? header.y & 0x3f3f3f3f : (header.y >> 2 & 0x30303030) | (header.w & 0x0f0f0f0f);
    const uint32_t mins =
        group < 4 ? header.z & 0x3f3f3f3f : (header.z >> 2 & 0x30303030) | (header.w >> 4 & 0x0f0f0f0f);
    return {levels, from_half(header.x) * (float)bits(scales, group % 4 * 8, 8),
            -from_half(header.x >> 16) * (float)bits(mins, group % 4 * 8, 8)};
}

DECODER(q4_k) { return with_six_bit_groups(&block, piece / 2, fields_at<4, 32, 16>(block.values, piece)); }

DECODER(q5_k) {
    const uint4 levels = fields_at<4, 32, 16>(block.low, piece) | fields_at<1, 32, 16>(block.high, piece) << 4;
    return with_six_bit_groups(&block, piece / 2, levels);
}

DECODER(q6_k) {
    const uint4 levels = fields_at<4, 64, 2>(block.low, piece) | fields_at<2, 32, 2>(block.high, piece) << 4;
    return centred(levels, from_half(block.scale) * (float)block.groups[piece], 32);
}

/* ---- Indices into a table of levels ---- */

/* Replaces each byte with its level. A permutation chooses among eight bytes, by a nibble for each. */
template <uint32_t N_LEVELS> INLINED uint32_t look_up_four(uint4 table, uint32_t indices) {
    const uint32_t nibbles = __byte_perm(indices | indices >> 4, 0, 0x4420);
    const uint32_t low = __byte_perm(table.x, table.y, nibbles & 0x7777);
    if constexpr (N_LEVELS <= 8) return low;
    return __byte_perm(low, __byte_perm(table.z, table.w, nibbles & 0x7777), 0x3210 | (nibbles >> 1 & 0x4444));
}

template <uint32_t N_LEVELS> INLINED uint4 look_up(const uint32_t *levels, uint4 indices) {
    const uint4 table = *(const uint4 *)levels;
    return {look_up_four<N_LEVELS>(table, indices.x), look_up_four<N_LEVELS>(table, indices.y),
            look_up_four<N_LEVELS>(table, indices.z), look_up_four<N_LEVELS>(table, indices.w)};
}

/* Of two words: the low nibbles of a word's bytes, and then the high ones. */
INLINED uint4 nibbles_by_word(uint32_t first, uint32_t second) {
    return bits_of_bytes({first, first >> 4, second, second >> 4}, 0, 4);
}

DECODER(iq4_nl) {
    return {look_up<16>(books.iq4_levels, fields_at<4, 16, 2>(block.indices, piece)), from_half(block.scale), 0};
}

DECODER(iq4_xs) {
    const uint2 header = *(const uint2 *)&block;
    const int own = bits(header.y, piece / 2 * 4, 4) | bits(header.x, 16 + piece / 2 * 2, 2) << 4;
    return {look_up<16>(books.iq4_levels, fields_at<4, 16, 4>(block.indices, piece)),
            from_half(header.x) * (float)(own - 32), 0};
}

DECODER(mxfp4) {
    const uint32_t exponent = block.exponent;
    const float scale = __uint_as_float(exponent < 2 ? 0x00200000u << exponent : (exponent - 1) << 23);
    return {look_up<16>(books.fp4_levels, fields_at<4, 16, 1>(block.indices, piece)), scale, 0};
}

DECODER(nvfp4) {
    const uint32_t code = block.groups[piece], magnitude = code & 0x7f;
    const float scale = magnitude < 8 ? (float)magnitude / 1024 : __uint_as_float((magnitude << 20) + (119u << 23));
    const uint32_t *words = (const uint32_t *)block.indices + 2 * piece;
    const uint4 indices = bits_of_bytes({words[0], words[1], words[0] >> 4, words[1] >> 4}, 0, 4);
    return {look_up<16>(books.fp4_levels, indices), code == 0x7f ? 0 : scale, 0};
}

/* ---- Indices into a grid ---- */

INLINED uint32_t eight_signs(uint32_t seven) { return seven | (__popc(seven) & 1) << 7; }

/* A piece's 16 signs, from its group's signs_and_scale. */
INLINED uint32_t signs_of(uint32_t word, uint32_t piece) {
    return eight_signs(bits(word, piece % 2 * 14, 7)) | eight_signs(bits(word, piece % 2 * 14 + 7, 7)) << 8;
}

/* No level is zero, so negating one carries nothing into the next. */
INLINED Piece signed_piece(uint4 levels, uint32_t signs, float scale, uint32_t own) {
    const uint4 flips = spread_sixteen(signs);
    return {{(levels.x ^ flips.x * 0xff) + flips.x, (levels.y ^ flips.y * 0xff) + flips.y,
             (levels.z ^ flips.z * 0xff) + flips.z, (levels.w ^ flips.w * 0xff) + flips.w},
            scale * (float)(2 * own + 1),
            0};
}

DECODER(iq2_xxs) {
    const uint32_t indices = short_at(block.groups[piece / 2].indices, piece % 2);
    const uint32_t word = word_at(&block.groups[piece / 2].word, 0);
    const uint4 entries = nibbles_by_word(books.iq2_xxs_grid[indices & 0xff], books.iq2_xxs_grid[indices >> 8]);
    return signed_piece(look_up<4>(books.iq2_levels, entries), signs_of(word, piece), from_half(block.scale) / 8,
                        word >> 28);
}

DECODER(iq2_xs) {
    const uint32_t first = block.codes[2 * piece], second = block.codes[2 * piece + 1];
    const uint4 entries = nibbles_by_word(books.iq2_xs_grid[first % 512], books.iq2_xs_grid[second % 512]);
    return signed_piece(look_up<4>(books.iq2_levels, entries), eight_signs(first >> 9) | eight_signs(second >> 9) << 8,
                        from_half(block.scale) / 8, field_at<4, 1>(block.groups, piece));
}

DECODER(iq2_s) {
    const uint32_t low = short_at(block.low, piece), high = field_at<4, 1>(block.high, piece);
    const uint4 entries =
        nibbles_by_word(books.iq2_s_grid[low % 256 + high % 4 * 256], books.iq2_s_grid[low / 256 + high / 4 * 256]);
    return signed_piece(look_up<4>(books.iq2_levels, entries), short_at(block.signs, piece), from_half(block.scale) / 8,
                        field_at<4, 1>(block.groups, piece));
}

/* Each of four entries has a byte of `low` and a bit of `high`. */
INLINED uint4 iq3_entries(const uint32_t *grid, uint32_t low, uint32_t high) {
    return {grid[bits(low, 0, 8) | bits(high, 0, 1) << 8], grid[bits(low, 8, 8) | bits(high, 1, 1) << 8],
            grid[bits(low, 16, 8) | bits(high, 2, 1) << 8], grid[bits(low, 24, 8) | bits(high, 3, 1) << 8]};
}

DECODER(iq3_xxs) {
    const uint32_t word = word_at(block.groups, piece / 2);
    const uint4 entries = iq3_entries(books.iq3_xxs_grid, word_at(block.indices, piece), 0);
    return signed_piece(look_up<8>(books.iq3_xxs_levels, entries), signs_of(word, piece), from_half(block.scale) / 4,
                        word >> 28);
}

DECODER(iq3_s) {
    const uint4 entries = iq3_entries(books.iq3_s_grid, word_at(block.low, piece), field_at<4, 1>(block.high, piece));
    return signed_piece(look_up<8>(books.iq3_s_levels, entries), short_at(block.signs, piece), from_half(block.scale),
                        field_at<4, 1>(block.groups, piece / 2));
}

/* Each of two eights has a byte of `low` and a nibble of `high`: 3 bits of its index, and one that turns its shift
 * down. The grid's 0, 1 and 2 stand for -1, 0 and 1. Levels count eighths, raised by 9 so that none is negative. */
INLINED Piece iq1_piece(const gpu_codebooks &books, float scale, uint32_t own, uint32_t low, uint32_t high) {
    const uint4 entries = nibbles_by_word(books.iq1_grid[low % 256 + bits(high, 0, 3) * 256],
                                          books.iq1_grid[low / 256 + bits(high, 4, 3) * 256]);
    const uint32_t first = high & 0x08 ? 0 : 2 * EACH_BYTE, second = high & 0x80 ? 0 : 2 * EACH_BYTE;
    return centred(entries << 3 | uint4{first, first, second, second}, scale * (float)(2 * own + 1) / 8, 9);
}

DECODER(iq1_s) {
    const uint32_t word = block.groups[piece / 2];
    const uint32_t high = bits(word, piece % 2 * 6, 3) | bits(word, piece % 2 * 6 + 3, 3) << 4 | (word >> 15) * 0x88;
    return iq1_piece(books, from_half(block.scale), bits(word, 12, 3), short_at(block.low, piece), high);
}

DECODER(iq1_m) {
    const uint2 words = *(const uint2 *)block.groups;
    const uint32_t scale = bits(words.x, 12, 4) | words.x >> 28 << 4 | bits(words.y, 12, 4) << 8 | words.y >> 28 << 12;
    const uint32_t own = bits(piece < 8 ? words.x : words.y, piece / 4 % 2 * 16 + piece % 4 * 3, 3);
    return iq1_piece(books, from_half(scale), own, short_at(block.low, piece), block.high[piece]);
}

/* ---- Ternary and binary ---- */

/* The digit of each byte that a power of 3 brings to the top. Even and odd bytes go apart, to leave room for carries.
 */
INLINED uint32_t ternary_digits(uint32_t word, uint32_t power) {
    const uint32_t even = (word & 0x00ff00ff) * power & 0x00ff00ff, odd = (word >> 8 & 0x00ff00ff) * power & 0x00ff00ff;
    return (3 * even >> 8 & 0x00030003) | (3 * odd & 0x03000300);
}

DECODER(tq1_0) {
    const float scale = from_half(block.scale);
    if (piece == 15) {
        const uint32_t word = word_at(block.third, 0);
        return centred(
            {ternary_digits(word, 1), ternary_digits(word, 3), ternary_digits(word, 9), ternary_digits(word, 27)},
            scale, 1);
    }
    const uint32_t digit = piece < 10 ? piece / 2 : piece - 10, power = digit < 4 ? bits(0x1b090301, 8 * digit, 8) : 81;
    const uint4 words = sixteen_bytes<2>(piece < 10 ? block.first + piece % 2 * 16 : block.second);
    return centred({ternary_digits(words.x, power), ternary_digits(words.y, power), ternary_digits(words.z, power),
                    ternary_digits(words.w, power)},
                   scale, 1);
}

DECODER(tq2_0) { return centred(fields_at<2, 32, 2>(block.values, piece), from_half(block.scale), 1); }

DECODER(q1_0) { return centred(spread_sixteen(short_at(block.bits, piece)) << 1, from_half(block.scale), 1); }

/* A block has so many pieces, and those that share its bytes lie `stride` apart. */
/* clang-format off */
/*    type     block    pieces stride */
#define QUANTIZED_TYPES(X) \
    X(Q4_0,    q4_0,    2,  1) X(Q4_1,   q4_1,   2,  1) X(Q5_0,  q5_0,  2,  1) X(Q5_1,    q5_1,    2,  1) \
    X(Q8_0,    q8_0,    2,  1) X(IQ4_NL, iq4_nl, 2,  1) X(MXFP4, mxfp4, 2,  1) X(NVFP4,   nvfp4,   4,  1) \
    X(Q1_0,    q1_0,    8,  1) X(Q2_K,   q2_k,   16, 2) X(Q3_K,  q3_k,  16, 2) X(Q4_K,    q4_k,    16, 1) \
    X(Q5_K,    q5_k,    16, 1) X(Q6_K,   q6_k,   16, 2) X(TQ1_0, tq1_0, 16, 2) X(TQ2_0,   tq2_0,   16, 2) \
    X(IQ2_XXS, iq2_xxs, 16, 1) X(IQ2_XS, iq2_xs, 16, 1) X(IQ2_S, iq2_s, 16, 1) X(IQ3_XXS, iq3_xxs, 16, 1) \
    X(IQ4_XS,  iq4_xs,  16, 1) X(IQ3_S,  iq3_s,  16, 1) X(IQ1_S, iq1_s, 16, 1) X(IQ1_M,   iq1_m,   16, 1)
/* clang-format on */
