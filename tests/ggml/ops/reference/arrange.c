/* Ops that repeat, pad, place and generate values, and custom ops. */
#include "case.h"

#include <stdlib.h>

static int64_t wrap(int64_t i, int64_t n) { return (i + 100 * n) % n; }

static double rolled(const struct array *x, const double *shift, const int64_t *i) {
    int64_t from[GGML_MAX_DIMS];
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) from[dim] = wrap(i[dim] - (int64_t)shift[dim], x->ne[dim]);
    return at(x, from);
}

static double reflected(const struct array *x, int64_t before, const int64_t *i) {
    const int64_t last = x->ne[0] - 1;
    return in_row(x, i, last - llabs(last - llabs(i[0] - before)));
}

DEFINE_OP(repeat, ggml_repeat_4d(ctx, x[0], p[0], p[1], p[2], p[3]), at(x[0], i))
DEFINE_OP(roll, ggml_roll(ctx, x[0], p[0], p[1], p[2], p[3]), rolled(x[0], p, i))
DEFINE_OP(pad, ggml_pad_ext(ctx, x[0], p[0], 1, p[1], 2, p[2], 0, p[3], 1),
          get(x[0], i[0] - p[0], i[1] - p[1], i[2] - p[2], i[3] - p[3]))
DEFINE_OP(pad_circular, ggml_pad_ext_circular(ctx, x[0], p[0], 1, p[1], 2, p[2], 0, p[3], 1), rolled(x[0], p, i))
DEFINE_OP(pad_reflect, ggml_pad_reflect_1d(ctx, x[0], p[0], p[1]), reflected(x[0], p[0], i))

/* The region starts at column 2 of row 1, and skips every other row. */
static bool in_region(const struct array *b, const int64_t *i) {
    return i[0] >= 2 && i[0] < 2 + b->ne[0] && i[1] % 2 && i[1] / 2 < b->ne[1];
}

#define REGION 2 * x[0]->nb[1], x[0]->nb[2], x[0]->nb[3], x[0]->nb[1] + 2 * sizeof(float)
#define PLACED get(x[1], i[0] - 2, i[1] / 2, i[2], i[3])

DEFINE_OP(set, ggml_set(ctx, x[0], x[1], REGION), in_region(x[1], i) ? PLACED : at(x[0], i))
DEFINE_OP(acc, ggml_acc(ctx, x[0], x[1], REGION), at(x[0], i) + (in_region(x[1], i) ? PLACED : 0))

static double row_set(arrays x, const int64_t *i) {
    for (int64_t k = 0; k < x[2]->ne[0]; k++) {
        if (at(x[2], (int64_t[]){k, i[2], i[3], 0}) == (double)i[1]) return get(x[1], i[0], k, i[2], i[3]);
    }
    return at(x[0], i);
}

DEFINE_OP(set_rows, ggml_set_rows(ctx, x[0], x[1], x[2]), row_set(x, i))
DEFINE_OP(diag, ggml_diag(ctx, x[0]), i[0] == i[1] ? at(x[0], i) : 0)
DEFINE_OP(mask_inf, ggml_diag_mask_inf(ctx, x[0], p[0]), i[0] > p[0] + i[1] ? -INFINITY : at(x[0], i))
DEFINE_OP(mask_zero, ggml_diag_mask_zero(ctx, x[0], p[0]), i[0] > p[0] + i[1] ? 0 : at(x[0], i))
DEFINE_OP(upper, ggml_tri(ctx, x[0], GGML_TRI_TYPE_UPPER), i[0] > i[1] ? at(x[0], i) : 0)
DEFINE_OP(lower_diag, ggml_tri(ctx, x[0], GGML_TRI_TYPE_LOWER_DIAG), i[0] <= i[1] ? at(x[0], i) : 0)
DEFINE_OP(arange, ggml_arange(ctx, p[0], p[1], p[2]), p[0] + p[2] * i[0])

static double timestep(const struct array *times, int64_t half, double period, const int64_t *i) {
    const double angle = times->values[i[1]] * pow(period, -(double)(i[0] % half) / (double)half);
    return i[0] < half ? cos(angle) : i[0] < 2 * half ? sin(angle) : 0;
}

DEFINE_OP(timestep, ggml_timestep_embedding(ctx, x[0], p[0], p[1]), timestep(x[0], (int64_t)p[0] / 2, p[1], i))

/* Adds up the operands, each task every nth value. */
static void add_operands(struct ggml_tensor *dst, int ith, int nth, void *scale) {
    for (int64_t k = ith; k < ggml_nelements(dst); k += nth) {
        float sum = 0;
        for (int i = 0; dst->src[i]; i++) sum += (float)(i + 1) * ((const float *)dst->src[i]->data)[k];
        ((float *)dst->data)[k] = sum * (float)*(const double *)scale;
    }
}

static void add_one(struct ggml_tensor *dst, const struct ggml_tensor *a, int ith, int nth, void *scale) {
    if (a == dst->src[0]) add_operands(dst, ith, nth, scale);
}

static void add_two(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b, int ith, int nth,
                    void *scale) {
    if (b == dst->src[1]) add_one(dst, a, ith, nth, scale);
}

static void add_three(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                      const struct ggml_tensor *c, int ith, int nth, void *scale) {
    if (c == dst->src[2]) add_two(dst, a, b, ith, nth, scale);
}

#define ADDED(n) p[0] * SUM(k, n, (k + 1) * at(x[k], i))

DEFINE_OP(custom1, ggml_map_custom1(ctx, x[0], add_one, GGML_N_TASKS_MAX, (void *)p), ADDED(1))
DEFINE_OP(custom2, ggml_map_custom2_inplace(ctx, x[0], x[1], add_two, 2, (void *)p), ADDED(2))
DEFINE_OP(custom3, ggml_map_custom3(ctx, x[0], x[1], x[2], add_three, 1, (void *)p), ADDED(3))
DEFINE_OP(custom, ggml_custom_4d(ctx, GGML_TYPE_F32, 7, 1, 1, 1, x, 4, add_operands, 8, (void *)p), ADDED(4))

/* clang-format off */
const struct op_case arrange_cases[] = {
    {OP(repeat), {{F32(3, 2, 1, 2), WITH_GAPS}}, {15, 4, 3, 2}, {15, 4, 3, 2}},
    {OP(repeat), {{F16(1, 2)}}, {7, 2}, {7, 2, 1, 1}},
    {OP(roll), {{F32(5, 4, 3, 2)}}, .p = {2, -1, 1, 1}},
    {OP(pad), {{F32(5, 4, 3, 2), TRANSPOSED}}, {8, 7, 3, 4}, {2, 1, 0, 1}},
    {OP(pad_circular), {{F32(5, 4, 3, 2)}}, {8, 7, 3, 4}, {2, 1, 0, 1}, NO_GRADIENT},
    {OP(pad_reflect), {{F32(5, 2), WITH_GAPS}}, {11, 2}, {4, 2}, NO_GRADIENT},
    {OP(set), {{F32(7, 6, 2)}, {F32(3, 2, 2), WITH_GAPS}}},
    {OP(acc), {{F32(7, 6, 2)}, {F32(3, 2, 2)}}},
    {OP(set_rows), {{F32(5, 6, 2)}, {F32(5, 3, 2)}, {I32(3), VALUES(4, 0, 2)}}, NO_GRADIENT},
    {OP(set_rows), {{F16(5, 6, 2), WITH_GAPS}, {F32(5, 2, 2)}, {OF(GGML_TYPE_I64, 2, 2), VALUES(5, 0, 1, 3)}},
     NO_GRADIENT},
    {OP(diag), {{F32(4, 1, 2)}}, {4, 4, 2}, NO_GRADIENT},
    {OP(mask_inf), {{F32(6, 4, 2)}}, .p = {1}},
    {OP(mask_zero), {{F32(6, 4, 2)}}, .p = {2}},
    {OP(upper), {{F32(4, 4, 2)}}},
    {OP(lower_diag), {{F32(4, 4, 2)}}},
    {OP(arange), {{F32(1)}}, {5}, {-1, 2.25, 0.75}, NO_GRADIENT},
    {OP(timestep), {{F32(3), .high = 9}}, {9, 3}, {9, 10000}, NO_GRADIENT},
    {OP(custom1), {{F32(7)}}, .p = {2}, NO_GRADIENT},
    {OP(custom2), {{F32(7)}, {F32(7)}}, .p = {2}, NO_GRADIENT},
    {OP(custom3), {{F32(7)}, {F32(7)}, {F32(7)}}, .p = {2}, NO_GRADIENT},
    {OP(custom), {{F32(7)}, {F32(7)}, {F32(7)}, {F32(7)}}, .p = {2}, NO_GRADIENT},
    {0},
};
