#include "core/context.h"
#include "ops/rules.h"

bool get_rows_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *table = node->src[0], *ids = node->src[1];
    const bool holds_integers = table->type == GGML_TYPE_I32;
    node->type = holds_integers ? GGML_TYPE_I32 : GGML_TYPE_F32;
    set_shape(node, table->ne[0], ids->ne[0], ids->ne[1], ids->ne[2]);
    return (holds_integers ? require_contiguous_rows(table) : require_weights(table)) &&
           require_rows_of(ids, GGML_TYPE_I32) &&
           require_pair(ids->ne[1] == table->ne[2] && ids->ne[2] == table->ne[3] && ids->ne[3] == 1, table, ids,
                        "must have a row of indices for each matrix");
}

struct ggml_tensor *ggml_get_rows(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return op_finish(ctx, op_draft(GGML_OP_GET_ROWS, a, b, NULL));
}

static bool require_factors(const struct ggml_tensor *weights, const struct ggml_tensor *inputs) {
    return require_weights(weights) && require_rows_of(inputs, GGML_TYPE_F32) &&
           require_pair(weights->ne[0] == inputs->ne[0], weights, inputs, "differ in the length of their rows");
}

bool mul_mat_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *inputs = node->src[1];
    node->type = GGML_TYPE_F32;
    set_shape(node, weights->ne[1], inputs->ne[1], inputs->ne[2], inputs->ne[3]);
    return require_factors(weights, inputs) &&
           require_pair(divides(weights->ne[2], inputs->ne[2]) && divides(weights->ne[3], inputs->ne[3]), weights,
                        inputs, "disagree: the second must have a multiple of the first's matrices");
}

struct ggml_tensor *ggml_mul_mat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return op_finish(ctx, op_draft(GGML_OP_MUL_MAT, a, op_widened(ctx, b), NULL));
}

void ggml_mul_mat_set_prec(struct ggml_tensor *a, enum ggml_prec prec) {
    GGML_UNUSED(a);
    GGML_UNUSED(prec);
}

void ggml_mul_mat_set_hint(struct ggml_tensor *a, enum ggml_op_hint hint) {
    GGML_UNUSED(a);
    GGML_UNUSED(hint);
}

static struct ggml_tensor *columns_of(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_dense_f32(ctx, ggml_transpose(ctx, a && ggml_is_quantized(a->type) ? op_dense_f32(ctx, a) : a));
}

struct ggml_tensor *ggml_out_prod(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return ggml_mul_mat(ctx, columns_of(ctx, a), columns_of(ctx, b));
}

struct ggml_tensor *ggml_add_id(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                struct ggml_tensor *ids) {
    if (!a || !ids) return context_refuse_null(ctx);
    if (!require_pair(ids->ne[0] == a->ne[1] && ids->ne[1] == a->ne[2], a, ids, "must have an index for each row"))
        return op_refuse(ctx, GGML_OP_ADD_ID);
    struct ggml_tensor *picked = ggml_get_rows(ctx, b, ggml_cont_1d(ctx, ids, ggml_nelements(ids)));
    return ggml_add(ctx, a, ggml_reshape(ctx, picked, a));
}

bool mul_mat_id_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *experts = node->src[0], *inputs = node->src[1], *ids = node->src[2];
    node->type = GGML_TYPE_F32;
    set_shape(node, experts->ne[1], ids->ne[0], inputs->ne[2], 1);
    return require_factors(experts, inputs) && require_rows_of(ids, GGML_TYPE_I32) &&
           require_pair(ggml_is_3d(experts) && ggml_is_3d(inputs), experts, inputs,
                        "may have at most three dimensions") &&
           require_pair(ggml_is_matrix(ids) && ids->ne[1] == inputs->ne[2], inputs, ids,
                        "differ in their number of tokens") &&
           require_pair(divides(inputs->ne[1], ids->ne[0]), inputs, ids,
                        "disagree: a token's rows must divide its experts");
}

struct ggml_tensor *ggml_mul_mat_id(struct ggml_context *ctx, struct ggml_tensor *as, struct ggml_tensor *b,
                                    struct ggml_tensor *ids) {
    return op_finish(ctx, op_draft(GGML_OP_MUL_MAT_ID, as, op_widened(ctx, b), ids));
}
