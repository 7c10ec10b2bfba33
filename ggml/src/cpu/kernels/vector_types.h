/* Vectors of LANES 32-bit lanes. An instruction set's header defines LANES and then includes this one. */
#pragma once

#include <string.h>

#include "cpu/kernels.h"

#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float vfloat __attribute__((vector_size(LANES * 4)));
typedef int32_t vint __attribute__((vector_size(LANES * 4)));
typedef uint32_t vuint __attribute__((vector_size(LANES * 4)));
typedef uint8_t vbytes __attribute__((vector_size(LANES * 4)));

INLINE vuint load_words(const void *address) {
    vuint words;
    memcpy(&words, address, sizeof words);
    return words;
}

INLINE void store_words(void *address, vuint words) { memcpy(address, &words, sizeof words); }
INLINE vfloat load(const float *address) { return (vfloat)load_words(address); }
INLINE void store(float *address, vfloat values) { store_words(address, (vuint)values); }

INLINE vuint splat_word(const void *address) {
    uint32_t word;
    memcpy(&word, address, sizeof word);
    return word | (vuint){0};
}

INLINE vfloat splat(float value) { return value - (vfloat){0}; }
INLINE vfloat to_float(vint values) { return __builtin_convertvector(values, vfloat); }
INLINE vfloat choose(vint mask, vfloat yes, vfloat no) { return (vfloat)((mask & (vint)yes) | (~mask & (vint)no)); }
