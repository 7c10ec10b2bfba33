/* The instructions that CUDA C++ has no word for. All assembly and every test of the architecture is here, so that the
 * tests' shim replaces only this file. */
#pragma once

#include <stdint.h>

#define INLINED static __device__ __forceinline__
/* For code that is too long to repeat in every kernel. */
#define CALLED inline __device__ __noinline__

/* From sm_90 on, a kernel starts while those before it still run, and must wait before it reads or writes memory. */
INLINED void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINED void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Asks for bytes to be brought into the L2 cache. Both numbers are multiples of 16. It needs no wait before it. */
INLINED void prefetch_aligned([[maybe_unused]] uint64_t address, [[maybe_unused]] uint32_t size) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(size));
#endif
}

/* No pointer may be __restrict__, or its loads could move ahead of the wait for earlier kernels. Nor is it declared
 * global: __cvta_global_to_generic sends nvcc 13.0 into endless loops, and assuming __isGlobal crashes it. */
template <class T> INLINED T *pointer(uint64_t address) { return (T *)address; }

INLINED uint4 *dynamic_shared() {
    extern __shared__ uint4 dynamic_memory[];
    return dynamic_memory;
}

INLINED uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

/* Copies 16 bytes to shared memory. They are there once this thread has waited. */
INLINED void start_copy(void *to, uint64_t from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
#else
    *(uint4 *)to = *pointer<uint4>(from);
#endif
}

INLINED void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* The toolkit's __dp4a is volatile, which makes the compiler repeat the loads around it. */
INLINED int add_byte_products(uint32_t a, uint32_t b, int sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

INLINED float fast_exp(float x) { return __expf(x); }

INLINED float from_half(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

INLINED uint16_t to_half(float value) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

INLINED uint32_t to_halves(float low, float high) {
#if __CUDA_ARCH__ >= 800
    uint32_t bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
#else
    return to_half(low) | (uint32_t)to_half(high) << 16;
#endif
}

/* A warp holds a matrix of 8 by 8 halves in one word of each lane: lane l has row l / 4, from column l % 4 * 2.
 * These load four from shared memory. Lane l gives the address of row l % 8 of matrix l / 8. */
INLINED uint4 load_matrices(const uint16_t *row) {
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(shared_address(row))
                 : "memory");
    return words;
}

INLINED uint4 load_transposed_matrices(const uint16_t *row) {
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(shared_address(row))
                 : "memory");
    return words;
}

/* Adds the products of 16 left rows with 8 right rows, each of 16 halves. `left` is the upper and the lower rows' first
 * eight columns, and then their last eight. Lane l gets left rows l / 4 and 8 more, with right rows l % 4 * 2 and the
 * next. */
INLINED void multiply_matrices(float (&sums)[4], uint4 left, uint32_t right_first, uint32_t right_last) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                 "{%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right_first), "r"(right_last));
#else
#pragma unroll
    for (int half = 0; half < 2; half++) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
                     "{%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(half ? left.z : left.x), "r"(half ? left.w : left.y), "r"(half ? right_last : right_first));
    }
#endif
}
