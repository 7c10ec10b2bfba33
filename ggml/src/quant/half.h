/* 16-bit floats in portable code. Widening is exact; narrowing rounds to nearest, ties to even. NaNs stay NaNs. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t float_to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

enum {
    F32_INFINITY = 0x7f800000,
    F32_MAGNITUDE = 0x7fffffff,
    F16_INFINITY = 0x7c00,
    F16_MIN_NORMAL = 0x0400,
    F16_EXTRA_BITS = 13,           /* fraction bits that a float has and a half lacks */
    F16_REBIAS = (127 - 15) << 23, /* the difference of the exponent biases, in a float's exponent field */
};

/* Divides by 2^n_bits, with ties to even. */
static inline uint32_t shift_right_rounded(uint32_t bits, int n_bits) {
    return (bits + (1U << (n_bits - 1)) - 1 + (bits >> n_bits & 1)) >> n_bits;
}

static inline float f16_to_float(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude < F16_MIN_NORMAL) return float_from_bits(sign | float_to_bits((float)magnitude * 0x1p-24F));
    if (magnitude >= F16_INFINITY) return float_from_bits(sign | F32_INFINITY | magnitude << F16_EXTRA_BITS);
    return float_from_bits(sign | ((magnitude << F16_EXTRA_BITS) + F16_REBIAS));
}

static inline uint16_t float_to_f16(float value) {
    const uint32_t sign = float_to_bits(value) >> 16 & 0x8000, magnitude = float_to_bits(value) & F32_MAGNITUDE;
    const float absolute = float_from_bits(magnitude);
    if (magnitude > F32_INFINITY) return (uint16_t)(sign | 0x7e00 | (magnitude >> F16_EXTRA_BITS & 0x3ff));
    if (absolute >= 0x1p16F) return (uint16_t)(sign | F16_INFINITY);
    /* Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding. */
    if (absolute < 0x1p-14F) return (uint16_t)(sign | (float_to_bits(absolute + 0.5F) - float_to_bits(0.5F)));
    return (uint16_t)(sign | shift_right_rounded(magnitude - F16_REBIAS, F16_EXTRA_BITS));
}

static inline float bf16_to_float(uint16_t half) { return float_from_bits((uint32_t)half << 16); }

static inline uint16_t float_to_bf16(float value) {
    const uint32_t bits = float_to_bits(value);
    /* Without the quiet bit, a NaN whose payload is all in the low half would become an infinity. */
    if ((bits & F32_MAGNITUDE) > F32_INFINITY) return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)shift_right_rounded(bits, 16);
}
