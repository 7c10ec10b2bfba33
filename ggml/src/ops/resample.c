/* Pooling and resizing. */
#include "core/context.h"
#include "ops/rules.h"

static bool shape_pooled(struct ggml_tensor *pooled, const struct ggml_tensor *input, struct pooling_params params) {
    if (params.kind != GGML_OP_POOL_MAX && params.kind != GGML_OP_POOL_AVG)
        return ggml_set_error(GGML_ERROR_INVALID, "%d is not a kind of pooling", (int)params.kind);
    for (int dim = 0; dim < 2; dim++) {
        const float padding = params.padding[dim];
        if (params.stride[dim] < 1 || !(padding >= 0 && padding < (float)params.size[dim]))
            return ggml_set_error(GGML_ERROR_INVALID,
                                  "strides must be positive, and padding from zero to less than the window");
        const int64_t room = input->ne[dim] + (int64_t)(2 * padding) - params.size[dim];
        if (room < 0 || ggml_is_empty(input))
            return ggml_set_error(GGML_ERROR_INVALID, "a window of %d does not fit in %s", params.size[dim],
                                  TENSOR_TEXT(input));
        pooled->ne[dim] = room / params.stride[dim] + 1;
    }
    return require_rows_of(input, GGML_TYPE_F32);
}

bool pooling_rule(struct ggml_tensor *node) { return shape_pooled(node, node->src[0], pooling_params_of(node)); }

bool pooling_back_rule(struct ggml_tensor *node) {
    struct ggml_tensor expected = *node->src[1];
    memcpy(node->ne, expected.ne, sizeof node->ne);
    return require_rows_of(node->src[0], GGML_TYPE_F32) &&
           shape_pooled(&expected, node->src[1], pooling_params_of(node)) &&
           require_same_shape(node->src[0], &expected);
}

struct ggml_tensor *ggml_pool_1d(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_op_pool op, int k0, int s0,
                                 int p0) {
    struct ggml_tensor draft = op_draft(GGML_OP_POOL_1D, op_dense_f32(ctx, a), NULL, NULL);
    OP_SET_PARAMS(&draft, pooling_params, op, {k0, 1}, {s0, 1}, {(float)p0, 0});
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_pool_2d(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_op_pool op, int k0, int k1,
                                 int s0, int s1, float p0, float p1) {
    struct ggml_tensor draft = op_draft(GGML_OP_POOL_2D, op_dense_f32(ctx, a), NULL, NULL);
    OP_SET_PARAMS(&draft, pooling_params, op, {k0, k1}, {s0, s1}, {p0, p1});
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_pool_2d_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *af,
                                      enum ggml_op_pool op, int k0, int k1, int s0, int s1, float p0, float p1) {
    struct ggml_tensor draft = op_draft(GGML_OP_POOL_2D_BACK, a, af, NULL);
    OP_SET_PARAMS(&draft, pooling_params, op, {k0, k1}, {s0, s1}, {p0, p1});
    return op_finish(ctx, draft);
}

enum { RESIZE_FLAGS = GGML_SCALE_FLAG_ALIGN_CORNERS | GGML_SCALE_FLAG_ANTIALIAS };

bool resize_rule(struct ggml_tensor *node) {
    const struct resize_params params = resize_params_of(node);
    if ((unsigned)params.mode >= GGML_SCALE_MODE_COUNT)
        return ggml_set_error(GGML_ERROR_INVALID, "%u is not a mode of resizing", (unsigned)params.mode);
    if ((params.flags & GGML_SCALE_FLAG_ANTIALIAS) && params.mode != GGML_SCALE_MODE_BILINEAR)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "only the bilinear mode can antialias");
    if (ggml_is_empty(node->src[0]))
        return ggml_set_error(GGML_ERROR_INVALID, "%s is empty", TENSOR_TEXT(node->src[0]));
    return require_rows_of(node->src[0], GGML_TYPE_F32);
}

struct ggml_tensor *ggml_interpolate(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                     int64_t ne2, int64_t ne3, uint32_t mode) {
    struct ggml_tensor draft = op_draft(GGML_OP_UPSCALE, op_dense_f32(ctx, a), NULL, NULL);
    set_shape(&draft, ne0, ne1, ne2, ne3);
    OP_SET_PARAMS(&draft, resize_params, mode & ~RESIZE_FLAGS, mode & RESIZE_FLAGS);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_upscale(struct ggml_context *ctx, struct ggml_tensor *a, int scale_factor,
                                 enum ggml_scale_mode mode) {
    if (!a) return context_refuse_null(ctx);
    return ggml_interpolate(ctx, a, a->ne[0] * scale_factor, a->ne[1] * scale_factor, a->ne[2], a->ne[3], mode);
}
