/* Ops that number positions, and the windows and relative positions of vision transformers. */
#include "core/context.h"
#include "ops/rules.h"

#include <math.h>

bool arange_rule(struct ggml_tensor *node) {
    node->type = GGML_TYPE_F32;
    set_shape(node, node->ne[0], 1, 1, 1);
    return node->ne[0] > 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "the steps must lead from the start to the stop, and be fewer than 2^31");
}

struct ggml_tensor *ggml_arange(struct ggml_context *ctx, float start, float stop, float step) {
    const float count = ceilf((stop - start) / step);
    struct ggml_tensor draft = {.op = GGML_OP_ARANGE, .ne = {count > 0 && count < 0x1p31F ? (int64_t)count : 0}};
    OP_SET_PARAMS(&draft, arange_params, start, step);
    return op_finish(ctx, draft);
}

bool timestep_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *times = node->src[0];
    set_shape(node, node->ne[0], times->ne[0], 1, 1);
    if (!ggml_is_vector(times) || timestep_params_of(node).max_period < 1)
        return ggml_set_error(GGML_ERROR_INVALID, "%s must be a vector, and max_period positive", TENSOR_TEXT(times));
    return require_rows_of(times, GGML_TYPE_F32);
}

struct ggml_tensor *ggml_timestep_embedding(struct ggml_context *ctx, struct ggml_tensor *timesteps, int dim,
                                            int max_period) {
    struct ggml_tensor draft = op_draft(GGML_OP_TIMESTEP_EMBEDDING, timesteps, NULL, NULL);
    draft.ne[0] = dim;
    OP_SET_PARAMS(&draft, timestep_params, max_period);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_win_part(struct ggml_context *ctx, struct ggml_tensor *a, int w) {
    if (!a) return context_refuse_null(ctx);
    if (w < 1 || !ggml_is_3d(a)) {
        ggml_set_error(GGML_ERROR_INVALID, "%s cannot be cut into windows of %d", TENSOR_TEXT(a), w);
        return op_refuse(ctx, GGML_OP_WIN_PART);
    }
    const int64_t across = GGML_CEIL_DIV(a->ne[1], w), down = GGML_CEIL_DIV(a->ne[2], w);
    struct ggml_tensor *padded = ggml_pad(ctx, a, 0, (int)(across * w - a->ne[1]), (int)(down * w - a->ne[2]), 0);
    if (!padded) return NULL;
    struct ggml_tensor *strips = ggml_reshape_4d(ctx, padded, a->ne[0] * w, across, w, down);
    return ggml_cont_4d(ctx, ggml_permute(ctx, strips, 0, 2, 1, 3), a->ne[0], w, w, across * down);
}

struct ggml_tensor *ggml_win_unpart(struct ggml_context *ctx, struct ggml_tensor *a, int w0, int h0, int w) {
    if (!a) return context_refuse_null(ctx);
    if (w < 1 || w0 < 1 || h0 < 1 || a->ne[1] != w || a->ne[2] != w) {
        ggml_set_error(GGML_ERROR_INVALID, "%s is not %d by %d in windows of %d", TENSOR_TEXT(a), w0, h0, w);
        return op_refuse(ctx, GGML_OP_WIN_UNPART);
    }
    const int64_t across = GGML_CEIL_DIV((int64_t)w0, w), down = GGML_CEIL_DIV((int64_t)h0, w);
    struct ggml_tensor *windows = ggml_reshape_4d(ctx, op_contiguous(ctx, a), a->ne[0] * w, w, across, down);
    struct ggml_tensor *padded =
        ggml_cont_3d(ctx, ggml_permute(ctx, windows, 0, 2, 1, 3), a->ne[0], across * w, down * w);
    return padded ? ggml_cont(ctx, ggml_view_3d(ctx, padded, a->ne[0], w0, h0, padded->nb[1], padded->nb[2], 0)) : NULL;
}

bool rel_pos_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *table = node->src[0];
    set_shape(node, table->ne[0], node->ne[1], node->ne[2], 1);
    return require_contiguous_rows(table) &&
           require_pair(ggml_is_matrix(table) && node->ne[1] == node->ne[2] && table->ne[1] == 2 * node->ne[1] - 1,
                        table, node, "disagree: n keys need n queries and 2n - 1 rows");
}

struct ggml_tensor *ggml_get_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, int qh, int kh) {
    struct ggml_tensor draft = op_draft(GGML_OP_GET_REL_POS, a, NULL, NULL);
    draft.ne[1] = kh;
    draft.ne[2] = qh;
    return op_finish(ctx, draft);
}

static struct ggml_tensor *add_relative(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                        struct ggml_tensor *ph, bool in_place) {
    if (!a || !pw || !ph) return context_refuse_null(ctx);
    const int64_t n_queries = ggml_nrows(a);
    struct ggml_tensor *scores = ggml_reshape_3d(ctx, a, pw->ne[0], ph->ne[0], n_queries);
    scores = (in_place ? ggml_add_inplace : ggml_add)(ctx, scores, ggml_reshape_3d(ctx, pw, pw->ne[0], 1, n_queries));
    scores = (in_place ? ggml_add_inplace : ggml_add)(ctx, scores, ggml_reshape_3d(ctx, ph, 1, ph->ne[0], n_queries));
    return ggml_reshape(ctx, scores, a);
}

struct ggml_tensor *ggml_add_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                     struct ggml_tensor *ph) {
    return add_relative(ctx, a, pw, ph, false);
}

struct ggml_tensor *ggml_add_rel_pos_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                             struct ggml_tensor *ph) {
    return add_relative(ctx, a, pw, ph, true);
}
