/* Exponentials and the functions built on them. They are our own, because libm's differ between machines. */
#include <math.h>

#include "cpu/kernels/reduce.h"

static const float exp_floor = -87.3F, exp_ceiling = 88.37F; /* between them, results are normal floats */

/* exp(x) = 2^n * exp(r) with |r| <= ln(2) / 2, where the Taylor series to r^6 is within 2e-7. Zero below the floor;
 * `x` must not pass the ceiling. */
INLINE vfloat bounded_exp(vfloat x) {
    const float rounder = 0x1.8p23F + 127; /* leaves n in the low bits, with the bias of an exponent */
    const vfloat shifted = fused(x, splat((float)M_LOG2E), splat(rounder)), n = shifted - rounder;
    const vfloat r = fused(n, splat((float)((float)M_LN2 - M_LN2)), fused(n, splat(-(float)M_LN2), x));

    static const float terms[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1, 1};
    vfloat series = splat(1.0F / 720);
    UNROLLED for (size_t i = 0; i < GGML_COUNTOF(terms); i++) series = fused(series, r, splat(terms[i]));
    return (vfloat)((vint)(series * (vfloat)((vuint)shifted << 23)) & ~(x < exp_floor));
}

INLINE vfloat exponential(vfloat x) { return choose(x > exp_ceiling, splat(INFINITY), bounded_exp(x)); }
INLINE vfloat gate(vfloat x, vfloat logit) { return x / (1 + exponential(-logit)); }

INLINE vfloat negative(vfloat x) { return -x; }
INLINE vfloat relu(vfloat x) { return max_float(splat(0), x); }
INLINE vfloat sigmoid(vfloat x) { return gate(splat(1), x); }
INLINE vfloat silu(vfloat x) { return gate(x, x); }
INLINE vfloat gelu_quick(vfloat x) { return gate(x, 1.702F * x); }

/* The tanh form: (1 + tanh(u)) / 2 = sigmoid(2u). */
INLINE vfloat gelu(vfloat x) { return gate(x, (float)(M_2_SQRTPI * M_SQRT2) * x * (1 + 0.044715F * x * x)); }

/* The normal distribution's tail is within 1e-7 by formula 26.2.17 of Abramowitz and Stegun. */
INLINE vfloat gelu_erf(vfloat x) {
    static const float terms[] = {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F};
    const vfloat t = 1 / fused(max_float(x, -x), splat(0.2316419F), splat(1));
    vfloat series = splat(1.330274429F);
    UNROLLED for (size_t i = 0; i < GGML_COUNTOF(terms); i++) series = fused(series, t, splat(terms[i]));
    const vfloat tail = series * t * (float)(M_2_SQRTPI * M_SQRT1_2 / 2) * bounded_exp(-0.5F * x * x);
    return x * choose(x < 0, tail, 1 - tail);
}

/* ln(1 + e) = 2 atanh(e / (2 + e)), whose series is short for e <= 1. */
INLINE vfloat softplus(vfloat x) {
    const vfloat e = bounded_exp(-max_float(x, -x)), s = e / (2 + e);
    vfloat series = splat(1.0F / 13);
    UNROLLED for (int odd = 11; odd > 0; odd -= 2) series = fused(series, s * s, splat(1.0F / (float)odd));
    return fused(2 * s, series, relu(x));
}

INLINE vfloat hyperbolic_tangent(vfloat x) {
    const vfloat square = x * x; /* near 0 the quotient cancels, so the series takes over */
    const vfloat series = x + x * square * (-1.0F / 3 + square * (2.0F / 15 + square * (-17.0F / 315)));
    return choose(square < 0.04F, series, 1 - 2 / (exponential(2 * x) + 1));
}

INLINE vfloat magnitude(vfloat x) { return (vfloat)((vint)x & INT32_MAX); }
INLINE vfloat with_sign_of(vfloat size, vfloat x) { return (vfloat)((vint)size | ((vint)x & INT32_MIN)); }
INLINE vfloat one_if(vint condition) { return (vfloat)(condition & (vint)splat(1)); }
INLINE vfloat step(vfloat x) { return one_if(x > 0); }
INLINE vfloat sign(vfloat x) { return step(x) - step(-x); }
INLINE vfloat hard_sigmoid(vfloat x) { return relu(-max_float(splat(-1), (x + 3) / -6)); }
INLINE vfloat hard_swish(vfloat x) { return x * hard_sigmoid(x); }

INLINE vfloat exp_minus_one(vfloat x) {
    vfloat series = splat(1); /* near 0 the difference cancels, so the series takes over */
    UNROLLED for (int n = 7; n > 1; n--) series = fused(series, x * (1.0F / (float)n), splat(1));
    return choose(magnitude(x) < 0.35F, x * series, exponential(x) - 1);
}

INLINE vfloat elu(vfloat x) { return choose(x > 0, x, exp_minus_one(x)); }

/* Floats from 2^23 on are whole, so a sum with it rounds. */
INLINE vfloat toward_zero(vfloat x) {
    const vfloat size = magnitude(x), whole = size + 0x1p23F - 0x1p23F;
    return choose(size < 0x1p23F, with_sign_of(whole - one_if(whole > size), x), x);
}

INLINE vfloat downward(vfloat x) { return toward_zero(x) - one_if(toward_zero(x) > x); }
INLINE vfloat upward(vfloat x) { return -downward(-x); }
INLINE vfloat nearest(vfloat x) {
    return toward_zero(x) + with_sign_of(one_if(magnitude(x - toward_zero(x)) >= 0.5F), x);
}

#define UNARY(function)                                                                                                \
    static void map_##function(float *out, const float *x, size_t n) { MAP_FLOATS(out, n, function(AT(x))); }
#define GATED(function)                                                                                                \
    static void gated_##function(float *out, const float *x, const float *y, size_t n) {                               \
        MAP_FLOATS(out, n, function(AT(x)) * AT(y));                                                                   \
    }

UNARY(negative)
UNARY(relu)
UNARY(hyperbolic_tangent)
UNARY(sigmoid)
UNARY(exponential)
UNARY(silu)
UNARY(gelu)
UNARY(gelu_quick)
UNARY(gelu_erf)
UNARY(softplus)
UNARY(magnitude)
UNARY(sign)
UNARY(step)
UNARY(hard_sigmoid)
UNARY(hard_swish)
UNARY(exp_minus_one)
UNARY(elu)
UNARY(toward_zero)
UNARY(downward)
UNARY(upward)
UNARY(nearest)
GATED(gelu_quick)
GATED(relu)
GATED(gelu_erf)
GATED(gelu)
GATED(silu)

static float exponentiate(float *x, size_t n, float scale, float *peak) {
    vfloat peaks = splat(-INFINITY);
    size_t whole = 0;
    for (; whole + LANES <= n; whole += LANES) peaks = max_float(load(x + whole) * scale, peaks);
    *peak = largest_float(peaks);
    for (; whole < n; whole++) *peak = x[whole] * scale > *peak ? x[whole] * scale : *peak;

    const float shift = *peak == -INFINITY ? 0 : *peak;
    MAP_FLOATS(x, n, bounded_exp(AT(x) * scale - shift));
    return sum_of(x, n, false);
}

void FOR_ISA(fill_activations)(struct cpu_kernels *kernels) {
    kernels->unary[GGML_UNARY_OP_NEG] = map_negative;
    kernels->unary[GGML_UNARY_OP_RELU] = map_relu;
    kernels->unary[GGML_UNARY_OP_TANH] = map_hyperbolic_tangent;
    kernels->unary[GGML_UNARY_OP_SIGMOID] = map_sigmoid;
    kernels->unary[GGML_UNARY_OP_EXP] = map_exponential;
    kernels->unary[GGML_UNARY_OP_SILU] = map_silu;
    kernels->unary[GGML_UNARY_OP_GELU] = map_gelu;
    kernels->unary[GGML_UNARY_OP_GELU_QUICK] = map_gelu_quick;
    kernels->unary[GGML_UNARY_OP_GELU_ERF] = map_gelu_erf;
    kernels->unary[GGML_UNARY_OP_SOFTPLUS] = map_softplus;
    kernels->unary[GGML_UNARY_OP_ABS] = map_magnitude;
    kernels->unary[GGML_UNARY_OP_SGN] = map_sign;
    kernels->unary[GGML_UNARY_OP_STEP] = map_step;
    kernels->unary[GGML_UNARY_OP_HARDSIGMOID] = map_hard_sigmoid;
    kernels->unary[GGML_UNARY_OP_HARDSWISH] = map_hard_swish;
    kernels->unary[GGML_UNARY_OP_EXPM1] = map_exp_minus_one;
    kernels->unary[GGML_UNARY_OP_ELU] = map_elu;
    kernels->unary[GGML_UNARY_OP_TRUNC] = map_toward_zero;
    kernels->unary[GGML_UNARY_OP_FLOOR] = map_downward;
    kernels->unary[GGML_UNARY_OP_CEIL] = map_upward;
    kernels->unary[GGML_UNARY_OP_ROUND] = map_nearest;
    kernels->gated[GGML_GLU_OP_GEGLU_QUICK] = gated_gelu_quick;
    kernels->gated[GGML_GLU_OP_GEGLU_ERF] = gated_gelu_erf;
    kernels->gated[GGML_GLU_OP_REGLU] = gated_relu;
    kernels->gated[GGML_GLU_OP_GEGLU] = gated_gelu;
    kernels->gated[GGML_GLU_OP_SWIGLU] = gated_silu;
    kernels->exponentiate = exponentiate;
}
