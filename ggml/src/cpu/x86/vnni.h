/* The dot products that AVX-512 VNNI and AVX-VNNI share. They are assembly because, given the intrinsics, GCC copies
 * every accumulator at every step. */
#pragma once

INLINE vint dot_narrow(vint sums, vuint codes, vuint inputs) {
    __asm__ volatile(VNNI_PREFIX "vpdpbusd %2, %1, %0"
                     : "+" VNNI_REGISTER(sums)
                     : VNNI_REGISTER(codes), VNNI_REGISTER(inputs));
    return sums;
}

INLINE vint dot_pairs(vint sums, vuint a, vuint b) {
    __asm__(VNNI_PREFIX "vpdpwssd %2, %1, %0" : "+" VNNI_REGISTER(sums) : VNNI_REGISTER(a), VNNI_REGISTER(b));
    return sums;
}

INLINE vuint bias_wide(vuint codes) { return codes ^ 0x80808080; }
INLINE vint dot_wide(vint sums, vuint codes, vuint inputs) { return dot_narrow(sums, codes, inputs); }
