/* Attention under a mask; ggml/paged.h has attention over a cache. These fail as the ops of ggml/ops.h do. */
#ifndef GGML_ATTENTION_H
#define GGML_ATTENTION_H

#include "ops.h"

GGML_BEGIN_DECLS

/* soft_max(a * scale + mask * slope) for `a` {keys, n, heads, q}. `mask` {keys, n or more, heads / x, q / y} is F32,
 * F16 or NULL, and is repeated. The slope is 1, or the head's ALiBi slope if `max_bias` is above zero. A row that is
 * masked throughout gives zeros. */
GGML_API struct ggml_tensor *ggml_soft_max_ext(struct ggml_context *ctx, struct ggml_tensor *a,
                                               struct ggml_tensor *mask, float scale, float max_bias);
GGML_API struct ggml_tensor *ggml_soft_max_ext_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                       struct ggml_tensor *mask, float scale, float max_bias);

/* Weighs `v` {dv, keys, heads / x, batch} by ggml_soft_max_ext of the products of `q` {d, n, heads, batch} and `k`
 * {d, keys, heads / x, batch}, without storing those. `k` and `v` may be of any float or quantized type. Unless
 * `logit_softcap` is zero, a scaled product s becomes cap * tanh(s / cap). Returns {dv, heads, n, batch}. */
GGML_API struct ggml_tensor *ggml_flash_attn_ext(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k,
                                                 struct ggml_tensor *v, struct ggml_tensor *mask, float scale,
                                                 float max_bias, float logit_softcap);

/* Gives each head of the op `a` one more score, from `sinks` {heads}, whose weight is dropped. Call these before `a`
 * joins a graph. A wrong argument fails the compute. */
GGML_API void ggml_soft_max_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks);
GGML_API void ggml_flash_attn_ext_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks);

/* The precision is only recorded: attention always sums in F32. */
GGML_API void ggml_flash_attn_ext_set_prec(struct ggml_tensor *a, enum ggml_prec prec);
GGML_API enum ggml_prec ggml_flash_attn_ext_get_prec(const struct ggml_tensor *a);

/* Cuts `a` {c, w0, h0} into windows {c, w, w, count}, row by row and padded with zeros; and joins them again. */
GGML_API struct ggml_tensor *ggml_win_part(struct ggml_context *ctx, struct ggml_tensor *a, int w);
GGML_API struct ggml_tensor *ggml_win_unpart(struct ggml_context *ctx, struct ggml_tensor *a, int w0, int h0, int w);

/* From a table `a` {c, 2 * kh - 1}, returns {c, kh, qh} with row q - k + kh - 1 for key k and query q. `qh` must equal
 * `kh`. */
GGML_API struct ggml_tensor *ggml_get_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, int qh, int kh);

/* Adds to the scores `a` {kw * kh, qw * qh, n} a term for the key's column from `pw` {kw, qw, qh, n}, and one for its
 * row from `ph` {kh, qw, qh, n}. */
GGML_API struct ggml_tensor *ggml_add_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                              struct ggml_tensor *ph);
GGML_API struct ggml_tensor *ggml_add_rel_pos_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *pw, struct ggml_tensor *ph);

GGML_END_DECLS

#endif
