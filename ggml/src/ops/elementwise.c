#include "ops/rules.h"

bool broadcast_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    return require_floats(a) && require_floats(b) &&
           (ggml_can_repeat(b, a) || ggml_set_error(GGML_ERROR_INVALID, "%s cannot be repeated to the shape of %s",
                                                    TENSOR_TEXT(b), TENSOR_TEXT(a)));
}

static struct ggml_tensor *arithmetic(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *a,
                                      struct ggml_tensor *b, bool in_place) {
    const struct ggml_tensor draft = op_draft(op, a, b, NULL);
    return ggml_is_quantized(draft.type) ? op_finish_widened(ctx, draft, in_place)
                                         : op_finish_in_place(ctx, draft, in_place);
}

#define DEFINE_ARITHMETIC(name, op)                                                                                    \
    struct ggml_tensor *name(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {                 \
        return arithmetic(ctx, op, a, b, false);                                                                       \
    }                                                                                                                  \
    struct ggml_tensor *name##_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {       \
        return arithmetic(ctx, op, a, b, true);                                                                        \
    }

DEFINE_ARITHMETIC(ggml_add, GGML_OP_ADD)
DEFINE_ARITHMETIC(ggml_sub, GGML_OP_SUB)
DEFINE_ARITHMETIC(ggml_mul, GGML_OP_MUL)
DEFINE_ARITHMETIC(ggml_div, GGML_OP_DIV)

bool same_shape_rule(struct ggml_tensor *node) { return require_rows_of(node->src[0], GGML_TYPE_F32); }

static struct ggml_tensor *scale(struct ggml_context *ctx, struct ggml_tensor *a, float factor, float bias,
                                 bool in_place) {
    struct ggml_tensor draft = op_draft(GGML_OP_SCALE, a, NULL, NULL);
    OP_SET_PARAMS(&draft, scale_params, factor, bias);
    return op_finish_widened(ctx, draft, in_place);
}

struct ggml_tensor *ggml_scale(struct ggml_context *ctx, struct ggml_tensor *a, float s) {
    return scale(ctx, a, s, 0, false);
}

struct ggml_tensor *ggml_scale_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float s) {
    return scale(ctx, a, s, 0, true);
}

struct ggml_tensor *ggml_scale_bias(struct ggml_context *ctx, struct ggml_tensor *a, float s, float b) {
    return scale(ctx, a, s, b, false);
}

struct ggml_tensor *ggml_scale_bias_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float s, float b) {
    return scale(ctx, a, s, b, true);
}

bool clamp_rule(struct ggml_tensor *node) {
    const struct clamp_params range = clamp_params_of(node);
    if (!(range.min <= range.max))
        return ggml_set_error(GGML_ERROR_INVALID, "no value lies from %g to %g", range.min, range.max);
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

struct ggml_tensor *ggml_clamp(struct ggml_context *ctx, struct ggml_tensor *a, float min, float max) {
    struct ggml_tensor draft = op_draft(GGML_OP_CLAMP, a, NULL, NULL);
    OP_SET_PARAMS(&draft, clamp_params, min, max);
    return op_finish_widened(ctx, draft, true);
}

struct ggml_tensor *ggml_add_cast(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                  enum ggml_type type) {
    struct ggml_tensor *sum = ggml_add(ctx, op_dense_f32(ctx, a), b);
    return type == GGML_TYPE_F32 ? sum : ggml_cast(ctx, sum, type);
}
