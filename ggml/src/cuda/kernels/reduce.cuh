/* Sums and maxima over threads. Every thread of the warp, or of the block, must take part, and each gets the result. */
#pragma once

#include "cuda/kernels/kernel.cuh"

/* Over each run of `width` lanes, a power of two. */
INLINED float lane_sum(float x, uint32_t width = CUDA_WARP) {
    for (uint32_t step = width / 2; step > 0; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
    return x;
}

INLINED float lane_max(float x, uint32_t width = CUDA_WARP) {
    for (uint32_t step = width / 2; step > 0; step /= 2) x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, step));
    return x;
}

/* Gives lane n the value of warp n. */
INLINED float across_warps(float own, float neutral) {
    __shared__ float of_warp[CUDA_WARP];
    if (lane_index() == 0) of_warp[warp_index()] = own;
    __syncthreads();
    const float other = lane_index() < blockDim.x / CUDA_WARP ? of_warp[lane_index()] : neutral;
    __syncthreads();
    return other;
}

INLINED float block_sum(float x) {
    x = lane_sum(x);
    return blockDim.x == CUDA_WARP ? x : lane_sum(across_warps(x, 0));
}

INLINED float block_max(float x) {
    x = lane_max(x);
    return blockDim.x == CUDA_WARP ? x : lane_max(across_warps(x, -INFINITY));
}
