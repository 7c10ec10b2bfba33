#include "core/context.h"
#include "ops/rules.h"

#include <math.h>

bool norm_rule(struct ggml_tensor *node) {
    const float eps = norm_params_of(node).eps;
    if (!isfinite(eps) || eps < 0)
        return ggml_set_error(GGML_ERROR_INVALID, "eps must be finite and not negative, but is %g", eps);
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

static struct ggml_tensor *normalize(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *a, float eps,
                                     bool in_place) {
    struct ggml_tensor draft = op_draft(op, a, NULL, NULL);
    OP_SET_PARAMS(&draft, norm_params, eps);
    return op_finish_in_place(ctx, draft, in_place);
}

struct ggml_tensor *ggml_norm(struct ggml_context *ctx, struct ggml_tensor *a, float eps) {
    return normalize(ctx, GGML_OP_NORM, a, eps, false);
}

struct ggml_tensor *ggml_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float eps) {
    return normalize(ctx, GGML_OP_NORM, a, eps, true);
}

struct ggml_tensor *ggml_rms_norm(struct ggml_context *ctx, struct ggml_tensor *a, float eps) {
    return normalize(ctx, GGML_OP_RMS_NORM, a, eps, false);
}

struct ggml_tensor *ggml_rms_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float eps) {
    return normalize(ctx, GGML_OP_RMS_NORM, a, eps, true);
}

struct ggml_tensor *ggml_l2_norm(struct ggml_context *ctx, struct ggml_tensor *a, float eps) {
    return normalize(ctx, GGML_OP_L2_NORM, a, eps, false);
}

struct ggml_tensor *ggml_l2_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float eps) {
    return normalize(ctx, GGML_OP_L2_NORM, a, eps, true);
}

/* Returns {values of the groups, 1, n}. */
static struct ggml_tensor *normalize_groups(struct ggml_context *ctx, struct ggml_tensor *a, int64_t first_channel,
                                            int64_t group_size, int64_t n_groups, float eps) {
    const int64_t length = a->ne[0] * a->ne[1] * group_size;
    struct ggml_tensor *groups =
        ggml_view_3d(ctx, a, length, n_groups, a->ne[3], length * sizeof(float), a->nb[3], first_channel * a->nb[2]);
    return ggml_reshape_3d(ctx, ggml_norm(ctx, groups, eps), length * n_groups, 1, a->ne[3]);
}

struct ggml_tensor *ggml_group_norm(struct ggml_context *ctx, struct ggml_tensor *a, int n_groups, float eps) {
    if (!(a = op_dense_f32(ctx, a))) return NULL;
    if (n_groups < 1) {
        ggml_set_error(GGML_ERROR_INVALID, "there cannot be %d groups", n_groups);
        return op_refuse(ctx, GGML_OP_GROUP_NORM);
    }
    const int64_t size = GGML_MAX(GGML_CEIL_DIV(a->ne[2], n_groups), 1), rest = a->ne[2] % size;
    struct ggml_tensor *result = normalize_groups(ctx, a, 0, size, a->ne[2] / size, eps);
    if (rest) result = ggml_concat(ctx, result, normalize_groups(ctx, a, a->ne[2] - rest, rest, 1, eps), 0);
    return ggml_reshape(ctx, result, a);
}

struct ggml_tensor *ggml_group_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, int n_groups, float eps) {
    return ggml_cpy(ctx, ggml_group_norm(ctx, a, n_groups, eps), a);
}

bool sum_rows_rule(struct ggml_tensor *node) {
    node->ne[0] = 1;
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

struct ggml_tensor *ggml_sum_rows(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_SUM_ROWS, a, NULL, NULL));
}

struct ggml_tensor *ggml_mean(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_MEAN, a, NULL, NULL));
}

struct ggml_tensor *ggml_cumsum(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_CUMSUM, a, NULL, NULL));
}

bool argmax_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    node->type = GGML_TYPE_I32;
    set_shape(node, a->ne[1], 1, 1, 1);
    if (!ggml_is_matrix(a) || a->ne[0] < 1 || a->ne[0] > INT32_MAX)
        return ggml_set_error(GGML_ERROR_INVALID, "%s must be a matrix with rows of 1 to 2^31 - 1 values",
                              TENSOR_TEXT(a));
    return require_rows_of(a, GGML_TYPE_F32);
}

struct ggml_tensor *ggml_argmax(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_ARGMAX, a, NULL, NULL));
}

bool argsort_rule(struct ggml_tensor *node) {
    const enum ggml_sort_order order = argsort_params_of(node).order;
    if (order != GGML_SORT_ORDER_ASC && order != GGML_SORT_ORDER_DESC)
        return ggml_set_error(GGML_ERROR_INVALID, "%d is not a sort order", (int)order);
    if (node->ne[0] > INT32_MAX)
        return ggml_set_error(GGML_ERROR_LIMIT, "the rows of %s are too long to index", TENSOR_TEXT(node->src[0]));
    node->type = GGML_TYPE_I32;
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

struct ggml_tensor *ggml_argsort(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_sort_order order) {
    struct ggml_tensor draft = op_draft(GGML_OP_ARGSORT, a, NULL, NULL);
    OP_SET_PARAMS(&draft, argsort_params, order);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_argsort_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k) {
    if (a && (k < 0 || k > a->ne[0])) {
        ggml_set_error(GGML_ERROR_INVALID, "ARGSORT: the rows of %s have no top %d", TENSOR_TEXT(a), k);
        return context_fail(ctx);
    }
    struct ggml_tensor *all = ggml_argsort(ctx, a, GGML_SORT_ORDER_DESC);
    if (!all) return NULL;
    return ggml_view_4d(ctx, all, k, all->ne[1], all->ne[2], all->ne[3], all->nb[1], all->nb[2], all->nb[3], 0);
}

struct ggml_tensor *ggml_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k) {
    return ggml_cont(ctx, ggml_argsort_top_k(ctx, a, k));
}
