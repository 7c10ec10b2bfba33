/* What AVX2 and AVX-VNNI share. */
#pragma once

#include <immintrin.h>

#define LANES 8
#include "cpu/kernels/vector_types.h"

enum { FLOAT_TOKENS = 6, FLOAT_ACCUMULATORS = 12, SWAP_PAIRS = 0x4E, SWAP_NEIGHBOURS = 0xB1 };

INLINE vfloat fused(vfloat a, vfloat b, vfloat c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vfloat max_float(vfloat a, vfloat b) { return _mm256_max_ps(a, b); }
INLINE vint max_int(vint a, vint b) { return (vint)_mm256_max_epi32((__m256i)a, (__m256i)b); }

INLINE float largest_float(vfloat values) {
    values = max_float(values, _mm256_permute2f128_ps(values, values, 1));
    values = max_float(values, _mm256_permute_ps(values, SWAP_PAIRS));
    return max_float(values, _mm256_permute_ps(values, SWAP_NEIGHBOURS))[0];
}

INLINE int32_t largest_int(vint values) {
    values = max_int(values, (vint)_mm256_permute2x128_si256((__m256i)values, (__m256i)values, 1));
    values = max_int(values, (vint)_mm256_shuffle_epi32((__m256i)values, SWAP_PAIRS));
    return max_int(values, (vint)_mm256_shuffle_epi32((__m256i)values, SWAP_NEIGHBOURS))[0];
}

INLINE vfloat load_f16(const void *address) { return _mm256_cvtph_ps(_mm_loadu_si128(address)); }
INLINE void store_f16(void *address, vfloat values) { _mm_storeu_si128(address, _mm256_cvtps_ph(values, 0)); }
INLINE vuint load_u16(const void *address) { return (vuint)_mm256_cvtepu16_epi32(_mm_loadu_si128(address)); }
INLINE vuint load_u8(const void *address) { return (vuint)_mm256_cvtepu8_epi32(_mm_loadl_epi64(address)); }

INLINE void store_i8(void *address, vint values) {
    const __m128i halves =
        _mm_packs_epi32(_mm256_castsi256_si128((__m256i)values), _mm256_extracti128_si256((__m256i)values, 1));
    _mm_storel_epi64(address, _mm_packs_epi16(halves, halves));
}

INLINE vuint lookup(const void *table, vuint bytes) {
    return (vuint)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(table)), (__m256i)bytes);
}

INLINE vuint gather(const uint32_t *table, vuint lanes) {
    return (vuint)_mm256_i32gather_epi32((const int *)table, (__m256i)lanes, sizeof *table);
}
