/* Repeating, padding and rolling, which are one op: the operand lies somewhere in the result, and a rule fills the
 * rest. */
#include "core/context.h"
#include "ops/rules.h"

bool shift_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    const struct shift_params params = shift_params_of(node);
    if (ggml_is_quantized(a->type)) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s is quantized", TENSOR_TEXT(a));
    if (node->op == GGML_OP_REPEAT || node->op == GGML_OP_ROLL ? params.edge != EDGE_WRAP : params.edge > EDGE_MIRROR)
        return ggml_set_error(GGML_ERROR_INVALID, "%u is not an edge of this op", (unsigned)params.edge);
    if (node->op == GGML_OP_REPEAT)
        return require_pair(ggml_can_repeat(a, node), a, node,
                            "disagree: whole copies of the first must fill the second");
    for (int dim = 0; node->op != GGML_OP_ROLL && dim < GGML_MAX_DIMS; dim++) {
        const int64_t before = params.start[dim], after = node->ne[dim] - a->ne[dim] - before;
        const int64_t most = params.edge == EDGE_MIRROR                ? a->ne[dim] - 1
                             : params.edge == EDGE_WRAP && !a->ne[dim] ? 0
                                                                       : INT32_MAX;
        if (GGML_MIN(before, after) < 0 || GGML_MAX(before, after) > most)
            return ggml_set_error(GGML_ERROR_INVALID, "dimension %d of %s cannot be padded by %d and %d", dim,
                                  TENSOR_TEXT(a), (int)before, (int)after);
    }
    return true;
}

struct ggml_tensor *ggml_repeat_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                   int64_t ne2, int64_t ne3) {
    struct ggml_tensor draft = op_draft(GGML_OP_REPEAT, a, NULL, NULL);
    set_shape(&draft, ne0, ne1, ne2, ne3);
    OP_SET_PARAMS(&draft, shift_params, .edge = EDGE_WRAP);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_repeat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return b ? ggml_repeat_4d(ctx, a, b->ne[0], b->ne[1], b->ne[2], b->ne[3]) : context_refuse_null(ctx);
}

bool repeat_back_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    return require_rows_of(a, GGML_TYPE_F32) &&
           require_pair(ggml_can_repeat(node, a), a, node, "disagree: whole copies of the second must fill the first");
}

struct ggml_tensor *ggml_repeat_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    if (!b) return context_refuse_null(ctx);
    struct ggml_tensor draft = op_draft(GGML_OP_REPEAT_BACK, a, NULL, NULL);
    memcpy(draft.ne, b->ne, sizeof draft.ne);
    return op_finish(ctx, draft);
}

static struct ggml_tensor *pad(struct ggml_context *ctx, struct ggml_tensor *a, enum edge edge, const int *before,
                               const int *after) {
    struct ggml_tensor draft = op_draft(edge == EDGE_MIRROR ? GGML_OP_PAD_REFLECT_1D : GGML_OP_PAD, a, NULL, NULL);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) draft.ne[dim] += (int64_t)before[dim] + after[dim];
    OP_SET_PARAMS(&draft, shift_params, {before[0], before[1], before[2], before[3]}, edge);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_pad_ext(struct ggml_context *ctx, struct ggml_tensor *a, int lp0, int rp0, int lp1, int rp1,
                                 int lp2, int rp2, int lp3, int rp3) {
    return pad(ctx, a, EDGE_ZERO, (int[]){lp0, lp1, lp2, lp3}, (int[]){rp0, rp1, rp2, rp3});
}

struct ggml_tensor *ggml_pad_ext_circular(struct ggml_context *ctx, struct ggml_tensor *a, int lp0, int rp0, int lp1,
                                          int rp1, int lp2, int rp2, int lp3, int rp3) {
    return pad(ctx, a, EDGE_WRAP, (int[]){lp0, lp1, lp2, lp3}, (int[]){rp0, rp1, rp2, rp3});
}

struct ggml_tensor *ggml_pad(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1, int p2, int p3) {
    return ggml_pad_ext(ctx, a, 0, p0, 0, p1, 0, p2, 0, p3);
}

struct ggml_tensor *ggml_pad_circular(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1, int p2, int p3) {
    return ggml_pad_ext_circular(ctx, a, 0, p0, 0, p1, 0, p2, 0, p3);
}

struct ggml_tensor *ggml_pad_reflect_1d(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1) {
    return pad(ctx, a, EDGE_MIRROR, (int[]){p0, 0, 0, 0}, (int[]){p1, 0, 0, 0});
}

struct ggml_tensor *ggml_roll(struct ggml_context *ctx, struct ggml_tensor *a, int shift0, int shift1, int shift2,
                              int shift3) {
    struct ggml_tensor draft = op_draft(GGML_OP_ROLL, a, NULL, NULL);
    OP_SET_PARAMS(&draft, shift_params, {shift0, shift1, shift2, shift3}, EDGE_WRAP);
    return op_finish(ctx, draft);
}
