#include "core/context.h"
#include "ops/rules.h"

struct permute_params {
    int32_t axes[GGML_MAX_DIMS];
};

DEFINE_PARAMS_GETTER(permute_params_of, permute_params)

static struct ggml_tensor view_draft(enum ggml_op op, struct ggml_tensor *a) {
    struct ggml_tensor draft = op_draft(op, a, NULL, NULL);
    draft.view_src = a;
    return draft;
}

bool reshape_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    return require_contiguous(a) && tensor_pack_strides(node) &&
           require_pair(ggml_nelements(a) == ggml_nelements(node), a, node, "differ in their number of values");
}

struct ggml_tensor *ggml_reshape(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return b ? ggml_reshape_4d(ctx, a, b->ne[0], b->ne[1], b->ne[2], b->ne[3]) : context_refuse_null(ctx);
}

struct ggml_tensor *ggml_reshape_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0) {
    return ggml_reshape_4d(ctx, a, ne0, 1, 1, 1);
}

struct ggml_tensor *ggml_reshape_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1) {
    return ggml_reshape_4d(ctx, a, ne0, ne1, 1, 1);
}

struct ggml_tensor *ggml_reshape_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                    int64_t ne2) {
    return ggml_reshape_4d(ctx, a, ne0, ne1, ne2, 1);
}

struct ggml_tensor *ggml_reshape_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                    int64_t ne2, int64_t ne3) {
    struct ggml_tensor draft = view_draft(GGML_OP_RESHAPE, a);
    set_shape(&draft, ne0, ne1, ne2, ne3);
    return op_finish(ctx, draft);
}

/* The context checks the bounds, once it knows which tensor owns the memory. */
bool view_rule(struct ggml_tensor *node) {
    node->nb[0] = ggml_type_size(node->type);
    return true;
}

struct ggml_tensor *ggml_view_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, size_t offset) {
    const int64_t block = a ? ggml_blck_size(a->type) : 1;
    return ggml_view_2d(ctx, a, ne0, 1, (size_t)(ne0 / block) * ggml_element_size(a), offset);
}

struct ggml_tensor *ggml_view_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, size_t nb1,
                                 size_t offset) {
    return ggml_view_3d(ctx, a, ne0, ne1, 1, nb1, nb1 * ne1, offset);
}

struct ggml_tensor *ggml_view_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, int64_t ne2,
                                 size_t nb1, size_t nb2, size_t offset) {
    return ggml_view_4d(ctx, a, ne0, ne1, ne2, 1, nb1, nb2, nb2 * ne2, offset);
}

struct ggml_tensor *ggml_view_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, int64_t ne2,
                                 int64_t ne3, size_t nb1, size_t nb2, size_t nb3, size_t offset) {
    struct ggml_tensor draft = view_draft(GGML_OP_VIEW, a);
    set_shape(&draft, ne0, ne1, ne2, ne3);
    memcpy(&draft.nb[1], (size_t[]){nb1, nb2, nb3}, 3 * sizeof(size_t));
    draft.view_offs = offset;
    return op_finish(ctx, draft);
}

bool permute_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    const struct permute_params params = permute_params_of(node);
    const int32_t *axes = params.axes;
    bool taken[GGML_MAX_DIMS] = {false};
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        const int axis = axes[dim];
        if (axis < 0 || axis >= GGML_MAX_DIMS || taken[axis]) {
            return ggml_set_error(GGML_ERROR_INVALID, "%d, %d, %d, %d is not an order of the axes 0 to 3", axes[0],
                                  axes[1], axes[2], axes[3]);
        }
        taken[axis] = true;
        node->ne[axis] = a->ne[dim];
        node->nb[axis] = a->nb[dim];
    }
    return axes[0] == 0 || !ggml_is_quantized(a->type) ||
           ggml_set_error(GGML_ERROR_INVALID, "the rows of %s are blocks, and must stay rows", TENSOR_TEXT(a));
}

static struct ggml_tensor *reorder_axes(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *a,
                                        struct permute_params params) {
    struct ggml_tensor draft = view_draft(op, a);
    memcpy(draft.op_params, &params, sizeof params);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_permute(struct ggml_context *ctx, struct ggml_tensor *a, int axis0, int axis1, int axis2,
                                 int axis3) {
    return reorder_axes(ctx, GGML_OP_PERMUTE, a, (struct permute_params){{axis0, axis1, axis2, axis3}});
}

struct ggml_tensor *ggml_transpose(struct ggml_context *ctx, struct ggml_tensor *a) {
    return reorder_axes(ctx, GGML_OP_TRANSPOSE, a, (struct permute_params){{1, 0, 2, 3}});
}
