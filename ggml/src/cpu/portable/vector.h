/* Plain C for any CPU: see kernels/vector.h. */
#pragma once

#include <math.h>

#include "quant/half.h"

#define LANES 4
#define NARROW_HALVES 0
#include "cpu/kernels/vector_types.h"

enum {
    SWEEP_TOKENS = 2,
    FLOAT_TOKENS = 2,
    INTEGER_ACCUMULATORS = 1,
    LONE_ACCUMULATORS = 1,
    FLOAT_ACCUMULATORS = 4,
    WIDE_ZERO = 0
};

typedef int16_t vshorts __attribute__((vector_size(LANES * 4)));
typedef uint16_t vushorts __attribute__((vector_size(LANES * 4)));

INLINE vfloat fused(vfloat a, vfloat b, vfloat c) {
    return (vfloat){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]), fmaf(a[3], b[3], c[3])};
}

INLINE vfloat max_float(vfloat a, vfloat b) { return choose(a > b, a, b); }
INLINE vint max_int(vint a, vint b) { return (vint)choose(a > b, (vfloat)a, (vfloat)b); }
INLINE float largest_float(vfloat x) { return GGML_MAX(GGML_MAX(x[0], x[1]), GGML_MAX(x[2], x[3])); }
INLINE int32_t largest_int(vint x) { return GGML_MAX(GGML_MAX(x[0], x[1]), GGML_MAX(x[2], x[3])); }

INLINE vuint load_u16(const void *address) {
    uint16_t x[LANES];
    memcpy(x, address, sizeof x);
    return (vuint){x[0], x[1], x[2], x[3]};
}

INLINE vuint load_u8(const void *address) {
    const uint8_t *x = address;
    return (vuint){x[0], x[1], x[2], x[3]};
}

static inline vfloat load_f16(const void *address) {
    const vuint x = load_u16(address);
    return (vfloat){f16_to_float(x[0]), f16_to_float(x[1]), f16_to_float(x[2]), f16_to_float(x[3])};
}

INLINE void store_f16(void *address, vfloat values) {
    uint16_t halves[LANES];
    for (int i = 0; i < LANES; i++) halves[i] = float_to_f16(values[i]);
    memcpy(address, halves, sizeof halves);
}

INLINE void store_i8(void *address, vint values) {
    for (int i = 0; i < LANES; i++) ((int8_t *)address)[i] = (int8_t)values[i];
}

static inline vuint lookup(const void *table, vuint bytes) {
    vbytes entries = (vbytes)bytes;
    for (size_t i = 0; i < sizeof entries; i++) entries[i] = ((const uint8_t *)table)[entries[i]];
    return (vuint)entries;
}

INLINE vuint gather(const uint32_t *table, vuint lanes) {
    return (vuint){table[lanes[0]], table[lanes[1]], table[lanes[2]], table[lanes[3]]};
}

INLINE vint low_halves(vuint pairs) { return (vint)(pairs << 16) >> 16; }
INLINE vint high_halves(vuint pairs) { return (vint)pairs >> 16; }
INLINE vshorts low_bytes(vuint quads) { return (vshorts)((vushorts)quads << 8) >> 8; }
INLINE vshorts high_bytes(vuint quads) { return (vshorts)quads >> 8; }

INLINE vint dot_pairs(vint sums, vuint a, vuint b) {
    return sums + low_halves(a) * low_halves(b) + high_halves(a) * high_halves(b);
}

/* Inputs are never -128, so two products fit 16 bits. */
static inline vint dot_narrow(vint sums, vuint codes, vuint inputs) {
    const vuint pairs = (vuint)(low_bytes(codes) * low_bytes(inputs) + high_bytes(codes) * high_bytes(inputs));
    return sums + low_halves(pairs) + high_halves(pairs);
}

INLINE vuint bias_wide(vuint codes) { return codes; }
INLINE vint dot_wide(vint sums, vuint codes, vuint inputs) { return dot_narrow(sums, codes, inputs); }
