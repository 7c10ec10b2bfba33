#include "core/context.h"
#include "ops/rules.h"

bool broadcast_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    return require_type(a, GGML_TYPE_F32) && require_type(b, GGML_TYPE_F32) &&
           (ggml_can_repeat(b, a) || ggml_set_error(GGML_ERROR_INVALID, "%s cannot be repeated to the shape of %s",
                                                    TENSOR_TEXT(b), TENSOR_TEXT(a)));
}

#define DEFINE_ARITHMETIC(name, op)                                                                                    \
    struct ggml_tensor *name(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {                 \
        return op_finish(ctx, op_draft(op, a, b, NULL));                                                               \
    }                                                                                                                  \
    struct ggml_tensor *name##_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {       \
        return op_finish_in_place(ctx, op_draft(op, a, b, NULL), true);                                                \
    }

DEFINE_ARITHMETIC(ggml_add, GGML_OP_ADD)
DEFINE_ARITHMETIC(ggml_sub, GGML_OP_SUB)
DEFINE_ARITHMETIC(ggml_mul, GGML_OP_MUL)
DEFINE_ARITHMETIC(ggml_div, GGML_OP_DIV)

bool scale_rule(struct ggml_tensor *node) { return require_rows_of(node->src[0], GGML_TYPE_F32); }

static struct ggml_tensor *scale(struct ggml_context *ctx, struct ggml_tensor *a, float factor, float bias,
                                 bool in_place) {
    struct ggml_tensor draft = op_draft(GGML_OP_SCALE, a, NULL, NULL);
    OP_SET_PARAMS(&draft, scale_params, factor, bias);
    return op_finish_in_place(ctx, draft, in_place);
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
    return op_finish_in_place(ctx, draft, true);
}

static bool refuse_function(void) { return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this function is not supported"); }

bool unary_rule(struct ggml_tensor *node) {
    switch (unary_params_of(node).function) {
    case GGML_UNARY_OP_NEG:
    case GGML_UNARY_OP_RELU:
    case GGML_UNARY_OP_TANH:
    case GGML_UNARY_OP_SIGMOID:
    case GGML_UNARY_OP_EXP:
    case GGML_UNARY_OP_SILU:
    case GGML_UNARY_OP_SOFTPLUS:
    case GGML_UNARY_OP_GELU:
    case GGML_UNARY_OP_GELU_ERF:
    case GGML_UNARY_OP_GELU_QUICK: return require_rows_of(node->src[0], GGML_TYPE_F32);
    default: return refuse_function();
    }
}

static struct ggml_tensor *unary(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_unary_op function,
                                 bool in_place) {
    struct ggml_tensor draft = op_draft(GGML_OP_UNARY, a, NULL, NULL);
    OP_SET_PARAMS(&draft, unary_params, function);
    return op_finish_in_place(ctx, draft, in_place);
}

struct ggml_tensor *ggml_unary(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_unary_op op) {
    return unary(ctx, a, op, false);
}

struct ggml_tensor *ggml_unary_inplace(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_unary_op op) {
    return unary(ctx, a, op, true);
}

#define DEFINE_UNARY(name, function)                                                                                   \
    struct ggml_tensor *name(struct ggml_context *ctx, struct ggml_tensor *a) {                                        \
        return unary(ctx, a, function, false);                                                                         \
    }                                                                                                                  \
    struct ggml_tensor *name##_inplace(struct ggml_context *ctx, struct ggml_tensor *a) {                              \
        return unary(ctx, a, function, true);                                                                          \
    }

DEFINE_UNARY(ggml_neg, GGML_UNARY_OP_NEG)
DEFINE_UNARY(ggml_relu, GGML_UNARY_OP_RELU)
DEFINE_UNARY(ggml_tanh, GGML_UNARY_OP_TANH)
DEFINE_UNARY(ggml_sigmoid, GGML_UNARY_OP_SIGMOID)
DEFINE_UNARY(ggml_exp, GGML_UNARY_OP_EXP)
DEFINE_UNARY(ggml_silu, GGML_UNARY_OP_SILU)
DEFINE_UNARY(ggml_gelu, GGML_UNARY_OP_GELU)
DEFINE_UNARY(ggml_gelu_erf, GGML_UNARY_OP_GELU_ERF)
DEFINE_UNARY(ggml_softplus, GGML_UNARY_OP_SOFTPLUS)
DEFINE_UNARY(ggml_gelu_quick, GGML_UNARY_OP_GELU_QUICK)

bool glu_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    const enum ggml_glu_op function = glu_params_of(node).function;
    if (function != GGML_GLU_OP_REGLU && function != GGML_GLU_OP_GEGLU && function != GGML_GLU_OP_GEGLU_ERF &&
        function != GGML_GLU_OP_SWIGLU)
        return refuse_function();
    if (!require_rows_of(a, GGML_TYPE_F32)) return false;
    if (b) return require_rows_of(b, GGML_TYPE_F32) && require_pair(ggml_are_same_shape(a, b), a, b, "differ in shape");
    node->ne[0] = a->ne[0] / 2;
    return a->ne[0] % 2 == 0 || ggml_set_error(GGML_ERROR_INVALID, "the rows of %s cannot be halved", TENSOR_TEXT(a));
}

static struct ggml_tensor *gated_unit(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                      enum ggml_glu_op function, bool swapped) {
    struct ggml_tensor draft = op_draft(GGML_OP_GLU, a, b, NULL);
    OP_SET_PARAMS(&draft, glu_params, function, swapped);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_glu(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_glu_op op, bool swapped) {
    return gated_unit(ctx, a, NULL, op, swapped);
}

struct ggml_tensor *ggml_glu_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                   enum ggml_glu_op op) {
    return b ? gated_unit(ctx, a, b, op, false) : context_refuse_null(ctx);
}

#define DEFINE_GATED_UNIT(name, function)                                                                              \
    struct ggml_tensor *name(struct ggml_context *ctx, struct ggml_tensor *a) {                                        \
        return ggml_glu(ctx, a, function, false);                                                                      \
    }                                                                                                                  \
    struct ggml_tensor *name##_swapped(struct ggml_context *ctx, struct ggml_tensor *a) {                              \
        return ggml_glu(ctx, a, function, true);                                                                       \
    }                                                                                                                  \
    struct ggml_tensor *name##_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {         \
        return ggml_glu_split(ctx, a, b, function);                                                                    \
    }

DEFINE_GATED_UNIT(ggml_reglu, GGML_GLU_OP_REGLU)
DEFINE_GATED_UNIT(ggml_geglu, GGML_GLU_OP_GEGLU)
DEFINE_GATED_UNIT(ggml_geglu_erf, GGML_GLU_OP_GEGLU_ERF)
DEFINE_GATED_UNIT(ggml_swiglu, GGML_GLU_OP_SWIGLU)
