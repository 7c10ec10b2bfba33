/* Sums, ranks, norms and losses. They fail as the ops of ggml/ops.h do. */
#ifndef GGML_REDUCTIONS_H
#define GGML_REDUCTIONS_H

#include "context.h"

GGML_BEGIN_DECLS

/* One value, of the float type of `a`: the sum of all. */
GGML_API struct ggml_tensor *ggml_sum(struct ggml_context *ctx, struct ggml_tensor *a);
/* The mean of each row, as a row of one value. */
GGML_API struct ggml_tensor *ggml_mean(struct ggml_context *ctx, struct ggml_tensor *a);
/* The running sums along each row. */
GGML_API struct ggml_tensor *ggml_cumsum(struct ggml_context *ctx, struct ggml_tensor *a);

/* For a matrix {k, n}, the I32 index {n} of each row's largest value; of equal ones, the last. */
GGML_API struct ggml_tensor *ggml_argmax(struct ggml_context *ctx, struct ggml_tensor *a);
/* The I32 indices of the `k` largest values of each row. */
GGML_API struct ggml_tensor *ggml_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k);
/* One I64: in how many places two I32 tensors of one shape agree. */
GGML_API struct ggml_tensor *ggml_count_equal(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

/* Each row divided by its length, or by `eps` if that is more. */
GGML_API struct ggml_tensor *ggml_l2_norm(struct ggml_context *ctx, struct ggml_tensor *a, float eps);
GGML_API struct ggml_tensor *ggml_l2_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float eps);

/* ggml_norm over each group of channels of `a` {w, h, channels, n}. A group has channels / n_groups of them, rounded
 * up, and the last has the rest. */
GGML_API struct ggml_tensor *ggml_group_norm(struct ggml_context *ctx, struct ggml_tensor *a, int n_groups, float eps);
GGML_API struct ggml_tensor *ggml_group_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, int n_groups,
                                                     float eps);

/* One value: the mean over the rows of -sum(b * ln(soft_max(a))), for logits `a` and probabilities `b`. */
GGML_API struct ggml_tensor *ggml_cross_entropy_loss(struct ggml_context *ctx, struct ggml_tensor *a,
                                                     struct ggml_tensor *b);

GGML_END_DECLS

#endif
