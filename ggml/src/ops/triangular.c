/* Triangular systems of equations. */
#include "ops/rules.h"

bool solve_tri_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    memcpy(node->ne, b->ne, sizeof node->ne);
    return require_rows_of(a, GGML_TYPE_F32) && require_rows_of(b, GGML_TYPE_F32) &&
           require_pair(a->ne[0] == a->ne[1] && a->ne[1] == b->ne[1] && a->ne[2] == b->ne[2] && a->ne[3] == b->ne[3], a,
                        b, "must be square matrices, and as many with a side of that length");
}

static struct ggml_tensor *transposed(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_cont(ctx, ggml_transpose(ctx, a));
}

struct ggml_tensor *ggml_solve_tri(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, bool left,
                                   bool lower, bool uni) {
    struct ggml_tensor draft =
        op_draft(GGML_OP_SOLVE_TRI, left ? a : transposed(ctx, a), left ? b : transposed(ctx, b), NULL);
    OP_SET_PARAMS(&draft, triangle_params, lower == left, uni);
    return left ? op_finish(ctx, draft) : transposed(ctx, op_finish(ctx, draft));
}
