/* Ops that move values and compute nothing. */
#include "case.h"

/* The value at the same place in row order, for a result of the shape `p`. */
static double in_order(const struct array *x, const double *p, const int64_t *i) {
    return x->values[((i[3] * (int64_t)p[2] + i[2]) * (int64_t)p[1] + i[1]) * (int64_t)p[0] + i[0]];
}

DEFINE_OP(dup, ggml_dup(ctx, x[0]), at(x[0], i))
DEFINE_OP(cast, ggml_cast(ctx, x[0], p[0]), p[0] == GGML_TYPE_I32 ? trunc(at(x[0], i)) : at(x[0], i))
DEFINE_OP(cpy, ggml_cpy(ctx, x[0], x[1]), in_order(x[0], p, i))
DEFINE_OP(cont, ggml_cont_4d(ctx, x[0], p[0], p[1], p[2], p[3]), in_order(x[0], p, i))
DEFINE_OP(reshape, ggml_reshape_4d(ctx, x[0], p[0], p[1], p[2], p[3]), in_order(x[0], p, i))
DEFINE_OP(view, ggml_view_2d(ctx, x[0], 3, 2, 2 * x[0]->nb[1], x[0]->nb[1] + x[0]->nb[0]),
          get(x[0], i[0] + 1, 2 * i[1] + 1, 0, 0))
DEFINE_OP(permute, ggml_cont(ctx, ggml_permute(ctx, x[0], 2, 0, 3, 1)), get(x[0], i[2], i[0], i[3], i[1]))
DEFINE_OP(transpose, ggml_transpose(ctx, x[0]), get(x[0], i[1], i[0], i[2], i[3]))

static double joined(arrays x, int dim, const int64_t *i) {
    int64_t rest[] = {i[0], i[1], i[2], i[3]};
    rest[dim] -= x[0]->ne[dim];
    return rest[dim] < 0 ? at(x[0], i) : at(x[1], rest);
}

DEFINE_OP(concat, ggml_concat(ctx, x[0], x[1], (int)p[0]), joined(x, (int)p[0], i))

/* clang-format off */
const struct op_case layout_cases[] = {
    {OP(dup), {{F32(5, 4, 3, 2), TRANSPOSED}}},
    {OP(dup), {{F16(150, 130), WITH_GAPS}}},
    {OP(dup), {{OF(GGML_TYPE_Q4_K, 256, 2), WITH_GAPS}}},
    {OP(cast), {{F32(37, 3), TRANSPOSED}}, .p = {GGML_TYPE_F16}, NO_GRADIENT},
    {OP(cast), {{F16(37, 3)}}, .p = {GGML_TYPE_BF16}},
    {OP(cast), {{F32(37), .low = -99, .high = 99}}, .p = {GGML_TYPE_I32}},
    {OP(cast), {{I32(37), .low = -99, .high = 99}}, .p = {GGML_TYPE_F32}},
    {OP(cast), {{F32(64, 3), .filling = LOSSLESS}}, .p = {GGML_TYPE_Q8_0}},
    {OP(cast), {{OF(GGML_TYPE_Q6_K, 256, 3)}}, .p = {GGML_TYPE_F32}},
    {OP(cpy), {{F32(6, 4), WITH_GAPS}, {F32(3, 8), TRANSPOSED, .constant = true}}, {3, 8}, {3, 8, 1}},
    {OP(cont), {{F32(6, 4, 5), TRANSPOSED}}, {2, 3, 10, 2}, {2, 3, 10, 2}},
    {OP(reshape), {{F32(6, 4, 5)}}, {2, 3, 10, 2}, {2, 3, 10, 2}},
    {OP(view), {{F32(5, 4)}}, {3, 2}},
    {OP(permute), {{F32(2, 3, 4, 5)}}, {3, 5, 2, 4}},
    {OP(transpose), {{F32(2, 3, 4)}}, {3, 2, 4}},
    {OP(concat), {{F32(5, 3, 2), WITH_GAPS}, {F32(7, 3, 2)}}, {12, 3, 2}},
    {OP(concat), {{F32(5, 3, 2)}, {F32(5, 3, 4), WITH_GAPS}}, {5, 3, 6}, .p = {2}},
    {OP(concat), {{F16(5, 3, 2), TRANSPOSED}, {F16(7, 3, 2), WITH_GAPS}}, {12, 3, 2}, UNROUNDED},
    {OP(concat), {{I32(5, 3), .high = 1e9}, {I32(5, 1), .high = 1e9}}, {5, 4}, .p = {1}, UNROUNDED},
    {OP(concat), {{OF(GGML_TYPE_Q8_0, 32, 3, 2)}, {OF(GGML_TYPE_Q8_0, 32, 1, 2)}}, {32, 4, 2}, .p = {1}, UNROUNDED},
    {0},
};
