/* Ops that compute. A constructor only describes its result, which a graph computes later.
 *
 * Given a wrong shape or type it returns NULL, and the context keeps the first such error. Given NULL for a required
 * operand it returns NULL, so a chain of calls needs one check at its end. Operands are F32 with contiguous rows unless
 * a comment says otherwise. An _inplace form writes over `a` and returns a view of it. */
#ifndef GGML_OPS_H
#define GGML_OPS_H

#include "context.h"

GGML_BEGIN_DECLS

/* Copies, with any strides. Types convert among F32, F16, BF16, I32 and the quantized types. */

GGML_API struct ggml_tensor *ggml_dup(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_dup_inplace(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_cast(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_type type);
/* Writes the values of `a`, in order, over as many of `b`, and returns a view of `b`. */
GGML_API struct ggml_tensor *ggml_cpy(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
/* A contiguous copy, in the same shape or another of as many values. */
GGML_API struct ggml_tensor *ggml_cont(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_cont_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0);
GGML_API struct ggml_tensor *ggml_cont_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1);
GGML_API struct ggml_tensor *ggml_cont_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                          int64_t ne2);
GGML_API struct ggml_tensor *ggml_cont_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                          int64_t ne2, int64_t ne3);

/* `a` and then `b` along dimension `dim`; their types and other sizes must agree. Quantized rows cannot be
 * lengthened. */
GGML_API struct ggml_tensor *ggml_concat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                         int dim);

/* Arithmetic on F32, F16 and BF16, with any strides. `b` is repeated to the shape of `a`, whose type the result has.
 * `a` may also be quantized. */

GGML_API struct ggml_tensor *ggml_add(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_add_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_sub(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_sub_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_mul(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_mul_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_div(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_div_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

/* The sum in `type`. `a` may be quantized. */
GGML_API struct ggml_tensor *ggml_add_cast(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           enum ggml_type type);
/* Adds to each row of `a` {k, used, n} the row of `b` {k, experts} that `ids` {used, n} (I32) picks. */
GGML_API struct ggml_tensor *ggml_add_id(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                         struct ggml_tensor *ids);

/* a * s + b. This, ggml_clamp and the rotations below also take F16 and BF16, and keep the type. */
GGML_API struct ggml_tensor *ggml_scale(struct ggml_context *ctx, struct ggml_tensor *a, float s);
GGML_API struct ggml_tensor *ggml_scale_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float s);
GGML_API struct ggml_tensor *ggml_scale_bias(struct ggml_context *ctx, struct ggml_tensor *a, float s, float b);
GGML_API struct ggml_tensor *ggml_scale_bias_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float s, float b);

/* Limits each value to [min, max]. It writes over `a`, and returns a view of it. */
GGML_API struct ggml_tensor *ggml_clamp(struct ggml_context *ctx, struct ggml_tensor *a, float min, float max);

/* Functions of each row; ggml/reductions.h has more */

/* (x - mean) / sqrt(variance + eps) */
GGML_API struct ggml_tensor *ggml_norm(struct ggml_context *ctx, struct ggml_tensor *a, float eps);
GGML_API struct ggml_tensor *ggml_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float eps);
/* x / sqrt(mean of squares + eps) */
GGML_API struct ggml_tensor *ggml_rms_norm(struct ggml_context *ctx, struct ggml_tensor *a, float eps);
GGML_API struct ggml_tensor *ggml_rms_norm_inplace(struct ggml_context *ctx, struct ggml_tensor *a, float eps);
GGML_API struct ggml_tensor *ggml_soft_max(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_soft_max_inplace(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_sum_rows(struct ggml_context *ctx, struct ggml_tensor *a);

enum ggml_sort_order { GGML_SORT_ORDER_ASC, GGML_SORT_ORDER_DESC };

/* The I32 indices that sort each row; equal values keep their order. */
GGML_API struct ggml_tensor *ggml_argsort(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_sort_order order);
/* A view of the first `k` indices in descending order. */
GGML_API struct ggml_tensor *ggml_argsort_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k);

/* Weights. `a` and `as` may be of any float or quantized type. An index out of range fails the compute. */

/* Picks rows of `a` {k, rows, p, q} by `b` {n, p, q} (I32). Returns {k, n, p, q}: F32, or I32 if `a` is. */
GGML_API struct ggml_tensor *ggml_get_rows(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

/* Multiplies each row of `a` {k, m, p, q} with each row of `b` {k, n, p * x, q * y}. Returns {m, n, p * x, q * y};
 * a matrix of `a` serves x (and y) neighbouring matrices of `b`. A `b` that is not F32 is converted first. */
GGML_API struct ggml_tensor *ggml_mul_mat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

enum ggml_prec { GGML_PREC_DEFAULT = 0, GGML_PREC_F32 = 10 };
enum ggml_op_hint { GGML_HINT_NONE = 0, GGML_HINT_SRC0_IS_HADAMARD = 1 };

/* These change no result: every product sums in F32, whatever its weights. */
GGML_API void ggml_mul_mat_set_prec(struct ggml_tensor *a, enum ggml_prec prec);
GGML_API void ggml_mul_mat_set_hint(struct ggml_tensor *a, enum ggml_op_hint hint);

/* The sum of the outer products of the rows of `a` {m, k, p, q} and `b` {n, k, p * x, q * y}, which may have any
 * strides. Returns {m, n, p * x, q * y}. */
GGML_API struct ggml_tensor *ggml_out_prod(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

/* Multiplies rows of `b` {k, used or a divisor of it, n} with the matrices of `as` {k, m, experts} that `ids` {used, n}
 * (I32) picks. Returns {m, used, n}. */
GGML_API struct ggml_tensor *ggml_mul_mat_id(struct ggml_context *ctx, struct ggml_tensor *as, struct ggml_tensor *b,
                                             struct ggml_tensor *ids);

/* Solves AX = B if `left`, and otherwise XA = B, for each square matrix of `a` and the matrix of `b` at its place. Only
 * the lower or the upper triangle of `a` is read; with `uni` its diagonal counts as ones. Returns the shape of `b`. */
GGML_API struct ggml_tensor *ggml_solve_tri(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                            bool left, bool lower, bool uni);

/* Rotary positions */

#define GGML_ROPE_TYPE_NORMAL 0 /* pair i is values 2i and 2i + 1 */
#define GGML_ROPE_TYPE_NEOX 2   /* pair i is values i and i + n_dims / 2 */
/* These three are for ggml_rope_multi, and pair values as NEOX does. */
#define GGML_ROPE_TYPE_MROPE 8   /* the axes take runs of pairs in turn */
#define GGML_ROPE_TYPE_IMROPE 40 /* the first three axes take single pairs in turn, and the fourth those left over */
#define GGML_ROPE_TYPE_VISION 24 /* as MROPE, but `n_dims` counts pairs, and each run starts at the first frequency */
#define GGML_MROPE_SECTIONS 4

/* Rotates the first `n_dims` values of each row of `a` {head size, heads, n, any} for the positions `b` {n} (I32):
 * pair i by position * 10000^(-2i / n_dims). */
GGML_API struct ggml_tensor *ggml_rope(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                       int n_dims, int mode);
GGML_API struct ggml_tensor *ggml_rope_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                               int n_dims, int mode);

/* Pair i turns by angle = position * freq_base^(-2i / n_dims) / c[i], times `freq_scale`, and is then multiplied by
 * `attn_factor`. `c` {n_dims / 2} may be NULL.
 * An `ext_factor` other than zero selects YaRN. With mix = ext_factor * (1 - clamp((i - low) / (high - low), 0, 1)),
 * the pair turns by angle * (freq_scale * (1 - mix) + mix), and `attn_factor` gains 1 + 0.1 * ln(1 / freq_scale). */
GGML_API struct ggml_tensor *ggml_rope_ext(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           struct ggml_tensor *c, int n_dims, int mode, int n_ctx_orig, float freq_base,
                                           float freq_scale, float ext_factor, float attn_factor, float beta_fast,
                                           float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_ext_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                   struct ggml_tensor *b, struct ggml_tensor *c, int n_dims, int mode,
                                                   int n_ctx_orig, float freq_base, float freq_scale, float ext_factor,
                                                   float attn_factor, float beta_fast, float beta_slow);

/* Turns by the opposite angles, which is the gradient of ggml_rope_ext. */
GGML_API struct ggml_tensor *ggml_rope_ext_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                struct ggml_tensor *c, int n_dims, int mode, int n_ctx_orig,
                                                float freq_base, float freq_scale, float ext_factor, float attn_factor,
                                                float beta_fast, float beta_slow);

/* ggml_rope_ext for positions on four axes, such as time, height and width. `b` {4 * n} holds one axis after another,
 * and `sections` says how many pairs follow each axis. */
GGML_API struct ggml_tensor *ggml_rope_multi(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             struct ggml_tensor *c, int n_dims, int sections[GGML_MROPE_SECTIONS],
                                             int mode, int n_ctx_orig, float freq_base, float freq_scale,
                                             float ext_factor, float attn_factor, float beta_fast, float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_multi_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                     struct ggml_tensor *b, struct ggml_tensor *c, int n_dims,
                                                     int sections[GGML_MROPE_SECTIONS], int mode, int n_ctx_orig,
                                                     float freq_base, float freq_scale, float ext_factor,
                                                     float attn_factor, float beta_fast, float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_multi_back(struct ggml_context *ctx, struct ggml_tensor *a,
                                                  struct ggml_tensor *b, struct ggml_tensor *c, int n_dims,
                                                  int sections[GGML_MROPE_SECTIONS], int mode, int n_ctx_orig,
                                                  float freq_base, float freq_scale, float ext_factor,
                                                  float attn_factor, float beta_fast, float beta_slow);

/* YaRN's low and high: the pairs that turn `beta_fast` and `beta_slow` times in `n_ctx_orig` positions. */
GGML_API void ggml_rope_yarn_corr_dims(int n_dims, int n_ctx_orig, float freq_base, float beta_fast, float beta_slow,
                                       float dims[2]);

GGML_END_DECLS

#endif
