/* NEON with the dot product extension: see kernels/vector.h. */
#pragma once

#include <arm_neon.h>

#define LANES 4
#define NARROW_HALVES 0
#include "cpu/kernels/vector_types.h"

enum {
    SWEEP_TOKENS = 4,
    FLOAT_TOKENS = 6,
    INTEGER_ACCUMULATORS = 16,
    LONE_ACCUMULATORS = 8,
    FLOAT_ACCUMULATORS = 24,
    WIDE_ZERO = 0
};

INLINE vfloat fused(vfloat a, vfloat b, vfloat c) { return vfmaq_f32(c, a, b); }
INLINE vfloat max_float(vfloat a, vfloat b) { return choose(a > b, a, b); }
INLINE vint max_int(vint a, vint b) { return vmaxq_s32(a, b); }
INLINE float largest_float(vfloat values) { return vmaxvq_f32(values); }
INLINE int32_t largest_int(vint values) { return vmaxvq_s32(values); }

INLINE vfloat load_f16(const void *address) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(address))); }
INLINE void store_f16(void *address, vfloat values) { vst1_u16(address, vreinterpret_u16_f16(vcvt_f16_f32(values))); }
INLINE vuint load_u16(const void *address) { return vmovl_u16(vld1_u16(address)); }

INLINE vuint load_u8(const void *address) {
    return vmovl_u16(vget_low_u16(vmovl_u8(vget_low_u8((uint8x16_t)splat_word(address)))));
}

INLINE void store_i8(void *address, vint values) {
    const int16x4_t halves = vmovn_s32(values);
    const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
    memcpy(address, &bytes, LANES);
}

INLINE vuint lookup(const void *table, vuint bytes) { return (vuint)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)bytes); }

INLINE vuint gather(const uint32_t *table, vuint lanes) {
    return (vuint){table[lanes[0]], table[lanes[1]], table[lanes[2]], table[lanes[3]]};
}

INLINE vint dot_pairs(vint sums, vuint a, vuint b) {
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return sums + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

INLINE vint dot_narrow(vint sums, vuint codes, vuint inputs) {
    return vdotq_s32(sums, (int8x16_t)codes, (int8x16_t)inputs);
}

INLINE vuint bias_wide(vuint codes) { return codes; }
INLINE vint dot_wide(vint sums, vuint codes, vuint inputs) { return dot_narrow(sums, codes, inputs); }
