/* AVX2 with FMA and F16C: see kernels/vector.h. */
#pragma once

#define NARROW_HALVES 1
#include "cpu/x86/vector_256.h"

enum { SWEEP_TOKENS = 4, INTEGER_ACCUMULATORS = 8, LONE_ACCUMULATORS = 8, WIDE_ZERO = 0 };

/* Stops the compiler from regrouping a chain of additions into a tree that needs more registers than there are. */
INLINE vint in_order(vint sums) {
    __asm__ volatile("" : "+x"(sums));
    return sums;
}

INLINE vint dot_pairs(vint sums, vuint a, vuint b) { return sums + (vint)_mm256_madd_epi16((__m256i)a, (__m256i)b); }
INLINE vint narrow_total(vint partial) { return (vint)_mm256_madd_epi16((__m256i)partial, _mm256_set1_epi16(1)); }
INLINE vint add_narrow_scaled(vint sums, vint partial, vint scales) {
    return dot_pairs(sums, (vuint)partial, (vuint)scales);
}

INLINE vint dot_narrow(vint partial, vuint codes, vuint inputs) {
    return in_order((vint)_mm256_add_epi16((__m256i)partial, _mm256_maddubs_epi16((__m256i)codes, (__m256i)inputs)));
}

INLINE vuint bias_wide(vuint codes) { return codes; }

/* The sign moves to the inputs, which are never -128. Two products then reach 2 * 128 * 127 and cannot saturate. */
INLINE vint dot_wide(vint sums, vuint codes, vuint inputs) {
    const __m256i signed_inputs = _mm256_sign_epi8((__m256i)inputs, (__m256i)codes);
    return in_order(sums + narrow_total((vint)_mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)codes), signed_inputs)));
}
