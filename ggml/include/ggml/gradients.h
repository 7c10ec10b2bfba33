/* The ops that gradients and optimizers are made of. They fail as those of ggml/ops.h do. */
#ifndef GGML_GRADIENTS_H
#define GGML_GRADIENTS_H

#include "images.h"

GGML_BEGIN_DECLS

/* In a _back op, `a` is the gradient of the forward op's result, and the result is the gradient of its input. */

/* Sums `a` down to the shape of `b`. */
GGML_API struct ggml_tensor *ggml_repeat_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
/* Adds each row of `a` to the row that `b` names, in zeros of the shape of `c`. */
GGML_API struct ggml_tensor *ggml_get_rows_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                struct ggml_tensor *c);
/* `b` is the forward op's input. */
GGML_API struct ggml_tensor *ggml_silu_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_rms_norm_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                float eps);
/* `b` is the forward op's result. */
GGML_API struct ggml_tensor *ggml_soft_max_ext_back(struct ggml_context *ctx, struct ggml_tensor *a,
                                                    struct ggml_tensor *b, float scale, float max_bias);
GGML_API struct ggml_tensor *ggml_soft_max_ext_back_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                            struct ggml_tensor *b, float scale, float max_bias);
/* `b` is the kernel, and `ne` the shape of the input. */
GGML_API struct ggml_tensor *ggml_im2col_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              int64_t *ne, int s0, int s1, int p0, int p1, int d0, int d1, bool is_2D);
/* `af` is the forward op's input. Of equal maxima, the first gets the gradient. */
GGML_API struct ggml_tensor *ggml_pool_2d_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *af,
                                               enum ggml_op_pool op, int k0, int k1, int s0, int s1, float p0,
                                               float p1);
/* `b` holds the logits and `c` the probabilities. */
GGML_API struct ggml_tensor *ggml_cross_entropy_loss_back(struct ggml_context *ctx, struct ggml_tensor *a,
                                                          struct ggml_tensor *b, struct ggml_tensor *c);

/* Steps of an optimizer, which write over the contiguous weights `a` and their moments `m` and `v`. `adamw_params`
 * holds alpha, beta1, beta2, eps, the weight decay, 1 / (1 - beta1^t) and 1 / (1 - beta2^t) for step t. `sgd_params`
 * holds alpha and the weight decay. */
GGML_API struct ggml_tensor *ggml_opt_step_adamw(struct ggml_context *ctx, struct ggml_tensor *a,
                                                 struct ggml_tensor *grad, struct ggml_tensor *m, struct ggml_tensor *v,
                                                 struct ggml_tensor *adamw_params);
GGML_API struct ggml_tensor *ggml_opt_step_sgd(struct ggml_context *ctx, struct ggml_tensor *a,
                                               struct ggml_tensor *grad, struct ggml_tensor *sgd_params);

GGML_END_DECLS

#endif
