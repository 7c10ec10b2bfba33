/* Sums along a row. Value i goes to partial sum i % 16 whatever the vector width, and a fixed tree joins the 16. */
#pragma once

#include "cpu/kernels/vector.h"

enum { PARTIAL_SUMS = 16, PARTIAL_VECTORS = PARTIAL_SUMS / LANES };

INLINE void add_to_partials(vfloat partials[PARTIAL_VECTORS], const float *x, bool squares) {
    UNROLLED for (int v = 0; v < PARTIAL_VECTORS; v++) {
        const vfloat values = load(x + v * LANES);
        partials[v] = squares ? fused(values, values, partials[v]) : partials[v] + values;
    }
}

INLINE float sum_of(const float *x, size_t n, bool squares) {
    vfloat partials[PARTIAL_VECTORS] = {{0}};
    size_t i = 0;
    for (; i + PARTIAL_SUMS <= n; i += PARTIAL_SUMS) add_to_partials(partials, x + i, squares);
    if (i < n) {
        float tail[PARTIAL_SUMS] = {0};
        memcpy(tail, x + i, (n - i) * sizeof *x);
        add_to_partials(partials, tail, squares);
    }
    float __attribute__((vector_size(16))) fours[4];
    memcpy(fours, partials, sizeof fours);
    fours[0] = (fours[0] + fours[2]) + (fours[1] + fours[3]);
    return (fours[0][0] + fours[0][2]) + (fours[0][1] + fours[0][3]);
}
