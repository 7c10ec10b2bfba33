/* Ops that look at whole rows. */
#include "case.h"

/* The sum of (value - centre) ^ power along a row. */
static double moment(const struct array *x, const int64_t *i, double centre, int power) {
    double sum = 0;
    for (int64_t k = 0; k < x->ne[0]; k++) sum += pow(in_row(x, i, k) - centre, power);
    return sum;
}

static double mean(const struct array *x, const int64_t *i) { return moment(x, i, 0, 1) / (double)x->ne[0]; }

static double normalized(const struct array *x, const int64_t *i, double centre, double eps) {
    return (at(x, i) - centre) / sqrt(moment(x, i, centre, 2) / (double)x->ne[0] + eps);
}

static double soft_max(const struct array *x, const int64_t *i) {
    double sum = 0;
    for (int64_t k = 0; k < x->ne[0]; k++) sum += exp(in_row(x, i, k) - at(x, i));
    return at(x, i) == -INFINITY ? 0 : 1 / sum;
}

/* The column that has `rank` others before it. */
static double column_of_rank(const struct array *x, const int64_t *i, int64_t rank, double direction) {
    for (int64_t column = 0;; column++) {
        int64_t n_before = 0;
        for (int64_t k = 0; k < x->ne[0]; k++) {
            const double lead = direction * (in_row(x, i, column) - in_row(x, i, k));
            n_before += lead > 0 || (lead == 0 && k < column);
        }
        if (n_before == rank) return (double)column;
    }
}

DEFINE_OP(norm, ggml_norm(ctx, x[0], p[0]), normalized(x[0], i, mean(x[0], i), p[0]))
DEFINE_OP(rms_norm, ggml_rms_norm(ctx, x[0], p[0]), normalized(x[0], i, 0, p[0]))
DEFINE_OP(weighted_rms_norm, ggml_mul(ctx, ggml_rms_norm(ctx, x[0], p[0]), x[1]),
          normalized(x[0], i, 0, p[0]) * at(x[1], i))
DEFINE_OP(layer_norm, ggml_add(ctx, ggml_mul(ctx, ggml_norm(ctx, x[0], p[0]), x[1]), x[2]),
          normalized(x[0], i, mean(x[0], i), p[0]) * at(x[1], i) + at(x[2], i))
DEFINE_OP(soft_max, ggml_soft_max(ctx, x[0]), soft_max(x[0], i))
DEFINE_OP(sum_rows, ggml_sum_rows(ctx, x[0]), moment(x[0], i, 0, 1))
DEFINE_OP(argsort, ggml_argsort(ctx, x[0], GGML_SORT_ORDER_ASC), column_of_rank(x[0], i, i[0], 1))
DEFINE_OP(argsort_top_k, ggml_argsort_top_k(ctx, x[0], p[0]), column_of_rank(x[0], i, i[0], -1))

static double group_normalized(const struct array *x, const int64_t *i, int64_t n_groups, double eps) {
    const int64_t size = (x->ne[2] + n_groups - 1) / n_groups, first = i[2] / size * size, plane = x->ne[0] * x->ne[1];
    const int64_t n = GGML_MIN(size, x->ne[2] - first) * plane;
    const double *group = x->values + (i[3] * x->ne[2] + first) * plane, centre = SUM(k, n, group[k]) / (double)n;
    return (at(x, i) - centre) / sqrt(SUM(k, n, pow(group[k] - centre, 2)) / (double)n + eps);
}

static double cross_entropy(arrays x) {
    const int64_t n = count_of(x[0]->ne);
    return -SUM(k, n, x[1]->values[k] * log(soft_max(x[0], index_in(x[0]->ne, k).i))) * (double)x[0]->ne[0] / (double)n;
}

DEFINE_OP(l2_norm, ggml_l2_norm(ctx, x[0], p[0]), at(x[0], i) / fmax(sqrt(moment(x[0], i, 0, 2)), p[0]))
DEFINE_OP(group_norm, ggml_group_norm(ctx, x[0], p[0], p[1]), group_normalized(x[0], i, p[0], p[1]))
DEFINE_OP(mean, ggml_mean(ctx, x[0]), mean(x[0], i))
DEFINE_OP(cumsum, ggml_cumsum(ctx, x[0]), SUM(k, i[0] + 1, in_row(x[0], i, k)))
DEFINE_OP(sum, ggml_sum(ctx, x[0]), SUM(k, count_of(x[0]->ne), x[0]->values[k]))
DEFINE_OP(count_equal, ggml_count_equal(ctx, x[0], x[1]),
          SUM(k, count_of(x[0]->ne), x[0]->values[k] == x[1]->values[k]))
DEFINE_OP(argmax, ggml_argmax(ctx, x[0]), column_of_rank(x[0], (int64_t[]){0, i[0], 0, 0}, x[0]->ne[0] - 1, 1))
DEFINE_OP(top_k, ggml_top_k(ctx, x[0], p[0]), column_of_rank(x[0], i, i[0], -1))
DEFINE_OP(cross_entropy, ggml_cross_entropy_loss(ctx, x[0], x[1]), cross_entropy(x))

/* clang-format off */
const struct op_case row_cases[] = {
    {OP(norm), {{F32(67, 3, 2, 2), WITH_GAPS, .low = 3, .high = 7}}, .p = {1e-5}},
    {OP(norm), {{F32(3, 2), VALUES(1, 1, 1, 0, 0, 0)}}, .p = {1e-5}},
    {OP(rms_norm), {{F32(67, 3, 2)}}, .p = {0.1}},
    {OP(rms_norm), {{F32(1, 3)}}, .p = {0.5}},
    {OP(weighted_rms_norm), {{F32(40, 3)}, {F32(40)}}, .p = {1e-6}},
    {OP(layer_norm), {{F32(40, 3)}, {F32(40)}, {F32(40)}}, .p = {1e-6}},
    {OP(soft_max), {{F32(67, 3, 2), WITH_GAPS}}},
    {OP(soft_max), {{F32(4), VALUES(1000, 999, -1000, -INFINITY)}}, NO_GRADIENT},
    {OP(sum_rows), {{F32(67, 3, 2, 2), WITH_GAPS}}, {1, 3, 2, 2}},
    {OP(argsort), {{F32(21, 3, 2)}}},
    {OP(argsort), {{F32(6), VALUES(1, 0, -0.0, 1, -1, 0)}}},
    {OP(argsort_top_k), {{F32(21, 3), WITH_GAPS}}, {4, 3}, {4}},
    {OP(top_k), {{F32(21, 3)}}, {4, 3}, {4}},
    {OP(argmax), {{F32(21, 3), WITH_GAPS}}, {3}},
    {OP(argmax), {{F32(4), VALUES(1, 3, 3, -INFINITY)}}, {1}},
    {OP(l2_norm), {{F32(21, 3, 2), WITH_GAPS}}, .p = {1e-6}},
    {OP(l2_norm), {{F32(3, 2), VALUES(0, 0, 0, 0.1, 0.2, 0)}}, .p = {0.5}},
    {OP(group_norm), {{F32(3, 2, 6, 2)}}, .p = {3, 1e-5}},
    {OP(group_norm), {{F32(3, 2, 7, 2), WITH_GAPS}}, .p = {3, 1e-5}},
    {OP(mean), {{F32(21, 3, 2), WITH_GAPS}}, {1, 3, 2}},
    {OP(cumsum), {{F32(21, 3, 2), WITH_GAPS}}},
    {OP(sum), {{F32(300, 30, 2), WITH_GAPS, .low = -1, .high = 2}}, {1}},
    {OP(count_equal), {{I32(21, 3), .high = 3}, {I32(21, 3), .high = 3}}, {1}},
    {OP(cross_entropy), {{F32(21, 3, 2)}, {F32(21, 3, 2), .high = 0.1, .constant = true}}, {1}},
    {0},
};
