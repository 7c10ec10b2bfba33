/* Recurrences whose first states are an operand, and whose last states follow their results. They fail as the ops of
 * ggml/ops.h do, run on the CPU, and have no gradients. ggml/recurrent.h has the same ones with states kept in place.
 *
 * A head's state S has a row for each value of a key and a column for each value of `v`; k'v is an outer product. */
#ifndef GGML_SCANS_H
#define GGML_SCANS_H

#include "context.h"

GGML_BEGIN_DECLS

/* Mamba and Mamba-2. With d = softplus(dt), a token makes S = S * exp(d * A) + B'(d * x), and yields CS.
 *
 *     s {depth, head size, heads, states}, contiguous    ids {sequences} (I32) picks each sequence's first state
 *     x {head size, heads, n, sequences}                 dt {heads, n, sequences}
 *     A {depth or 1, heads}                              B, C {depth, groups of heads, n, sequences}
 *
 * Returns one row: the results in the shape of `x`, then the states {depth, head size, heads, sequences}. */
GGML_API struct ggml_tensor *ggml_ssm_scan(struct ggml_context *ctx, struct ggml_tensor *s, struct ggml_tensor *x,
                                           struct ggml_tensor *dt, struct ggml_tensor *A, struct ggml_tensor *B,
                                           struct ggml_tensor *C, struct ggml_tensor *ids);

/* In the next three, `state` is a contiguous {size * size * heads, sequences}, `tf` is {size, heads}, and the others
 * are {size, heads, n}, with sequences of one length in turn. They return {size * heads, n + size * sequences}: a row
 * for each token, then the states. */

/* Yields r(S + tf * k'v), and then makes S = td * S + k'v. States are stored row by row. */
GGML_API struct ggml_tensor *ggml_rwkv_wkv6(struct ggml_context *ctx, struct ggml_tensor *k, struct ggml_tensor *v,
                                            struct ggml_tensor *r, struct ggml_tensor *tf, struct ggml_tensor *td,
                                            struct ggml_tensor *state);
/* Makes S = g * S + k'v, and yields scale * qS. States are stored row by row. */
GGML_API struct ggml_tensor *ggml_gated_linear_attn(struct ggml_context *ctx, struct ggml_tensor *k,
                                                    struct ggml_tensor *v, struct ggml_tensor *q, struct ggml_tensor *g,
                                                    struct ggml_tensor *state, float scale);
/* Makes S = w * S + k'v + b'(aS), and yields rS. States are stored column by column. */
GGML_API struct ggml_tensor *ggml_rwkv_wkv7(struct ggml_context *ctx, struct ggml_tensor *r, struct ggml_tensor *w,
                                            struct ggml_tensor *k, struct ggml_tensor *v, struct ggml_tensor *a,
                                            struct ggml_tensor *b, struct ggml_tensor *state);

/* A token makes S = exp(g) * S, then S = S + k'(beta * (v - kS)), and yields qS / sqrt(size).
 *
 *     v {size, heads, n, sequences}         q, k {size, heads / x, n, sequences / y}; head h takes h % (heads / x)
 *     g {size or 1, heads, n, sequences}    beta {1, heads, n, sequences}
 *     state {size * size * heads, K, sequences}, column by column; the first of each K is read
 *
 * Returns {size * heads, (n + K * size) * sequences}: the results in the shape of `v`, then all sequences' states after
 * each of the last K tokens. If there are fewer tokens, the first states are zeros. */
GGML_API struct ggml_tensor *ggml_gated_delta_net(struct ggml_context *ctx, struct ggml_tensor *q,
                                                  struct ggml_tensor *k, struct ggml_tensor *v, struct ggml_tensor *g,
                                                  struct ggml_tensor *beta, struct ggml_tensor *state);

GGML_END_DECLS

#endif
