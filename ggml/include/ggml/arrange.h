/* Ops that repeat, pad, place and generate values. They fail as those of ggml/ops.h do. */
#ifndef GGML_ARRANGE_H
#define GGML_ARRANGE_H

#include "context.h"

GGML_BEGIN_DECLS

/* Repeating, padding and rolling take any type that is not quantized, with any strides. */

/* Whole copies of `a` in the shape of `b`, or in the given one. */
GGML_API struct ggml_tensor *ggml_repeat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_repeat_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                            int64_t ne2, int64_t ne3);

/* Adds `pN` or `rpN` values at the end of dimension N, and `lpN` at its start: zeros, or those of the other end. */
GGML_API struct ggml_tensor *ggml_pad(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1, int p2, int p3);
GGML_API struct ggml_tensor *ggml_pad_circular(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1, int p2,
                                               int p3);
GGML_API struct ggml_tensor *ggml_pad_ext(struct ggml_context *ctx, struct ggml_tensor *a, int lp0, int rp0, int lp1,
                                          int rp1, int lp2, int rp2, int lp3, int rp3);
GGML_API struct ggml_tensor *ggml_pad_ext_circular(struct ggml_context *ctx, struct ggml_tensor *a, int lp0, int rp0,
                                                   int lp1, int rp1, int lp2, int rp2, int lp3, int rp3);

/* Mirrors `p0` values before each row and `p1` after it, each fewer than it has: 1 2 3 can become 3 2 1 2 3 2. */
GGML_API struct ggml_tensor *ggml_pad_reflect_1d(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1);

/* Moves values toward the end of each dimension; those that pass it come in at its start. */
GGML_API struct ggml_tensor *ggml_roll(struct ggml_context *ctx, struct ggml_tensor *a, int shift0, int shift1,
                                       int shift2, int shift3);

/* A contiguous `a`, with `b` written over (set) or added to (acc) the view of it that has these strides and offset.
 * The short forms keep the strides of `a`. */
GGML_API struct ggml_tensor *ggml_set(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                      size_t nb1, size_t nb2, size_t nb3, size_t offset);
GGML_API struct ggml_tensor *ggml_set_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              size_t nb1, size_t nb2, size_t nb3, size_t offset);
GGML_API struct ggml_tensor *ggml_set_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                         size_t offset);
GGML_API struct ggml_tensor *ggml_set_1d_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 size_t offset);
GGML_API struct ggml_tensor *ggml_set_2d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                         size_t nb1, size_t offset);
GGML_API struct ggml_tensor *ggml_set_2d_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 size_t nb1, size_t offset);
GGML_API struct ggml_tensor *ggml_acc(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                      size_t nb1, size_t nb2, size_t nb3, size_t offset);
GGML_API struct ggml_tensor *ggml_acc_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              size_t nb1, size_t nb2, size_t nb3, size_t offset);

/* Writes the rows of `b` {k, n, p, q} over those of `a` {k, rows, p, q} that `c` {n, p / x, q / y} (I32 or I64) names,
 * and returns a view of `a`, which may be of any float or quantized type. An index out of range fails the compute. */
GGML_API struct ggml_tensor *ggml_set_rows(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           struct ggml_tensor *c);

/* Turns each row {n, 1, p, q} into the diagonal of a matrix {n, n, p, q}. */
GGML_API struct ggml_tensor *ggml_diag(struct ggml_context *ctx, struct ggml_tensor *a);

/* In row r, replaces the values after column n_past + r by minus infinity, or by zero. */
GGML_API struct ggml_tensor *ggml_diag_mask_inf(struct ggml_context *ctx, struct ggml_tensor *a, int n_past);
GGML_API struct ggml_tensor *ggml_diag_mask_inf_inplace(struct ggml_context *ctx, struct ggml_tensor *a, int n_past);
GGML_API struct ggml_tensor *ggml_diag_mask_zero(struct ggml_context *ctx, struct ggml_tensor *a, int n_past);
GGML_API struct ggml_tensor *ggml_diag_mask_zero_inplace(struct ggml_context *ctx, struct ggml_tensor *a, int n_past);

enum ggml_tri_type { GGML_TRI_TYPE_UPPER_DIAG, GGML_TRI_TYPE_UPPER, GGML_TRI_TYPE_LOWER_DIAG, GGML_TRI_TYPE_LOWER };

/* Keeps a triangle of each matrix, with its diagonal or without, and makes the rest zero. */
GGML_API struct ggml_tensor *ggml_tri(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_tri_type type);

/* start, start + step and so on, up to but without `stop`. */
GGML_API struct ggml_tensor *ggml_arange(struct ggml_context *ctx, float start, float stop, float step);

/* For `timesteps` {n}, returns {dim, n}: the cosines and then the sines of t * max_period^(-i / (dim / 2)). An odd
 * `dim` ends with a zero. */
GGML_API struct ggml_tensor *ggml_timestep_embedding(struct ggml_context *ctx, struct ggml_tensor *timesteps, int dim,
                                                     int max_period);

GGML_END_DECLS

#endif
