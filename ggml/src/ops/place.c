/* Ops that write values into a part of a tensor. */
#include "core/context.h"
#include "ops/rules.h"

#include <math.h>

bool region_rule(struct ggml_tensor *node) {
    struct ggml_tensor *a = node->src[0], *b = node->src[1];
    const struct region_params params = region_params_of(node);
    struct ggml_tensor region = {.type = a->type,
                                 .nb = {ggml_type_size(a->type), params.nb1, params.nb2, params.nb3},
                                 .view_src = a,
                                 .view_offs = params.offset};
    memcpy(region.ne, b->ne, sizeof region.ne);
    const enum ggml_type type = node->op == GGML_OP_SET && a->type == GGML_TYPE_I32 ? GGML_TYPE_I32 : GGML_TYPE_F32;
    return require_type(a, type) && require_contiguous(a) && require_rows_of(b, type) && tensor_check_view(&region);
}

static struct ggml_tensor *place(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *a,
                                 struct ggml_tensor *b, struct region_params params, bool in_place) {
    struct ggml_tensor draft = op_draft(op, a, b, NULL);
    memcpy(draft.op_params, &params, sizeof params);
    return op_finish_in_place(ctx, draft, in_place);
}

struct ggml_tensor *ggml_acc(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, size_t nb1,
                             size_t nb2, size_t nb3, size_t offset) {
    return place(ctx, GGML_OP_ACC, a, b, (struct region_params){nb1, nb2, nb3, offset}, false);
}

struct ggml_tensor *ggml_acc_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, size_t nb1,
                                     size_t nb2, size_t nb3, size_t offset) {
    return place(ctx, GGML_OP_ACC, a, b, (struct region_params){nb1, nb2, nb3, offset}, true);
}

struct ggml_tensor *ggml_set(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, size_t nb1,
                             size_t nb2, size_t nb3, size_t offset) {
    return place(ctx, GGML_OP_SET, a, b, (struct region_params){nb1, nb2, nb3, offset}, false);
}

struct ggml_tensor *ggml_set_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, size_t nb1,
                                     size_t nb2, size_t nb3, size_t offset) {
    return place(ctx, GGML_OP_SET, a, b, (struct region_params){nb1, nb2, nb3, offset}, true);
}

struct ggml_tensor *ggml_set_2d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, size_t nb1,
                                size_t offset) {
    return a ? ggml_set(ctx, a, b, nb1, a->nb[2], a->nb[3], offset) : context_refuse_null(ctx);
}

struct ggml_tensor *ggml_set_2d_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                        size_t nb1, size_t offset) {
    return a ? ggml_set_inplace(ctx, a, b, nb1, a->nb[2], a->nb[3], offset) : context_refuse_null(ctx);
}

struct ggml_tensor *ggml_set_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, size_t offset) {
    return ggml_set_2d(ctx, a, b, a ? a->nb[1] : 0, offset);
}

struct ggml_tensor *ggml_set_1d_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                        size_t offset) {
    return ggml_set_2d_inplace(ctx, a, b, a ? a->nb[1] : 0, offset);
}

bool set_rows_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *table = node->src[0], *rows = node->src[1], *ids = node->src[2];
    if (table->type != GGML_TYPE_F32 && !ggml_get_type_traits(table->type)->from_float_ref)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "floats cannot be written to %s", TENSOR_TEXT(table));
    return require_contiguous_rows(table) && require_rows_of(rows, GGML_TYPE_F32) &&
           require_rows_of(ids, ids->type == GGML_TYPE_I32 ? GGML_TYPE_I32 : GGML_TYPE_I64) &&
           require_pair(table->ne[0] == rows->ne[0] && table->ne[2] == rows->ne[2] && table->ne[3] == rows->ne[3],
                        table, rows, "may differ only in their number of rows") &&
           require_pair(ids->ne[0] == rows->ne[1] && divides(ids->ne[1], rows->ne[2]) &&
                            divides(ids->ne[2], rows->ne[3]) && ids->ne[3] == 1,
                        rows, ids, "must have an index for each row");
}

struct ggml_tensor *ggml_set_rows(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                  struct ggml_tensor *c) {
    return op_finish_in_place(ctx, op_draft(GGML_OP_SET_ROWS, a, b, c), true);
}

bool get_rows_back_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *rows = node->src[0], *ids = node->src[1];
    return require_rows_of(rows, GGML_TYPE_F32) && require_rows_of(ids, GGML_TYPE_I32) &&
           require_pair(node->ne[0] == rows->ne[0] && node->ne[2] == rows->ne[2] && node->ne[3] == rows->ne[3], rows,
                        node, "may differ only in their number of rows") &&
           require_pair(ids->ne[0] == rows->ne[1] && ids->ne[1] == rows->ne[2] && ids->ne[2] == rows->ne[3] &&
                            ids->ne[3] == 1,
                        rows, ids, "must have an index for each row");
}

struct ggml_tensor *ggml_get_rows_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                       struct ggml_tensor *c) {
    if (!c) return context_refuse_null(ctx);
    struct ggml_tensor draft = op_draft(GGML_OP_GET_ROWS_BACK, op_widened(ctx, a), b, NULL);
    memcpy(draft.ne, c->ne, sizeof draft.ne);
    return op_finish(ctx, draft);
}

bool diag_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    node->ne[1] = a->ne[0];
    return require_rows_of(a, GGML_TYPE_F32) &&
           (a->ne[1] == 1 || ggml_set_error(GGML_ERROR_INVALID, "each matrix of %s must be one row", TENSOR_TEXT(a)));
}

struct ggml_tensor *ggml_diag(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_DIAG, a, NULL, NULL));
}

static struct ggml_tensor *keep_band(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *a, int low,
                                     int high, bool in_place) {
    struct ggml_tensor draft = op_draft(op, a, NULL, NULL);
    OP_SET_PARAMS(&draft, band_params, low, high, op == GGML_OP_DIAG_MASK_INF ? -INFINITY : 0);
    return op_finish_in_place(ctx, draft, in_place);
}

struct ggml_tensor *ggml_diag_mask_inf(struct ggml_context *ctx, struct ggml_tensor *a, int n_past) {
    return keep_band(ctx, GGML_OP_DIAG_MASK_INF, a, INT32_MIN, n_past, false);
}

struct ggml_tensor *ggml_diag_mask_inf_inplace(struct ggml_context *ctx, struct ggml_tensor *a, int n_past) {
    return keep_band(ctx, GGML_OP_DIAG_MASK_INF, a, INT32_MIN, n_past, true);
}

struct ggml_tensor *ggml_diag_mask_zero(struct ggml_context *ctx, struct ggml_tensor *a, int n_past) {
    return keep_band(ctx, GGML_OP_DIAG_MASK_ZERO, a, INT32_MIN, n_past, false);
}

struct ggml_tensor *ggml_diag_mask_zero_inplace(struct ggml_context *ctx, struct ggml_tensor *a, int n_past) {
    return keep_band(ctx, GGML_OP_DIAG_MASK_ZERO, a, INT32_MIN, n_past, true);
}

struct ggml_tensor *ggml_tri(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_tri_type type) {
    switch (type) {
    case GGML_TRI_TYPE_UPPER_DIAG: return keep_band(ctx, GGML_OP_TRI, a, 0, INT32_MAX, false);
    case GGML_TRI_TYPE_UPPER: return keep_band(ctx, GGML_OP_TRI, a, 1, INT32_MAX, false);
    case GGML_TRI_TYPE_LOWER_DIAG: return keep_band(ctx, GGML_OP_TRI, a, INT32_MIN, 0, false);
    case GGML_TRI_TYPE_LOWER: return keep_band(ctx, GGML_OP_TRI, a, INT32_MIN, -1, false);
    }
    ggml_set_error(GGML_ERROR_INVALID, "%d is not a kind of triangle", (int)type);
    return op_refuse(ctx, GGML_OP_TRI);
}
