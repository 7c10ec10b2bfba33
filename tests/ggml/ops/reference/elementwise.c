/* Ops on each value. */
#include "case.h"

static double sigmoid(double v) { return 1 / (1 + exp(-v)); }
static double gelu(double v) { return v / 2 * (1 + tanh(sqrt(2 / M_PI) * (v + 0.044715 * v * v * v))); }

#define A at(x[0], i)
#define B at(x[1], i)
#define UNARY(name, value) DEFINE_OP(name, ggml_##name(ctx, x[0]), value)
#define BINARY(name, value) DEFINE_OP(name, ggml_##name(ctx, x[0], x[1]), value)

BINARY(add, A + B)
BINARY(sub, A - B)
BINARY(mul, (A) * (B))
BINARY(div, A / B)
BINARY(add_inplace, A + B)
DEFINE_OP(scale_bias, ggml_scale_bias(ctx, x[0], p[0], p[1]), p[0] * A + p[1])

UNARY(neg, -A)
UNARY(relu, fmax(A, 0))
UNARY(tanh, tanh(A))
UNARY(sigmoid, sigmoid(A))
UNARY(exp, exp(A))
UNARY(silu, sigmoid(A) * A)
UNARY(silu_inplace, sigmoid(A) * A)
UNARY(gelu, gelu(A))
UNARY(gelu_quick, sigmoid(1.702 * A) * A)
UNARY(gelu_erf, erfc(-A / sqrt(2)) / 2 * A)
UNARY(softplus, fmax(A, 0) + log1p(exp(-fabs(A))))
DEFINE_OP(clamp, ggml_clamp(ctx, x[0], p[0], p[1]), fmin(fmax(A, p[0]), p[1]))

UNARY(abs, fabs(A))
UNARY(sgn, (A > 0) - (A < 0))
UNARY(step, A > 0)
UNARY(elu, A > 0 ? A : expm1(A))
UNARY(expm1, expm1(A))
UNARY(floor, floor(A))
UNARY(ceil, ceil(A))
UNARY(round, round(A))
UNARY(trunc, trunc(A))
UNARY(hardsigmoid, fmin(fmax(A / 6 + 0.5, 0), 1))
UNARY(hardswish, fmin(fmax(A / 6 + 0.5, 0), 1) * A)
UNARY(sqr, pow(A, 2))
UNARY(sqrt, sqrt(A))
UNARY(log, log(A))
UNARY(sin, sin(A))
UNARY(cos, cos(A))
DEFINE_OP(leaky_relu, ggml_leaky_relu(ctx, x[0], p[0], false), A > 0 ? A : p[0] * A)
DEFINE_OP(xielu, ggml_xielu(ctx, x[0], p[0], p[1], p[2], p[3]),
          p[2] * A + (A > 0 ? log1p(exp(p[1])) * A * A : (p[2] + log1p(exp(p[0]))) * (expm1(fmin(A, p[3])) - A)))
DEFINE_OP(fill, ggml_fill(ctx, x[0], p[0]), p[0])
DEFINE_OP(add_cast, ggml_add_cast(ctx, x[0], x[1], p[0]), A + B)
DEFINE_OP(add_id, ggml_add_id(ctx, x[0], x[1], x[2]), A + get(x[1], i[0], get(x[2], i[1], i[2], 0, 0), 0, 0))
DEFINE_OP(swiglu_oai, ggml_swiglu_oai(ctx, x[0], x[1], p[0], p[1]),
          fmin(A, p[1]) * sigmoid(p[0] * fmin(A, p[1])) * (fmin(fmax(B, -p[1]), p[1]) + 1))
BINARY(geglu_quick_split, sigmoid(1.702 * A) * A * B)

#define SECOND_HALF in_row(x[0], i, i[0] + x[0]->ne[0] / 2)

UNARY(swiglu, sigmoid(A) * A * SECOND_HALF)
UNARY(geglu_swapped, gelu(SECOND_HALF) * A)
BINARY(geglu_erf_split, erfc(-A / sqrt(2)) / 2 * A * B)
BINARY(reglu_split, fmax(A, 0) * B)

/* clang-format off */
#define WIDE {F32(67, 3, 2), .low = -6, .high = 6}
#define EXTREMES {F32(8), VALUES(-1e30, -200, -90, -1e-20, 1e-20, 90, 200, 1e30)}

#define HALVES {F32(10), VALUES(-2.5, -1, -0.5, 0, 0.49999997, 0.5, 1.5, 8388607.5, 8388609, -1e30)}
#define POSITIVE {F32(19, 3), WITH_GAPS, .low = 0.1, .high = 50}
const struct op_case elementwise_cases[] = {
    {OP(add), {{F32(35, 4, 2, 3)}, {F32(35, 4, 2, 3)}}},
    {OP(add), {{F32(6, 4, 2, 3), TRANSPOSED}, {F32(2, 1, 2), WITH_GAPS}}},
    {OP(add), {{F32(300, 130)}, {F32(1, 130)}}},
    {OP(add_inplace), {{F32(5, 4), TRANSPOSED}, {F32(5)}}, NO_GRADIENT},
    {OP(sub), {{F32(17, 3), WITH_GAPS}, {F32(17, 3), TRANSPOSED}}},
    {OP(sub), {{F32(17, 3)}, {F32(1)}}},
    {OP(mul), {{F32(17, 3, 4)}, {F32(17, 1, 2)}}},
    {OP(div), {{F32(17, 3)}, {F32(1, 3), .low = 1, .high = 3}}},
    {OP(scale_bias), {{F32(19, 3), WITH_GAPS}}, .p = {-1.5, 0.25}},

    {OP(neg), {WIDE}}, {OP(relu), {WIDE}}, {OP(tanh), {WIDE}}, {OP(sigmoid), {WIDE}}, {OP(exp), {WIDE}},
    {OP(silu), {WIDE}}, {OP(gelu), {WIDE}}, {OP(gelu_quick), {WIDE}},
    {OP(tanh), {{F32(50), .low = -1e-3, .high = 1e-3}}},
    {OP(tanh), {EXTREMES}, NO_GRADIENT}, {OP(sigmoid), {EXTREMES}, NO_GRADIENT},
    {OP(silu), {EXTREMES}, NO_GRADIENT}, {OP(gelu), {EXTREMES}, NO_GRADIENT},
    {OP(gelu_erf), {WIDE}}, {OP(gelu_erf), {EXTREMES}, NO_GRADIENT},
    {OP(softplus), {WIDE}}, {OP(softplus), {EXTREMES}, NO_GRADIENT},
    {OP(clamp), {WIDE}, .p = {-1, 2.5}, NO_GRADIENT},
    {OP(silu_inplace), {{F32(9, 3), WITH_GAPS}}, NO_GRADIENT},

    {OP(abs), {WIDE}}, {OP(sgn), {HALVES}, NO_GRADIENT}, {OP(step), {HALVES}, NO_GRADIENT}, {OP(step), {WIDE}},
    {OP(elu), {WIDE}}, {OP(expm1), {WIDE}}, {OP(expm1), {{F32(50), .low = -0.4, .high = 0.4}}},
    {OP(floor), {WIDE}}, {OP(ceil), {WIDE}}, {OP(round), {WIDE}}, {OP(trunc), {WIDE}},
    {OP(floor), {HALVES}, UNROUNDED}, {OP(ceil), {HALVES}, UNROUNDED},
    {OP(round), {HALVES}, UNROUNDED}, {OP(trunc), {HALVES}, UNROUNDED},
    {OP(hardsigmoid), {WIDE}}, {OP(hardswish), {WIDE}}, {OP(sqr), {WIDE}}, {OP(sin), {WIDE}}, {OP(cos), {WIDE}},
    {OP(sqrt), {POSITIVE}}, {OP(log), {POSITIVE}},
    {OP(log), {{F32(5), VALUES(0, -1, 1, 1e-40, INFINITY)}}, NO_GRADIENT},
    {OP(xielu), {{F32(19, 3)}}, .p = {0.8, -0.3, 0.5, -1e-6}},
    {OP(leaky_relu), {WIDE}, .p = {0.1}}, {OP(fill), {WIDE}, .p = {2.5}, NO_GRADIENT},
    {OP(relu), {{F16(19, 3)}}}, {OP(tanh), {{F32(19, 3), TRANSPOSED}}},
    {OP(add), {{F16(19, 3)}, {F32(19)}}}, {OP(mul), {{F32(19, 3)}, {F16(19)}}},
    {OP(add_cast), {{F16(32, 3)}, {F32(32)}}, .p = {GGML_TYPE_F32}},
    {OP(add_id), {{F32(9, 2, 3)}, {F32(9, 4)}, {I32(2, 3), WITH_GAPS, .high = 4}}},

    {OP(swiglu_oai), {WIDE, WIDE}, .p = {1.702, 4}, NO_GRADIENT},
    {OP(geglu_quick_split), {{F32(19, 3)}, {F32(19, 3)}}},
    {OP(swiglu), {{F32(38, 3, 2)}}, {19, 3, 2}},
    {OP(geglu_swapped), {{F32(38, 3), WITH_GAPS}}, {19, 3}},
    {OP(geglu_erf_split), {{F32(19, 3)}, {F32(19, 3)}}},
    {OP(reglu_split), {{F32(19, 3)}, {F32(19, 3), WITH_GAPS}}},
    {0},
};
