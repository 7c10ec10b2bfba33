#include "core/context.h"
#include "ops/rules.h"
#include "ops/windows.h"

static struct window_params in_2d(int s0, int s1, int p0, int p1, int d0, int d1) {
    return (struct window_params){{s0, s1}, {p0, p1}, {d0, d1}, true};
}

static struct window_params in_1d(int stride, int padding, int dilation) {
    return (struct window_params){{stride, 1}, {padding, 0}, {dilation, 1}, false};
}

/* Sets `places` to the number of the kernel's places in the input, across and down. */
static bool count_places(const struct ggml_tensor *kernel, const struct ggml_tensor *input, struct window_params params,
                         int64_t places[2]) {
    const struct planes taps = planes_of(kernel, params.is_2d), image = planes_of(input, params.is_2d);
    if (!require_pair(!ggml_is_empty(kernel) && (params.is_2d || (ggml_is_3d(kernel) && ggml_is_3d(input))), kernel,
                      input, "are not a kernel and its input"))
        return false;
    for (int dim = 0; dim < 2; dim++) {
        if (params.stride[dim] < 1 || params.dilation[dim] < 1 || params.padding[dim] < 0)
            return ggml_set_error(GGML_ERROR_INVALID,
                                  "strides and dilations must be positive, and padding not negative");
        const int64_t last = image.ne[dim] + 2 * (int64_t)params.padding[dim] - 1;
        if (!require_pair(last >= 0 && taps.ne[dim] - 1 <= last / params.dilation[dim], kernel, input,
                          "disagree: the kernel is larger than the padded input"))
            return false;
        places[dim] = (last - (taps.ne[dim] - 1) * params.dilation[dim]) / params.stride[dim] + 1;
    }
    return true;
}

bool conv_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *kernel = node->src[0], *input = node->src[1];
    const struct window_params params = window_params_of(node);
    const struct planes taps = planes_of(kernel, params.is_2d), image = planes_of(input, params.is_2d);
    const bool channels_agree =
        node->op == GGML_OP_CONV_2D ? taps.ne[2] == image.ne[2] : taps.ne[2] == 1 && taps.ne[3] == image.ne[2];
    int64_t places[2] = {0};
    node->type = GGML_TYPE_F32;
    if (!require_weights(kernel) || !require_contiguous(kernel) || !require_type(input, GGML_TYPE_F32) ||
        !count_places(kernel, input, params, places) ||
        !require_pair(channels_agree, kernel, input, "differ in their channels"))
        return false;
    if (params.is_2d) {
        set_shape(node, places[0], places[1], taps.ne[3], image.ne[3]);
    } else {
        set_shape(node, places[0], taps.ne[3], image.ne[3], 1);
    }
    return true;
}

static bool shape_patches(struct ggml_tensor *patches, const struct ggml_tensor *kernel,
                          const struct ggml_tensor *input, struct window_params params) {
    const struct planes taps = planes_of(kernel, params.is_2d), image = planes_of(input, params.is_2d);
    int64_t places[2] = {0};
    if (!count_places(kernel, input, params, places) ||
        !require_pair(taps.ne[2] == image.ne[2], kernel, input, "differ in their channels"))
        return false;
    set_shape(patches, taps.ne[0] * taps.ne[1] * taps.ne[2], places[0], params.is_2d ? places[1] : image.ne[3],
              params.is_2d ? image.ne[3] : 1);
    return true;
}

bool im2col_rule(struct ggml_tensor *node) {
    node->type = GGML_TYPE_F32;
    return require_type(node->src[1], GGML_TYPE_F32) &&
           shape_patches(node, node->src[0], node->src[1], window_params_of(node));
}

bool im2col_back_rule(struct ggml_tensor *node) {
    struct ggml_tensor expected = {.type = GGML_TYPE_F32};
    return require_rows_of(node->src[0], GGML_TYPE_F32) && tensor_pack_strides(node) &&
           shape_patches(&expected, node->src[1], node, window_params_of(node)) &&
           require_same_shape(node->src[0], &expected);
}

struct ggml_tensor *op_windows(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *kernel,
                               struct ggml_tensor *input, struct window_params params) {
    if (input && input->type != GGML_TYPE_F32) input = op_dense_f32(ctx, input);
    struct ggml_tensor draft = op_draft(op, op == GGML_OP_IM2COL ? kernel : op_contiguous(ctx, kernel), input, NULL);
    memcpy(draft.op_params, &params, sizeof params);
    return op_finish(ctx, draft);
}

struct ggml_tensor *op_scatter_patches(struct ggml_context *ctx, struct ggml_tensor *patches,
                                       struct ggml_tensor *kernel, const int64_t *ne, struct window_params params) {
    if (!ne) return context_refuse_null(ctx);
    struct ggml_tensor draft = op_draft(GGML_OP_IM2COL_BACK, patches, kernel, NULL);
    memcpy(draft.ne, ne, sizeof draft.ne);
    memcpy(draft.op_params, &params, sizeof params);
    return op_finish(ctx, draft);
}

struct ggml_tensor *op_conv_transposed(struct ggml_context *ctx, struct ggml_tensor *kernel, struct ggml_tensor *input,
                                       const int64_t *ne, struct window_params params) {
    if (!kernel || !input) return context_refuse_null(ctx);
    const struct planes taps = planes_of(kernel, params.is_2d);
    struct ggml_tensor *filters =
        ggml_reshape_2d(ctx, op_contiguous(ctx, kernel), taps.ne[0] * taps.ne[1] * taps.ne[2], taps.ne[3]);
    struct ggml_tensor *pixels = params.is_2d ? ggml_permute(ctx, input, 1, 2, 0, 3) : ggml_transpose(ctx, input);
    struct ggml_tensor *patches =
        ggml_mul_mat(ctx, op_dense_f32(ctx, ggml_transpose(ctx, filters)), op_dense_f32(ctx, pixels));
    return op_scatter_patches(ctx, patches, kernel, ne, params);
}

struct ggml_tensor *ggml_conv_2d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int s1,
                                 int p0, int p1, int d0, int d1) {
    return op_windows(ctx, GGML_OP_CONV_2D, a, b, in_2d(s0, s1, p0, p1, d0, d1));
}

struct ggml_tensor *ggml_conv_2d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                        int s1, int p0, int p1, int d0, int d1) {
    return ggml_conv_2d(ctx, a, b, s0, s1, p0, p1, d0, d1);
}

struct ggml_tensor *ggml_conv_2d_sk_p0(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return a ? ggml_conv_2d(ctx, a, b, (int)a->ne[0], (int)a->ne[1], 0, 0, 1, 1) : context_refuse_null(ctx);
}

struct ggml_tensor *ggml_conv_2d_s1_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return a ? ggml_conv_2d(ctx, a, b, 1, 1, (int)a->ne[0] / 2, (int)a->ne[1] / 2, 1, 1) : context_refuse_null(ctx);
}

struct ggml_tensor *ggml_conv_2d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                    int s1, int p0, int p1, int d0, int d1) {
    return op_windows(ctx, GGML_OP_CONV_2D_DW, a, b, in_2d(s0, s1, p0, p1, d0, d1));
}

struct ggml_tensor *ggml_conv_2d_dw_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           int s0, int s1, int p0, int p1, int d0, int d1) {
    return ggml_conv_2d_dw(ctx, a, b, s0, s1, p0, p1, d0, d1);
}

struct ggml_tensor *ggml_conv_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int p0,
                                 int d0) {
    return op_windows(ctx, GGML_OP_CONV_2D, a, b, in_1d(s0, p0, d0));
}

struct ggml_tensor *ggml_conv_1d_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s,
                                    int d) {
    return ggml_conv_1d(ctx, a, b, s, a ? (int)a->ne[0] / 2 : 0, d);
}

struct ggml_tensor *ggml_conv_1d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                    int p0, int d0) {
    return op_windows(ctx, GGML_OP_CONV_2D_DW, a, b, in_1d(s0, p0, d0));
}

struct ggml_tensor *ggml_conv_1d_dw_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                       int d0) {
    return ggml_conv_1d_dw(ctx, a, b, s0, a ? (int)a->ne[0] / 2 : 0, d0);
}

struct ggml_tensor *ggml_ssm_conv(struct ggml_context *ctx, struct ggml_tensor *sx, struct ggml_tensor *c) {
    if (!c) return context_refuse_null(ctx);
    struct ggml_tensor *kernel = ggml_reshape_3d(ctx, op_contiguous(ctx, c), c->ne[0], 1, c->ne[1]);
    return ggml_cont(ctx, ggml_transpose(ctx, ggml_conv_1d_dw(ctx, kernel, sx, 1, 0, 1)));
}

struct ggml_tensor *ggml_conv_transpose_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           int s0, int p0, int d0) {
    if (!a || !b) return context_refuse_null(ctx);
    const int64_t length = (b->ne[0] - 1) * s0 + (a->ne[0] - 1) * d0 + 1 - 2 * (int64_t)p0;
    return op_conv_transposed(ctx, a, b, (int64_t[]){length, a->ne[1], b->ne[2], 1}, in_1d(s0, p0, d0));
}

struct ggml_tensor *ggml_conv_transpose_2d_p0(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              int stride) {
    if (!a || !b) return context_refuse_null(ctx);
    const int64_t ne[] = {(b->ne[0] - 1) * stride + a->ne[0], (b->ne[1] - 1) * stride + a->ne[1], a->ne[2], b->ne[3]};
    return op_conv_transposed(ctx, a, b, ne, in_2d(stride, stride, 0, 0, 1, 1));
}

struct ggml_tensor *ggml_im2col(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int s1,
                                int p0, int p1, int d0, int d1, bool is_2D, enum ggml_type dst_type) {
    struct ggml_tensor *patches =
        op_windows(ctx, GGML_OP_IM2COL, a, b, is_2D ? in_2d(s0, s1, p0, p1, d0, d1) : in_1d(s0, p0, d0));
    return dst_type == GGML_TYPE_F32 ? patches : ggml_cast(ctx, patches, dst_type);
}

struct ggml_tensor *ggml_im2col_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                     int64_t *ne, int s0, int s1, int p0, int p1, int d0, int d1, bool is_2D) {
    return op_scatter_patches(ctx, a, b, ne, is_2D ? in_2d(s0, s1, p0, p1, d0, d1) : in_1d(s0, p0, d0));
}
