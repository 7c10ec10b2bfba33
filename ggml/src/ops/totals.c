/* Ops whose result is one value. */
#include "ops/rules.h"

bool sum_rule(struct ggml_tensor *node) {
    set_shape(node, 1, 1, 1, 1);
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

struct ggml_tensor *ggml_sum(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish_widened(ctx, op_draft(GGML_OP_SUM, a, NULL, NULL), false);
}

bool count_equal_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    node->type = GGML_TYPE_I64;
    set_shape(node, 1, 1, 1, 1);
    return require_rows_of(a, GGML_TYPE_I32) && require_rows_of(b, GGML_TYPE_I32) && require_same_shape(a, b);
}

struct ggml_tensor *ggml_count_equal(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return op_finish(ctx, op_draft(GGML_OP_COUNT_EQUAL, a, b, NULL));
}

bool cross_entropy_rule(struct ggml_tensor *node) {
    return sum_rule(node) && require_rows_of(node->src[1], GGML_TYPE_F32) &&
           require_same_shape(node->src[0], node->src[1]);
}

struct ggml_tensor *ggml_cross_entropy_loss(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return op_finish(ctx, op_draft(GGML_OP_CROSS_ENTROPY_LOSS, a, b, NULL));
}
