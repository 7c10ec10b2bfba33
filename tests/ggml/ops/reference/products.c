/* Ops that read weights. */
#include "case.h"

static double dot(const struct array *a, const int64_t *a_row, const struct array *b, const int64_t *b_row) {
    const double *left = a->values + ((a_row[2] * a->ne[2] + a_row[1]) * a->ne[1] + a_row[0]) * a->ne[0];
    const double *right = b->values + ((b_row[2] * b->ne[2] + b_row[1]) * b->ne[1] + b_row[0]) * b->ne[0];
    double sum = 0;
    for (int64_t k = 0; k < a->ne[0]; k++) sum += left[k] * right[k];
    return sum;
}

static double product(const struct array *a, const struct array *b, const int64_t *i) {
    return dot(a, (int64_t[]){i[0], i[2] * a->ne[2] / b->ne[2], i[3] * a->ne[3] / b->ne[3]}, b, i + 1);
}

static double expert_product(arrays x, const int64_t *i) {
    const int64_t expert = (int64_t)get(x[2], i[1], i[2], 0, 0);
    return dot(x[0], (int64_t[]){i[0], expert, 0}, x[1], (int64_t[]){i[1] % x[1]->ne[1], i[2], 0});
}

static double silu(double x) { return x / (1 + exp(-x)); }

DEFINE_OP(mul_mat, ggml_mul_mat(ctx, x[0], x[1]), product(x[0], x[1], i))
DEFINE_OP(mul_mat_id, ggml_mul_mat_id(ctx, x[0], x[1], x[2]), expert_product(x, i))
DEFINE_OP(get_rows, ggml_get_rows(ctx, x[0], x[1]), get(x[0], i[0], get(x[1], i[1], i[2], i[3], 0), i[2], i[3]))

/* Backends fuse these. */
DEFINE_OP(mul_mat_and_add, ggml_add(ctx, ggml_mul_mat(ctx, x[0], x[1]), x[2]), product(x[0], x[1], i) + at(x[2], i))
DEFINE_OP(mul_mat_and_gate, ggml_swiglu_split(ctx, ggml_mul_mat(ctx, x[0], x[1]), ggml_mul_mat(ctx, x[2], x[1])),
          silu(product(x[0], x[1], i)) * product(x[2], x[1], i))
DEFINE_OP(two_mul_mats, ggml_sub(ctx, ggml_mul_mat(ctx, x[0], x[1]), ggml_mul_mat(ctx, x[2], x[1])),
          product(x[0], x[1], i) - product(x[2], x[1], i))

#define EXACT .filling = LOSSLESS

/* clang-format off */
const struct op_case product_cases[] = {
    {OP(mul_mat), {{OF(ANY_WEIGHTS, 512, 67)}, {F32(512, 1), EXACT}}, {67, 1}},
    {OP(mul_mat), {{OF(ANY_WEIGHTS, 256, 17)}, {F32(256, 3), EXACT}}, {17, 3}},
    {OP(mul_mat), {{OF(ANY_WEIGHTS, 512, 20)}, {F32(512, 13), EXACT}}, {20, 13}},
    {OP(mul_mat), {{OF(GGML_TYPE_Q4_0, 288, 130)}, {F32(288, 5), EXACT}}, {130, 5}},
    {OP(mul_mat), {{OF(GGML_TYPE_Q8_0, 96, 5), WITH_GAPS}, {F32(96, 520), WITH_GAPS, EXACT}}, {5, 520}},
    /* Rounding to bytes moves an input by up to 1/254 of its block's largest. */
    {OP(mul_mat), {{OF(GGML_TYPE_Q4_K, 512, 9)}, {F32(512, 4)}}, {9, 4}, .tolerance = 0.02},
    {OP(mul_mat), {{OF(GGML_TYPE_Q5_1, 64, 9)}, {F32(64, 4)}}, {9, 4}, .tolerance = 0.02},
    {OP(mul_mat), {{F32(7, 5, 2, 3)}, {F32(7, 4, 4, 6)}}, {5, 4, 4, 6}},
    {OP(mul_mat), {{F32(7, 5)}, {F32(7, 4, 3)}}, {5, 4, 3}},
    {OP(mul_mat), {{F32(1, 3)}, {F32(1, 2)}}, {3, 2}},
    {OP(mul_mat), {{F16(259, 65, 2), WITH_GAPS}, {F32(259, 7, 2), WITH_GAPS}}, {65, 7, 2}},
    {OP(mul_mat), {{F16(259, 65)}, {F32(259, 67)}}, {65, 67}},
    {OP(mul_mat), {{OF(GGML_TYPE_BF16, 33, 5)}, {F32(33, 3), EXACT}}, {5, 3}},
    {OP(mul_mat_and_add), {{F32(20, 70)}, {F32(20, 3)}, {F32(70)}}, {70, 3}},
    {OP(mul_mat_and_add), {{F32(20, 70)}, {F32(20, 3)}, {F32(70, 3)}}, {70, 3}},
    {OP(mul_mat_and_gate), {{F32(32, 70)}, {F32(32, 3), EXACT}, {OF(GGML_TYPE_Q8_0, 32, 70)}}, {70, 3}},
    {OP(two_mul_mats), {{OF(GGML_TYPE_Q4_K, 256, 9)}, {F32(256, 2), EXACT}, {OF(GGML_TYPE_Q6_K, 256, 9)}}, {9, 2}},
    {OP(mul_mat_id), {{OF(ANY_WEIGHTS, 256, 9, 3)}, {F32(256, 1, 4), EXACT}, {I32(2, 4), .high = 3}}, {9, 2, 4},
     NO_GRADIENT},
    {OP(mul_mat_id), {{F32(9, 70, 5)}, {F32(9, 3, 6)}, {I32(3, 6), WITH_GAPS, .high = 5}}, {70, 3, 6},
     NO_GRADIENT},
    {OP(get_rows), {{OF(ANY_WEIGHTS, 512, 66)}, {I32(5), VALUES(0, 65, 64, 17, 0)}}, {512, 5}},
    {OP(get_rows), {{F32(5, 4)}, {I32(9), .high = 4}}, {5, 9}},
    {OP(get_rows), {{F32(5, 4, 2, 3), WITH_GAPS}, {I32(6, 2, 3), .high = 4}}, {5, 6, 2, 3}},
    {OP(get_rows), {{I32(3, 4), .high = 1e9}, {I32(2), .high = 4}}, {3, 2}},
    {0},
};
