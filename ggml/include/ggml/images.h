/* Convolution, pooling and resizing. They fail as the ops of ggml/ops.h do. */
#ifndef GGML_IMAGES_H
#define GGML_IMAGES_H

#include "context.h"

GGML_BEGIN_DECLS

/* Images are {w, h, channels, n} and signals {length, channels, n}. `a` is the kernel and `b` the input, of any float
 * type; results are F32. sN, pN and dN are the stride, the zeros at each end, and the dilation along dimension N.
 * The CPU fuses a convolution with a bias for each channel, a residual and a unary op that follow it. */

/* `a` {kw, kh, channels, outputs} */
GGML_API struct ggml_tensor *ggml_conv_2d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                          int s0, int s1, int p0, int p1, int d0, int d1);
GGML_API struct ggml_tensor *ggml_conv_2d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 int s0, int s1, int p0, int p1, int d0, int d1);
/* With the kernel's size as the stride and no padding. */
GGML_API struct ggml_tensor *ggml_conv_2d_sk_p0(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
/* With a stride of 1 and half the kernel as padding. */
GGML_API struct ggml_tensor *ggml_conv_2d_s1_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

/* Depthwise: `a` {kw, kh, 1, channels} */
GGML_API struct ggml_tensor *ggml_conv_2d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             int s0, int s1, int p0, int p1, int d0, int d1);
GGML_API struct ggml_tensor *ggml_conv_2d_dw_direct(struct ggml_context *ctx, struct ggml_tensor *a,
                                                    struct ggml_tensor *b, int s0, int s1, int p0, int p1, int d0,
                                                    int d1);

/* `a` {k, channels, outputs}, or {k, 1, channels} if depthwise. The _ph forms pad by k / 2. */
GGML_API struct ggml_tensor *ggml_conv_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                          int s0, int p0, int d0);
GGML_API struct ggml_tensor *ggml_conv_1d_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             int s, int d);
GGML_API struct ggml_tensor *ggml_conv_1d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             int s0, int p0, int d0);
GGML_API struct ggml_tensor *ggml_conv_1d_dw_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                int s0, int d0);

/* Transposed: `a` {k, outputs, channels} or {kw, kh, outputs, channels}. A length becomes
 * (length - 1) * stride + dilation * (k - 1) + 1 - 2 * padding. */
GGML_API struct ggml_tensor *ggml_conv_transpose_1d(struct ggml_context *ctx, struct ggml_tensor *a,
                                                    struct ggml_tensor *b, int s0, int p0, int d0);
GGML_API struct ggml_tensor *ggml_conv_transpose_2d_p0(struct ggml_context *ctx, struct ggml_tensor *a,
                                                       struct ggml_tensor *b, int stride);

/* The patches of `b` that a kernel of the shape of `a` meets: {kw * kh * channels, out w, out h, n}, or
 * {k * channels, out length, n}. */
GGML_API struct ggml_tensor *ggml_im2col(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                         int s1, int p0, int p1, int d0, int d1, bool is_2D, enum ggml_type dst_type);

/* Volumes of IC channels: `a` {kw, kh, kd, IC * outputs} and `b` {w, h, d, IC * n} give
 * {out w, out h, out d, outputs * n}, or the patches {kw * kh * kd * IC, out w, out h, out d * n}. */
GGML_API struct ggml_tensor *ggml_conv_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                          int64_t IC, int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1,
                                          int d2);
GGML_API struct ggml_tensor *ggml_conv_3d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2,
                                                 int n_channels, int n_batch, int n_channels_out);
GGML_API struct ggml_tensor *ggml_im2col_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                            int64_t IC, int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1,
                                            int d2, enum ggml_type dst_type);

/* Depthwise and unpadded: `sx` {length, channels, n} and `c` {k, channels} give {channels, length - k + 1, n}. */
GGML_API struct ggml_tensor *ggml_ssm_conv(struct ggml_context *ctx, struct ggml_tensor *sx, struct ggml_tensor *c);

enum ggml_op_pool { GGML_OP_POOL_MAX, GGML_OP_POOL_AVG, GGML_OP_POOL_COUNT };

/* Windows of kN values along dimension N. A maximum ignores the padding, and so does the average of ggml_pool_1d; that
 * of ggml_pool_2d counts it as zeros. A padding of 0.5 adds one value at the end only. */
GGML_API struct ggml_tensor *ggml_pool_1d(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_op_pool op, int k0,
                                          int s0, int p0);
GGML_API struct ggml_tensor *ggml_pool_2d(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_op_pool op, int k0,
                                          int k1, int s0, int s1, float p0, float p1);

enum ggml_scale_mode {
    GGML_SCALE_MODE_NEAREST,
    GGML_SCALE_MODE_BILINEAR,
    GGML_SCALE_MODE_BICUBIC,
    GGML_SCALE_MODE_COUNT
};

enum ggml_scale_flag {
    GGML_SCALE_FLAG_ALIGN_CORNERS = 1 << 8,
    GGML_SCALE_FLAG_ANTIALIAS = 1 << 9, /* only with GGML_SCALE_MODE_BILINEAR */
};

/* Resizes by a mode and its flags, as PyTorch does. Dimensions 2 and 3 always take the nearest value. */
GGML_API struct ggml_tensor *ggml_interpolate(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                              int64_t ne2, int64_t ne3, uint32_t mode);
/* Multiplies the width and the height. */
GGML_API struct ggml_tensor *ggml_upscale(struct ggml_context *ctx, struct ggml_tensor *a, int scale_factor,
                                          enum ggml_scale_mode mode);

GGML_END_DECLS

#endif
