/* Takes values through the steps of a result, and stores them. */
#pragma once

#include "cuda/kernels/kernel.cuh"

INLINED float sigmoid(float x) { return 1 / (1 + expf(-x)); }
INLINED float hard_sigmoid(float x) { return fminf(fmaxf(x / 6 + 0.5f, 0), 1); }

CALLED float unary(int function, float x) {
    switch (function) {
    case GGML_UNARY_OP_ABS: return fabsf(x);
    case GGML_UNARY_OP_SGN: return (float)((x > 0) - (x < 0));
    case GGML_UNARY_OP_NEG: return -x;
    case GGML_UNARY_OP_STEP: return x > 0 ? 1 : 0;
    case GGML_UNARY_OP_TANH: return tanhf(x);
    case GGML_UNARY_OP_ELU: return x > 0 ? x : expm1f(x);
    case GGML_UNARY_OP_RELU: return fmaxf(x, 0);
    case GGML_UNARY_OP_SIGMOID: return sigmoid(x);
    case GGML_UNARY_OP_GELU: return x * sigmoid(1.59576912f * x * (1 + 0.044715f * x * x));
    case GGML_UNARY_OP_GELU_QUICK: return x * sigmoid(1.702f * x);
    case GGML_UNARY_OP_GELU_ERF: return x / 2 * erfcf(-0.70710678f * x);
    case GGML_UNARY_OP_SILU: return x * sigmoid(x);
    case GGML_UNARY_OP_HARDSWISH: return x * hard_sigmoid(x);
    case GGML_UNARY_OP_HARDSIGMOID: return hard_sigmoid(x);
    case GGML_UNARY_OP_EXP: return expf(x);
    case GGML_UNARY_OP_EXPM1: return expm1f(x);
    case GGML_UNARY_OP_SOFTPLUS: return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
    case GGML_UNARY_OP_FLOOR: return floorf(x);
    case GGML_UNARY_OP_CEIL: return ceilf(x);
    case GGML_UNARY_OP_ROUND: return roundf(x);
    default: return truncf(x);
    }
}

CALLED float apply_step(const gpu_step &step, uint32_t column, uint32_t row, float x, float y) {
    const float diagonal = (float)(int)(column - row);
    switch (step.function) {
    case GPU_SUBTRACT: return x - y;
    case GPU_DIVIDE: return x / y;
    case GPU_GATED: return x * unary(step.gate, y);
    case GPU_AFFINE: return x * step.a + step.b;
    case GPU_CLAMP: return x < step.a ? step.a : x > step.b ? step.b : x;
    case GPU_LEAKY_RELU: return x > 0 ? x : x * step.a;
    case GPU_SQUARE: return x * x;
    case GPU_ROOT: return sqrtf(x);
    case GPU_LOG: return logf(x);
    case GPU_SINE: return sinf(x);
    case GPU_COSINE: return cosf(x);
    case GPU_RAMP: return (float)column * step.a + step.b;
    case GPU_BAND: return diagonal >= step.a && diagonal <= step.b ? x : step.c;
    default: return unary(step.function, x);
    }
}

/* N is 1, or 4 where the host found the views to be aligned F32. */
template <uint32_t N> INLINED Floats<N> floats_at(const gpu_view &view, Index i) {
    if constexpr (N == 1) {
        return {{float_at(view, i)}};
    } else {
        if (view.nb[0] != 0) return *pointer<Floats<N>>(address_of(view, i));
        const float x = f32_at(view, i);
        return {{x, x, x, x}};
    }
}

template <uint32_t N> INLINED void finish_values(const gpu_result &result, Index i, Floats<N> x) {
    ROLLED for (uint32_t s = 0; s < result.n_steps; s++) {
        const gpu_step &step = result.steps[s];
        const int function = step.function;
        const Floats<N> y = function >= GPU_ADD && function <= GPU_GATED ? floats_at<N>(step.operand, i) : x;
        UNROLLED for (uint32_t n = 0; n < N; n++) {
            x.at[n] = function == GPU_ADD        ? x.at[n] + y.at[n]
                      : function == GPU_MULTIPLY ? x.at[n] * y.at[n]
                                                 : apply_step(step, i.x + n, i.y, x.at[n], y.at[n]);
        }
    }
    if constexpr (N == 1) {
        store_float(address_of(result.to, i), result.to.type, x.at[0]);
    } else {
        *pointer<Floats<N>>(address_of(result.to, i)) = x;
    }
}

CALLED void finish(const gpu_result &result, Index i, float x) { finish_values<1>(result, i, {{x}}); }

/* ALiBi. The heads past a power of two take the slopes between the others'. */
INLINED float alibi_slope(uint32_t head, uint32_t n_heads, float max_bias) {
    const uint32_t power = 1u << (31 - __clz(n_heads));
    return exp2f(-max_bias * (head < power ? (float)(head + 1) : (float)(head - power) + 0.5f) / (float)power);
}
