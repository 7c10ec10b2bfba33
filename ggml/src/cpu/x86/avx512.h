/* AVX-512 with VNNI: see kernels/vector.h. */
#pragma once

#include <immintrin.h>

#define LANES 16
#define NARROW_HALVES 0
#include "cpu/kernels/vector_types.h"

enum {
    SWEEP_TOKENS = 6,
    FLOAT_TOKENS = 6,
    INTEGER_ACCUMULATORS = 16,
    LONE_ACCUMULATORS = 16,
    FLOAT_ACCUMULATORS = 24,
    WIDE_ZERO = 128
};

INLINE vfloat fused(vfloat a, vfloat b, vfloat c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vfloat max_float(vfloat a, vfloat b) { return _mm512_max_ps(a, b); }
INLINE vint max_int(vint a, vint b) { return (vint)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE float largest_float(vfloat values) { return _mm512_reduce_max_ps(values); }
INLINE int32_t largest_int(vint values) { return _mm512_reduce_max_epi32((__m512i)values); }

INLINE vfloat load_f16(const void *address) { return _mm512_cvtph_ps(_mm256_loadu_si256(address)); }
INLINE void store_f16(void *address, vfloat values) { _mm256_storeu_si256(address, _mm512_cvtps_ph(values, 0)); }
INLINE vuint load_u16(const void *address) { return (vuint)_mm512_cvtepu16_epi32(_mm256_loadu_si256(address)); }
INLINE vuint load_u8(const void *address) { return (vuint)_mm512_cvtepu8_epi32(_mm_loadu_si128(address)); }
INLINE void store_i8(void *address, vint values) { _mm_storeu_si128(address, _mm512_cvtepi32_epi8((__m512i)values)); }

INLINE vuint lookup(const void *table, vuint bytes) {
    return (vuint)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(table)), (__m512i)bytes);
}

INLINE vuint gather(const uint32_t *table, vuint lanes) {
    return (vuint)_mm512_i32gather_epi32((__m512i)lanes, table, sizeof *table);
}

/* Looks up each 16-bit half in a table of `size`, a power of 2 from 64 to 512. */
#define PERMUTES_HALVES 1
INLINE vuint permute_halves(const uint16_t *table, int size, vuint indices) {
    const int n_parts = size / 64, n_rounds = __builtin_ctz(n_parts);
    __m512i parts[8];
    UNROLLED for (int i = 0; i < n_parts; i++) {
        parts[i] = _mm512_permutex2var_epi16(_mm512_loadu_si512(table + i * 64), (__m512i)indices,
                                             _mm512_loadu_si512(table + i * 64 + 32));
    }
    UNROLLED for (int round = 0; round < n_rounds; round++) {
        const __mmask32 in_second = _mm512_test_epi16_mask((__m512i)indices, _mm512_set1_epi16((short)(64 << round)));
        const int n_left = n_parts >> (round + 1);
        UNROLLED for (int i = 0; i < n_left; i++) parts[i] =
            _mm512_mask_blend_epi16(in_second, parts[2 * i], parts[2 * i + 1]);
    }
    return (vuint)parts[0];
}

#define VNNI_PREFIX ""
#define VNNI_REGISTER "v"
#include "cpu/x86/vnni.h"
