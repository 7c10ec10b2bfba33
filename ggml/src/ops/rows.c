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

bool soft_max_rule(struct ggml_tensor *node) { return require_rows_of(node->src[0], GGML_TYPE_F32); }

struct ggml_tensor *ggml_soft_max(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_SOFT_MAX, a, NULL, NULL));
}

struct ggml_tensor *ggml_soft_max_inplace(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish_in_place(ctx, op_draft(GGML_OP_SOFT_MAX, a, NULL, NULL), true);
}

bool sum_rows_rule(struct ggml_tensor *node) {
    node->ne[0] = 1;
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

struct ggml_tensor *ggml_sum_rows(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_SUM_ROWS, a, NULL, NULL));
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
