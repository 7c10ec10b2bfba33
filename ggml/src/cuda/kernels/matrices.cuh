/* Tensor-core products of lines of halves in shared memory. */
#pragma once

#include "cuda/kernels/kernel.cuh"

/* Lines hold a multiple of 16 halves, and a gap. */
struct Lines {
    uint16_t *start;
    uint32_t width;

    __device__ uint16_t *at(uint32_t line, uint32_t column) const {
        return start + line * (width + CUDA_LINE_GAP) + column;
    }
};

/* The left line and the right line of a thread's sums[n][m]. */
INLINED uint32_t left_line(uint32_t m) { return 16 * warp_index() + lane_index() / 4 + m / 2 * 8; }
INLINED uint32_t right_line(uint32_t n, uint32_t m) { return 8 * n + lane_index() % 4 * 2 + m % 2; }

/* Adds the products of this warp's 16 left lines with the right ones, of which those from `n_right` on may be skipped.
 */
INLINED void multiply_lines(float (&sums)[8][4], Lines left, Lines right, uint32_t n_right) {
    const uint32_t lane = lane_index();
    for (uint32_t column = 0; column < left.width; column += 16) {
        const uint4 lefts = load_matrices(left.at(16 * warp_index() + lane % 16, column + lane / 16 * 8));
        UNROLLED for (uint32_t n = 0; n < 8; n += 2) {
            if (8 * n >= n_right) continue;
            const uint4 rights = load_matrices(right.at(8 * n + lane % 8 + lane / 16 * 8, column + lane / 8 % 2 * 8));
            multiply_matrices(sums[n], lefts, rights.x, rights.y);
            multiply_matrices(sums[n + 1], lefts, rights.z, rights.w);
        }
    }
}
