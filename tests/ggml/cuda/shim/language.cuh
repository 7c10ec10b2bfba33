/* What the kernels use of CUDA C++, and kernels/instructions.cuh, for a plain C++ compiler. */
#pragma once

#include <math.h>
#include <type_traits>

#include "fibers.h"
#include "quant/half.h"

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
/* So every kernel is a function of one address. */
#define __grid_constant__ &

#define INLINED static inline
#define CALLED inline __attribute__((noinline))

#define threadIdx shim_now.thread
#define blockIdx shim_now.block
#define blockDim shim_now.block_size

struct alignas(8) uint2 {
    uint32_t x, y;
};
struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};
struct alignas(8) float2 {
    float x, y;
};

template <class A, class B> INLINED std::common_type_t<A, B> min(A a, B b) {
    return std::common_type_t<A, B>(a) < std::common_type_t<A, B>(b) ? a : b;
}
template <class A, class B> INLINED std::common_type_t<A, B> max(A a, B b) {
    return std::common_type_t<A, B>(a) < std::common_type_t<A, B>(b) ? b : a;
}

/* ---- One thread ---- */

INLINED uint32_t __float_as_uint(float x) { return __builtin_bit_cast(uint32_t, x); }
INLINED float __uint_as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
INLINED int __clz(uint32_t x) { return x ? __builtin_clz(x) : 32; }
INLINED int __popc(uint32_t x) { return __builtin_popcount(x); }
INLINED int __float2int_rz(float x) {
    return x != x ? 0 : x >= 0x1p31f ? INT32_MAX : x < -0x1p31f ? INT32_MIN : (int)x;
}
INLINED int __float2int_rn(float x) { return __float2int_rz(nearbyintf(x)); }

CALLED uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t choices) {
    uint32_t result = 0;
    for (int n = 0; n < 4; n++)
        result |= (uint32_t)(((uint64_t)high << 32 | low) >> 8 * (choices >> 4 * n & 7) & 0xff) << 8 * n;
    return result;
}

INLINED uint32_t replaced(uint32_t *place, uint32_t value) {
    const uint32_t old = *place;
    *place = value;
    return old;
}

INLINED uint32_t atomicAdd(uint32_t *place, uint32_t term) { return replaced(place, *place + term); }
INLINED uint32_t atomicMax(uint32_t *place, uint32_t other) { return replaced(place, max(*place, other)); }
INLINED uint32_t atomicCAS(uint32_t *place, uint32_t old, uint32_t value) {
    return replaced(place, *place == old ? value : *place);
}

/* ---- Threads together: every mask is the whole warp ---- */

INLINED void __syncthreads() { shim_meet_block(false); }
INLINED int __syncthreads_or(int vote) { return shim_meet_block(vote); }
INLINED int __any_sync(uint32_t, int vote) { return shim_any(vote); }

template <class T> INLINED T __shfl_sync(uint32_t, T value, uint32_t lane) {
    return __builtin_bit_cast(T, shim_shuffle(__builtin_bit_cast(uint32_t, value), lane));
}

template <class T> INLINED T __shfl_xor_sync(uint32_t mask, T value, uint32_t flipped) {
    return __shfl_sync(mask, value, threadIdx.x ^ flipped);
}

/* ---- instructions.cuh ---- */

INLINED void let_next_kernel_start() {}
INLINED void wait_for_earlier_kernels() { shim_now.has_waited = true; }

CALLED void *checked_pointer(uint64_t address) {
    if (!shim_now.has_waited) shim_fail("a kernel reached for memory before it waited for earlier ones");
    return (void *)address;
}

template <class T> INLINED T *pointer(uint64_t address) { return (T *)checked_pointer(address); }

CALLED void prefetch_aligned(uint64_t address, uint32_t size) {
    if ((address | size) % 16 != 0 || !shim_is_on_device((void *)address, size))
        shim_fail("a prefetch has a bad range");
}

INLINED uint4 *dynamic_shared() { return (uint4 *)shim_now.shared; }
INLINED void wait_for_copies() { shim_wait_for_copies(); }

/* The plain copy is for the sanitizer to see. */
CALLED void start_copy(void *to, uint64_t from) {
    *(uint4 *)to = *pointer<uint4>(from);
    shim_start_copy(to, pointer<void>(from));
}

CALLED int add_byte_products(int a, int b, int sum) {
    return sum + (int8_t)a * (int8_t)b + (int8_t)(a >> 8) * (int8_t)(b >> 8) + (int8_t)(a >> 16) * (int8_t)(b >> 16) +
           (a >> 24) * (b >> 24);
}

INLINED float fast_exp(float x) { return expf(x); }
CALLED float from_half(uint16_t bits) { return f16_to_float(bits); }
CALLED uint16_t to_half(float value) { return float_to_f16(value); }
INLINED uint32_t to_halves(float low, float high) { return to_half(low) | (uint32_t)to_half(high) << 16; }

CALLED uint4 loaded_matrices(const uint16_t *row, bool transposes) {
    const uint4 own = *(const uint4 *)row;
    uint32_t words[4];
    shim_load_matrices(&own, transposes, words);
    return {words[0], words[1], words[2], words[3]};
}

INLINED uint4 load_matrices(const uint16_t *row) { return loaded_matrices(row, false); }
INLINED uint4 load_transposed_matrices(const uint16_t *row) { return loaded_matrices(row, true); }

CALLED void multiply_matrices(float (&sums)[4], uint4 left, uint32_t right_first, uint32_t right_last) {
    const uint32_t a[] = {left.x, left.y, left.z, left.w}, b[] = {right_first, right_last};
    shim_multiply_matrices(sums, a, b);
}
