/* NEON with the 8-bit matrix extension, which multiplies two quads of two rows by those of two tokens at once. */
#pragma once

#include "cpu/arm/neon.h"

#define MULTIPLIES_SQUARES 1

/* Interleaves the halves of two vectors. It turns two tokens' sums into two squares of sums, and back. */
INLINE void trade_halves(vint *first, vint *second) {
    const int64x2_t a = (int64x2_t)*first, b = (int64x2_t)*second;
    *first = (vint)vzip1q_s64(a, b);
    *second = (vint)vzip2q_s64(a, b);
}

INLINE void dot_squares(vint *low, vint *high, const vuint codes[2], const int8_t *token, const int8_t *next_token) {
    const int8x16_t inputs = vcombine_s8(vld1_s8(token), vld1_s8(next_token));
    *low = vmmlaq_s32(*low, inputs, (int8x16_t)vzip1q_u32(codes[0], codes[1]));
    *high = vmmlaq_s32(*high, inputs, (int8x16_t)vzip2q_u32(codes[0], codes[1]));
}
