/* Convolution in three dimensions: the slices that the kernel meets at each depth become the channels of an image. */
#include <inttypes.h>

#include "core/context.h"
#include "ops/rules.h"

struct flattened {
    struct ggml_tensor *kernel; /* {kw, kh, kd * channels, outputs} */
    struct ggml_tensor *images; /* {w, h, kd * channels, depth * n} */
    int64_t depth, n;           /* of the result */
};

static struct flattened flatten(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                int64_t n_channels, int stride, int padding, int dilation) {
    if (!a || !b) return (struct flattened){.images = context_refuse_null(ctx)};
    if (n_channels < 1 || !divides(n_channels, a->ne[3]) || !divides(n_channels, b->ne[3]) || ggml_is_empty(a) ||
        ggml_is_empty(b)) {
        ggml_set_error(GGML_ERROR_INVALID, "%s and %s are not a kernel and volumes of %" PRId64 " channels",
                       TENSOR_TEXT(a), TENSOR_TEXT(b), n_channels);
        return (struct flattened){.images = op_refuse(ctx, GGML_OP_CONV_3D)};
    }
    const int64_t n = b->ne[3] / n_channels, n_slices = a->ne[2] * n_channels;
    struct ggml_tensor *kernel =
        ggml_reshape_4d(ctx, op_contiguous(ctx, a), a->ne[0], a->ne[1], n_slices, a->ne[3] / n_channels);
    struct ggml_tensor *column = ggml_view_3d(ctx, kernel, 1, a->ne[2], n_channels, 0, 0, 0);
    struct ggml_tensor *slices =
        ggml_reshape_4d(ctx, op_contiguous(ctx, b), b->ne[0] * b->ne[1], b->ne[2], n_channels, n);
    struct ggml_tensor *met = ggml_im2col(ctx, column, slices, 1, stride, 0, padding, 1, dilation, true, GGML_TYPE_F32);
    if (!met) return (struct flattened){0};
    return (struct flattened){kernel,
                              ggml_cont_4d(ctx, ggml_transpose(ctx, met), b->ne[0], b->ne[1], n_slices, met->ne[2] * n),
                              met->ne[2], n};
}

struct ggml_tensor *ggml_im2col_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int64_t IC,
                                   int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2,
                                   enum ggml_type dst_type) {
    const struct flattened flat = flatten(ctx, a, b, IC, s2, p2, d2);
    return ggml_im2col(ctx, flat.kernel, flat.images, s0, s1, p0, p1, d0, d1, true, dst_type);
}

struct ggml_tensor *ggml_conv_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int64_t IC,
                                 int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2) {
    const struct flattened flat = flatten(ctx, a, b, IC, s2, p2, d2);
    struct ggml_tensor *images = ggml_conv_2d(ctx, flat.kernel, flat.images, s0, s1, p0, p1, d0, d1);
    if (!images) return NULL;
    const int64_t *ne = images->ne, n = flat.n;
    struct ggml_tensor *planes = ggml_reshape_4d(ctx, images, ne[0] * ne[1], ne[2], flat.depth, n);
    return ggml_cont_4d(ctx, ggml_permute(ctx, planes, 0, 2, 1, 3), ne[0], ne[1], flat.depth, ne[2] * n);
}

struct ggml_tensor *ggml_conv_3d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                        int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2, int n_channels,
                                        int n_batch, int n_channels_out) {
    if (a && b &&
        !require_pair(a->ne[3] == (int64_t)n_channels * n_channels_out && b->ne[3] == (int64_t)n_channels * n_batch, a,
                      b, "disagree with the numbers of channels and volumes"))
        return op_refuse(ctx, GGML_OP_CONV_3D);
    return ggml_conv_3d(ctx, a, b, n_channels, s0, s1, s2, p0, p1, p2, d0, d1, d2);
}
