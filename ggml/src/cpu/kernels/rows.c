/* Arithmetic on rows of floats. */
#include <math.h>

#include "cpu/kernels/reduce.h"
#include "quant/blocks.h"

static void add(float *out, const float *x, const float *y, size_t n) { MAP_FLOATS(out, n, AT(x) + AT(y)); }
static void subtract(float *out, const float *x, const float *y, size_t n) { MAP_FLOATS(out, n, AT(x) - AT(y)); }
static void multiply(float *out, const float *x, const float *y, size_t n) { MAP_FLOATS(out, n, AT(x) * AT(y)); }
static void divide(float *out, const float *x, const float *y, size_t n) { MAP_FLOATS(out, n, AT(x) / AT(y)); }

static void affine(float *out, const float *x, size_t n, float scale, float bias) {
    MAP_FLOATS(out, n, fused(AT(x), splat(scale), splat(bias)));
}

static void clamp(float *out, const float *x, size_t n, float min, float max) {
    MAP_FLOATS(out, n, max_float(splat(min), -max_float(splat(-max), -AT(x))));
}

static void blend(float *x, const float *y, size_t n, float x_scale, float y_scale) {
    MAP_FLOATS(x, n, fused(AT(y), splat(y_scale), AT(x) * x_scale));
}

static void rotate(float *out, const float *x, const float *partners, const float *cosines, const float *sines,
                   size_t n) {
    MAP_FLOATS(out, n, fused(AT(partners), AT(sines), AT(x) * AT(cosines)));
}

INLINE vfloat load_some_f16(const uint16_t *halves, size_t count) {
    if (count == LANES) return load_f16(halves);
    uint16_t padded[LANES] = {0};
    memcpy(padded, halves, count * sizeof *halves);
    return load_f16(padded);
}

static void widen_f16(const void *halves, float *out, int64_t n) {
    MAP_FLOATS(out, (size_t)n, load_some_f16((const uint16_t *)halves + i, count));
}

INLINE vfloat block_scale(uint16_t scale) {
    const vuint pairs = (vuint){0} + scale * 0x10001U;
    return load_f16(&pairs);
}

static void widen_q8_0(const void *blocks, float *out, int64_t n) {
    for (const struct block_q8_0 *block = blocks; n > 0; n -= GROUP, out += GROUP, block++) {
        const vfloat scale = block_scale(block->scale);
        UNROLLED for (int i = 0; i < GROUP; i += LANES) {
            store(out + i, to_float((vint)(load_u8(block->values + i) << 24) >> 24) * scale);
        }
    }
}

static void widen_q4_0(const void *blocks, float *out, int64_t n) {
    for (const struct block_q4_0 *block = blocks; n > 0; n -= GROUP, out += GROUP, block++) {
        const vfloat scale = block_scale(block->scale);
        UNROLLED for (int i = 0; i < GROUP / 2; i += LANES) {
            const vint pairs = (vint)load_u8(block->values + i);
            store(out + i, to_float((pairs & 15) - 8) * scale);
            store(out + i + GROUP / 2, to_float((pairs >> 4) - 8) * scale);
        }
    }
}

INLINE vfloat clamp_to_f16(vfloat x) {
    const vfloat lowest = splat(-65504);
    return max_float(lowest, -max_float(lowest, -x));
}

static void to_finite_f16(void *halves, const float *x, size_t n) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES) store_f16((uint16_t *)halves + i, clamp_to_f16(load(x + i)));
    if (i == n) return;
    uint16_t last[LANES];
    store_f16(last, clamp_to_f16(load_some(x + i, n - i, 0)));
    memcpy((uint16_t *)halves + i, last, (n - i) * sizeof *last);
}

static float sum(const float *x, size_t n) { return sum_of(x, n, false); }

static void rms_norm(float *out, const float *x, const float *weights, size_t n, float epsilon) {
    const float scale = 1 / sqrtf(sum_of(x, n, true) / (float)n + epsilon);
    if (weights) {
        MAP_FLOATS(out, n, AT(x) * scale * AT(weights));
    } else {
        MAP_FLOATS(out, n, AT(x) * scale);
    }
}

void FOR_ISA(fill_rows)(struct cpu_kernels *kernels) {
    kernels->add = add;
    kernels->subtract = subtract;
    kernels->multiply = multiply;
    kernels->divide = divide;
    kernels->affine = affine;
    kernels->clamp = clamp;
    kernels->blend = blend;
    kernels->rotate = rotate;
    for (int type = 0; type < GGML_TYPE_COUNT; type++) kernels->widen[type] = ggml_get_type_traits(type)->to_float;
    kernels->widen[GGML_TYPE_F16] = widen_f16;
    kernels->widen[GGML_TYPE_Q8_0] = widen_q8_0;
    kernels->widen[GGML_TYPE_Q4_0] = widen_q4_0;
    kernels->to_finite_f16 = to_finite_f16;
    kernels->sum = sum;
    kernels->rms_norm = rms_norm;
}
