/* The steps of the optimizers, and the backward ops that have their own kernels. */
#include "case.h"

static double adamw(arrays x, const int64_t *i) {
    const double *s = x[4]->values, g = at(x[1], i);
    const double mean = s[1] * at(x[2], i) + (1 - s[1]) * g, square = s[2] * at(x[3], i) + (1 - s[2]) * g * g;
    return at(x[0], i) - s[0] * (mean * s[5] / (sqrt(square * s[6]) + s[3]) + s[4] * at(x[0], i));
}

static double summed_copies(const struct array *x, const int64_t *ne, const int64_t *i) {
    double sum = 0;
    for (int64_t n = 0; n < count_of(x->ne); n++) {
        const struct index from = index_in(x->ne, n);
        if (SUM(dim, GGML_MAX_DIMS, from.i[dim] % ne[dim] != i[dim]) == 0) sum += x->values[n];
    }
    return sum;
}

/* Windows of 2 by 2 that do not overlap. */
static bool is_peak(const struct array *x, const int64_t *i) {
    return SUM(k, 4, get(x, i[0] / 2 * 2 + k % 2, i[1] / 2 * 2 + k / 2, i[2], i[3]) > at(x, i)) == 0;
}

static struct ggml_tensor *turn_and_back(struct ggml_context *ctx, struct ggml_tensor *a,
                                         struct ggml_tensor *positions) {
    struct ggml_tensor *turned = ggml_rope_ext(ctx, a, positions, NULL, 8, GGML_ROPE_TYPE_NEOX, 0, 100, 1, 0, 1, 0, 0);
    return ggml_rope_ext_back(ctx, turned, positions, NULL, 8, GGML_ROPE_TYPE_NEOX, 0, 100, 1, 0, 1, 0, 0);
}

DEFINE_OP(adamw, ggml_opt_step_adamw(ctx, x[0], x[1], x[2], x[3], x[4]), adamw(x, i))
DEFINE_OP(sgd, ggml_opt_step_sgd(ctx, x[0], x[1], x[2]),
          at(x[0], i) - x[2]->values[0] * (at(x[1], i) + x[2]->values[1] * at(x[0], i)))
DEFINE_OP(repeat_back, ggml_repeat_back(ctx, x[0], x[1]), summed_copies(x[0], x[1]->ne, i))
DEFINE_OP(get_rows_back, ggml_get_rows_back(ctx, x[0], x[1], x[2]),
          SUM(k, x[1]->ne[0], x[1]->values[k] == i[1] ? get(x[0], i[0], k, 0, 0) : 0))
DEFINE_OP(pool_back, ggml_pool_2d_back(ctx, x[0], x[1], GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0),
          is_peak(x[1], i) ? get(x[0], i[0] / 2, i[1] / 2, i[2], i[3]) : 0)
DEFINE_OP(im2col_back, ggml_im2col_back(ctx, x[0], x[1], (int64_t[]){6, 2, 1, 1}, 1, 1, 0, 0, 1, 1, false),
          SUM(k, 3, get(x[0], i[1] * 3 + k, i[0] - k, 0, 0)))
DEFINE_OP(rope_back, turn_and_back(ctx, x[0], x[1]), at(x[0], i))
DEFINE_OP(silu_back, ggml_silu_back(ctx, x[0], x[1]),
          at(x[0], i) * (1 + exp(-at(x[1], i)) * (1 + at(x[1], i))) / pow(1 + exp(-at(x[1], i)), 2))
DEFINE_OP(out_prod, ggml_out_prod(ctx, x[0], x[1]),
          SUM(k, x[0]->ne[1], get(x[0], i[0], k, i[2] / 2, 0) * get(x[1], i[1], k, i[2], 0)))

/* clang-format off */
const struct op_case training_cases[] = {
    {OP(adamw), {{F32(9, 2)}, {F32(9, 2)}, {F32(9, 2)}, {F32(9, 2), .high = 2},
                 {F32(7), VALUES(0.1, 0.9, 0.99, 0.01, 0.2, 1.5, 3)}}, NO_GRADIENT},
    {OP(sgd), {{F32(9, 2)}, {F32(9, 2)}, {F32(2), VALUES(0.1, 0.2)}}, NO_GRADIENT},
    {OP(repeat_back), {{F32(6, 4, 3, 2)}, {F32(2, 2, 1, 2), .constant = true}}, {2, 2, 1, 2}},
    {OP(get_rows_back), {{F32(5, 6)}, {I32(6), .high = 4}, {F32(5, 4)}}, {5, 4}, NO_GRADIENT},
    {OP(pool_back), {{F32(3, 2, 2)}, {F32(6, 4, 2)}}, {6, 4, 2}, NO_GRADIENT},
    {OP(im2col_back), {{F32(6, 4)}, {F32(3, 2), .constant = true}}, {6, 2}},
    {OP(rope_back), {{F32(10, 2, 3)}, {I32(3), .high = 50}}},
    {OP(silu_back), {{F32(19)}, {F32(19)}}},
    {OP(out_prod), {{F32(5, 4, 2)}, {F32(3, 4, 4), TRANSPOSED}}, {5, 3, 4}},
    {0},
};
