/* The gradients of functions of each value. */
#include "ops/table.h"
#include "train/gradients.h"

#include <math.h>

static struct ggml_tensor *one_minus(struct ggml_context *ctx, struct ggml_tensor *x) {
    return ggml_scale_bias(ctx, x, -1, 1);
}

static struct ggml_tensor *gelu_slope(struct ggml_context *ctx, struct ggml_tensor *x) {
    const float c = (float)(M_2_SQRTPI * M_SQRT2), cubic = 0.044715F * c;
    struct ggml_tensor *square = ggml_sqr(ctx, x);
    struct ggml_tensor *gate = ggml_sigmoid(ctx, ggml_mul(ctx, x, ggml_scale_bias(ctx, square, cubic, c)));
    struct ggml_tensor *rest =
        ggml_mul(ctx, ggml_mul(ctx, x, one_minus(ctx, gate)), ggml_scale_bias(ctx, square, 3 * cubic, c));
    return ggml_mul(ctx, gate, ggml_scale_bias(ctx, rest, 1, 1));
}

/* The normal distribution is gelu_erf(x) / x, once x is nudged away from zero. */
static struct ggml_tensor *gelu_erf_slope(struct ggml_context *ctx, struct ggml_tensor *x) {
    struct ggml_tensor *nudged = ggml_add(ctx, x, ggml_scale_bias(ctx, ggml_step(ctx, x), 2e-20F, -1e-20F));
    struct ggml_tensor *density =
        ggml_scale(ctx, ggml_exp(ctx, ggml_scale(ctx, ggml_sqr(ctx, x), -0.5F)), (float)(M_2_SQRTPI * M_SQRT1_2 / 2));
    return ggml_add(ctx, ggml_div(ctx, ggml_gelu_erf(ctx, nudged), nudged), ggml_mul(ctx, x, density));
}

static struct ggml_tensor *hard_sigmoid_slope(struct ggml_context *ctx, struct ggml_tensor *x) {
    return ggml_scale(ctx, ggml_step(ctx, ggml_scale_bias(ctx, ggml_abs(ctx, x), -1, 3)), 1.0F / 6);
}

/* g * f'(x), where y = f(x). Using y where it serves lets a fused step skip writing x. */
static struct ggml_tensor *through(struct ggml_context *ctx, enum ggml_unary_op f, struct ggml_tensor *x,
                                   struct ggml_tensor *y, struct ggml_tensor *g) {
    switch (f) {
    case GGML_UNARY_OP_NEG: return ggml_neg(ctx, g);
    case GGML_UNARY_OP_ABS: return ggml_mul(ctx, g, ggml_sgn(ctx, x));
    case GGML_UNARY_OP_RELU: return ggml_mul(ctx, g, ggml_step(ctx, y));
    case GGML_UNARY_OP_ELU: return ggml_mul(ctx, g, one_minus(ctx, ggml_relu(ctx, ggml_neg(ctx, y))));
    case GGML_UNARY_OP_TANH: return ggml_mul(ctx, g, one_minus(ctx, ggml_sqr(ctx, y)));
    case GGML_UNARY_OP_SIGMOID: return ggml_mul(ctx, ggml_mul(ctx, g, y), one_minus(ctx, y));
    case GGML_UNARY_OP_EXP: return ggml_mul(ctx, g, y);
    case GGML_UNARY_OP_EXPM1: return ggml_mul(ctx, g, ggml_exp(ctx, x));
    case GGML_UNARY_OP_SOFTPLUS: return ggml_mul(ctx, g, ggml_sigmoid(ctx, x));
    case GGML_UNARY_OP_SILU: return ggml_silu_back(ctx, g, x);
    case GGML_UNARY_OP_GELU_QUICK: return ggml_silu_back(ctx, g, ggml_scale(ctx, x, 1.702F));
    case GGML_UNARY_OP_GELU: return ggml_mul(ctx, g, gelu_slope(ctx, x));
    case GGML_UNARY_OP_GELU_ERF: return ggml_mul(ctx, g, gelu_erf_slope(ctx, x));
    case GGML_UNARY_OP_HARDSIGMOID: return ggml_mul(ctx, g, hard_sigmoid_slope(ctx, x));
    case GGML_UNARY_OP_HARDSWISH:
        return ggml_mul(ctx, g, ggml_add(ctx, ggml_hardsigmoid(ctx, x), ggml_mul(ctx, x, hard_sigmoid_slope(ctx, x))));
    default: return ggml_fill(ctx, g, 0); /* the rest are steps */
    }
}

struct ggml_tensor *unary_gradient(struct ggml_context *ctx, struct ggml_tensor *node, struct ggml_tensor *g, int k) {
    return through(ctx, ggml_get_unary_op(node), op_dense_f32(ctx, node->src[k]), op_dense_f32(ctx, node), g);
}

static struct ggml_tensor *half_of(struct ggml_context *ctx, struct ggml_tensor *a, bool second) {
    const int64_t n = a->ne[0] / 2;
    return ggml_view_4d(ctx, a, n, a->ne[1], a->ne[2], a->ne[3], a->nb[1], a->nb[2], a->nb[3],
                        second ? n * sizeof(float) : 0);
}

struct ggml_tensor *glu_gradient(struct ggml_context *ctx, struct ggml_tensor *node, struct ggml_tensor *g, int k) {
    static const enum ggml_unary_op gates[GGML_GLU_OP_COUNT] = {
        [GGML_GLU_OP_REGLU] = GGML_UNARY_OP_RELU,
        [GGML_GLU_OP_GEGLU] = GGML_UNARY_OP_GELU,
        [GGML_GLU_OP_SWIGLU] = GGML_UNARY_OP_SILU,
        [GGML_GLU_OP_GEGLU_ERF] = GGML_UNARY_OP_GELU_ERF,
        [GGML_GLU_OP_GEGLU_QUICK] = GGML_UNARY_OP_GELU_QUICK,
    };
    const struct glu_params params = glu_params_of(node);
    struct ggml_tensor *gate = node->src[1] ? node->src[0] : half_of(ctx, node->src[0], params.swapped);
    struct ggml_tensor *value = node->src[1] ? node->src[1] : half_of(ctx, node->src[0], !params.swapped);
    struct ggml_tensor *opened = ggml_unary(ctx, gate, gates[params.function]);
    struct ggml_tensor *parts[] = {through(ctx, gates[params.function], gate, opened, ggml_mul(ctx, g, value)),
                                   ggml_mul(ctx, g, opened)};
    return node->src[1] ? parts[k] : ggml_concat(ctx, parts[params.swapped], parts[!params.swapped], 0);
}

struct ggml_tensor *function_gradient(struct ggml_context *ctx, struct ggml_tensor *node, struct ggml_tensor *g,
                                      int k) {
    struct ggml_tensor *x = node->src[k];
    const float leak = constant_params_of(node).value;
    switch (node->op) {
    case GGML_OP_SQR: return ggml_scale(ctx, ggml_mul(ctx, g, x), 2);
    case GGML_OP_SQRT: return ggml_scale(ctx, ggml_div(ctx, g, node), 0.5F);
    case GGML_OP_LOG: return ggml_div(ctx, g, x);
    case GGML_OP_SIN: return ggml_mul(ctx, g, ggml_cos(ctx, x));
    case GGML_OP_COS: return ggml_neg(ctx, ggml_mul(ctx, g, ggml_sin(ctx, x)));
    default: return ggml_mul(ctx, g, ggml_scale_bias(ctx, ggml_step(ctx, x), 1 - leak, leak));
    }
}
