#include "core/context.h"
#include "ops/rules.h"

#include <math.h>

static bool refuse_function(void) { return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this function is not supported"); }

bool unary_rule(struct ggml_tensor *node) {
    const unsigned function = unary_params_of(node).function;
    return function < GGML_UNARY_OP_COUNT && function != GGML_UNARY_OP_XIELU ? require_floats(node->src[0])
                                                                             : refuse_function();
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
DEFINE_UNARY(ggml_abs, GGML_UNARY_OP_ABS)
DEFINE_UNARY(ggml_sgn, GGML_UNARY_OP_SGN)
DEFINE_UNARY(ggml_step, GGML_UNARY_OP_STEP)
DEFINE_UNARY(ggml_elu, GGML_UNARY_OP_ELU)
DEFINE_UNARY(ggml_expm1, GGML_UNARY_OP_EXPM1)
DEFINE_UNARY(ggml_floor, GGML_UNARY_OP_FLOOR)
DEFINE_UNARY(ggml_ceil, GGML_UNARY_OP_CEIL)
DEFINE_UNARY(ggml_round, GGML_UNARY_OP_ROUND)
DEFINE_UNARY(ggml_trunc, GGML_UNARY_OP_TRUNC)

struct ggml_tensor *ggml_hardsigmoid(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_unary(ctx, a, GGML_UNARY_OP_HARDSIGMOID);
}

struct ggml_tensor *ggml_hardswish(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_unary(ctx, a, GGML_UNARY_OP_HARDSWISH);
}

static struct ggml_tensor *function_of(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *a, float constant,
                                       bool in_place) {
    struct ggml_tensor draft = op_draft(op, a, NULL, NULL);
    OP_SET_PARAMS(&draft, constant_params, constant);
    return op_finish_widened(ctx, draft, in_place);
}

#define DEFINE_FUNCTION(name, op)                                                                                      \
    struct ggml_tensor *name(struct ggml_context *ctx, struct ggml_tensor *a) {                                        \
        return function_of(ctx, op, a, 0, false);                                                                      \
    }                                                                                                                  \
    struct ggml_tensor *name##_inplace(struct ggml_context *ctx, struct ggml_tensor *a) {                              \
        return function_of(ctx, op, a, 0, true);                                                                       \
    }

DEFINE_FUNCTION(ggml_sqr, GGML_OP_SQR)
DEFINE_FUNCTION(ggml_sqrt, GGML_OP_SQRT)
DEFINE_FUNCTION(ggml_log, GGML_OP_LOG)
DEFINE_FUNCTION(ggml_sin, GGML_OP_SIN)
DEFINE_FUNCTION(ggml_cos, GGML_OP_COS)

struct ggml_tensor *ggml_leaky_relu(struct ggml_context *ctx, struct ggml_tensor *a, float negative_slope,
                                    bool inplace) {
    return function_of(ctx, GGML_OP_LEAKY_RELU, a, negative_slope, inplace);
}

struct ggml_tensor *ggml_fill(struct ggml_context *ctx, struct ggml_tensor *a, float c) {
    return function_of(ctx, GGML_OP_FILL, a, c, false);
}

struct ggml_tensor *ggml_fill_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float c) {
    return function_of(ctx, GGML_OP_FILL, a, c, true);
}

static float softplus(float x) { return fmaxf(x, 0) + log1pf(expf(-fabsf(x))); }

struct ggml_tensor *ggml_xielu(struct ggml_context *ctx, struct ggml_tensor *a, float alpha_n, float alpha_p,
                               float beta, float eps) {
    struct ggml_tensor *x = op_widened(ctx, a);
    struct ggml_tensor *above = ggml_scale(ctx, ggml_sqr(ctx, ggml_relu(ctx, x)), softplus(alpha_p));
    /* What exceeds eps is taken off, because a clamp would have no gradient. */
    struct ggml_tensor *capped = ggml_sub(ctx, x, ggml_relu(ctx, ggml_scale_bias(ctx, x, 1, -eps)));
    struct ggml_tensor *below = ggml_sub(ctx, ggml_expm1(ctx, capped), x);
    const float gain = beta + softplus(alpha_n);
    below = ggml_mul(ctx, below, ggml_scale_bias(ctx, ggml_step(ctx, x), -gain, gain));
    return op_narrowed(ctx, ggml_add(ctx, ggml_add(ctx, above, below), ggml_scale(ctx, x, beta)), a, false);
}

bool glu_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    const enum ggml_glu_op function = glu_params_of(node).function;
    if ((unsigned)function >= GGML_GLU_OP_COUNT || function == GGML_GLU_OP_SWIGLU_OAI) return refuse_function();
    if (!require_rows_of(a, GGML_TYPE_F32)) return false;
    if (b) return require_rows_of(b, GGML_TYPE_F32) && require_pair(ggml_are_same_shape(a, b), a, b, "differ in shape");
    node->ne[0] = a->ne[0] / 2;
    return a->ne[0] % 2 == 0 || ggml_set_error(GGML_ERROR_INVALID, "the rows of %s cannot be halved", TENSOR_TEXT(a));
}

static struct ggml_tensor *gated_unit(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                      enum ggml_glu_op function, bool swapped) {
    struct ggml_tensor draft = op_draft(GGML_OP_GLU, a, op_widened(ctx, b), NULL);
    OP_SET_PARAMS(&draft, glu_params, function, swapped);
    return op_finish_widened(ctx, draft, false);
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
DEFINE_GATED_UNIT(ggml_geglu_quick, GGML_GLU_OP_GEGLU_QUICK)

struct ggml_tensor *ggml_swiglu_oai(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, float alpha,
                                    float limit) {
    struct ggml_tensor *gate = ggml_clamp(ctx, ggml_dup(ctx, a), -INFINITY, limit);
    struct ggml_tensor *value = ggml_scale_bias(ctx, ggml_clamp(ctx, ggml_dup(ctx, b), -limit, limit), 1, 1);
    return ggml_mul(ctx, ggml_mul(ctx, gate, ggml_sigmoid(ctx, ggml_scale(ctx, gate, alpha))), value);
}
