/* Rounds a token's inputs to bytes. The result depends on that token alone. */
#include "cpu/kernels/vector.h"

enum { MAX_CODE = 127 };
static const float smallest_peak = 1e-30F; /* below it, the inverse of the scale could overflow */
static const float rounder = 0x1.8p23F;    /* a sum with it has the nearest integer in its low bits */

typedef int16_t short_run __attribute__((vector_size(SHORT_RUN)));

/* Returns the scale. Magnitudes are compared as integers, so that a NaN wins and reaches the result. */
INLINE float quantize_span(const float *values, int count, int8_t *codes) {
    vint peaks = {0};
    for (int i = 0; i < count; i += LANES) peaks = max_int(peaks, (vint)load_words(values + i) & INT32_MAX);
    const int32_t peak_bits = largest_int(peaks);
    float peak;
    memcpy(&peak, &peak_bits, sizeof peak);

    const float inverse = peak > smallest_peak ? MAX_CODE / peak : 0;
    for (int i = 0; i < count; i += LANES) {
        store_i8(codes + i, (vint)((vuint)(load(values + i) * inverse + rounder) - (vuint)splat(rounder)));
    }
    return peak / MAX_CODE;
}

/* Element 0 is the sum of the first two bytes of each quad, and element 1 that of the last two. */
INLINE short_run sum_halves(const int8_t *codes, int count) {
    typedef uint16_t unsigned_run __attribute__((vector_size(SHORT_RUN)));
    short_run sums = {0};
    for (int i = 0; i < count; i += SHORT_RUN) {
        short_run pairs;
        memcpy(&pairs, codes + i, sizeof pairs);
        sums += ((short_run)((unsigned_run)pairs << 8) >> 8) + (pairs >> 8);
    }
    sums += __builtin_shufflevector(sums, sums, 4, 5, 6, 7, 0, 1, 2, 3);
    return sums + __builtin_shufflevector(sums, sums, 2, 3, 0, 1, 6, 7, 4, 5);
}

INLINE void sum_runs(const struct input_format *format, int run_size, int count, struct input_slab *slab) {
    const struct arithmetic arithmetic = *format->arithmetic;
    const int offset = arithmetic.wide ? -WIDE_ZERO : -format->zero;
    for (int run = 0; run < count / run_size; run++) {
        const short_run halves = sum_halves(slab->codes + run * run_size, run_size);
        const int sum = halves[0] + halves[1];
        slab->starts[run] = NARROW_HALVES && !arithmetic.wide
                                ? (int32_t)((uint16_t)(offset * halves[0]) | (uint32_t)(offset * halves[1]) << 16)
                                : offset * sum;
        if (!arithmetic.minimums) continue;
        if (arithmetic.integer_scales) {
            slab->sums[run] = (int16_t)sum;
        } else {
            slab->scaled_sums[run] = slab->scales[run] * (float)sum;
        }
    }
}

void FOR_ISA(quantize_inputs)(const struct input_format *format, const float *values, int count, void *slab) {
    struct input_slab *out = slab;
    if (format->arithmetic->integer_scales) {
        out->scales[0] = quantize_span(values, SLAB, out->codes);
    } else {
        for (int i = 0; i < count; i += GROUP)
            out->scales[i / GROUP] = quantize_span(values + i, GROUP, out->codes + i);
    }
    if (format->arithmetic->run == GROUP) {
        sum_runs(format, GROUP, count, out);
    } else {
        sum_runs(format, SHORT_RUN, count, out);
    }
}
