/* The gradients that have a public name, and the steps of the optimizers. */
#include "core/context.h"
#include "ops/rules.h"

struct ggml_tensor *ggml_silu_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    struct ggml_tensor *gate = ggml_sigmoid(ctx, b);
    struct ggml_tensor *rest = ggml_mul(ctx, ggml_scale_bias(ctx, gate, -1, 1), b);
    return ggml_mul(ctx, a, ggml_mul(ctx, gate, ggml_scale_bias(ctx, rest, 1, 1)));
}

struct ggml_tensor *ggml_rms_norm_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                       float eps) {
    struct ggml_tensor *variance = ggml_scale_bias(ctx, ggml_mean(ctx, ggml_sqr(ctx, b)), 1, eps);
    struct ggml_tensor *along = ggml_div(ctx, ggml_mean(ctx, ggml_mul(ctx, a, b)), variance);
    return ggml_div(ctx, ggml_sub(ctx, a, ggml_mul(ctx, b, along)), ggml_sqrt(ctx, variance));
}

struct ggml_tensor *ggml_soft_max_ext_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           float scale, float max_bias) {
    GGML_UNUSED(max_bias); /* it scales only the mask */
    struct ggml_tensor *centred = ggml_sub(ctx, a, ggml_sum_rows(ctx, ggml_mul(ctx, a, b)));
    return ggml_scale(ctx, ggml_mul(ctx, centred, b), scale);
}

struct ggml_tensor *ggml_soft_max_ext_back_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                   struct ggml_tensor *b, float scale, float max_bias) {
    return ggml_cpy(ctx, ggml_soft_max_ext_back(ctx, a, b, scale, max_bias), a);
}

struct ggml_tensor *ggml_cross_entropy_loss_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 struct ggml_tensor *c) {
    struct ggml_tensor *excess = ggml_sub(ctx, ggml_mul(ctx, ggml_soft_max(ctx, b), ggml_sum_rows(ctx, c)), c);
    return ggml_mul(ctx, excess, ggml_scale(ctx, a, 1 / (float)ggml_nrows(b)));
}

bool opt_step_rule(struct ggml_tensor *node) {
    const int last = op_info_of(node->op)->n_required - 1, n_settings = node->op == GGML_OP_OPT_STEP_ADAMW ? 7 : 2;
    for (int i = 0; i <= last; i++) {
        if (!require_type(node->src[i], GGML_TYPE_F32) || !require_contiguous(node->src[i]) ||
            (i < last && !require_same_shape(node->src[0], node->src[i])))
            return false;
    }
    return ggml_nelements(node->src[last]) == n_settings ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must hold %d settings", TENSOR_TEXT(node->src[last]), n_settings);
}

struct ggml_tensor *ggml_opt_step_adamw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *grad,
                                        struct ggml_tensor *m, struct ggml_tensor *v,
                                        struct ggml_tensor *adamw_params) {
    struct ggml_tensor draft = op_draft(GGML_OP_OPT_STEP_ADAMW, a, grad, m);
    draft.src[3] = v;
    draft.src[4] = adamw_params;
    return op_finish_in_place(ctx, draft, true);
}

struct ggml_tensor *ggml_opt_step_sgd(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *grad,
                                      struct ggml_tensor *sgd_params) {
    return op_finish_in_place(ctx, op_draft(GGML_OP_OPT_STEP_SGD, a, grad, sgd_params), true);
}
