#include "core/context.h"
#include "ops/rules.h"

static bool is_plain(enum ggml_type type) {
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16 || type == GGML_TYPE_I32;
}

static bool converts(enum ggml_type from, enum ggml_type to) {
    return from == to || (is_plain(from) && is_plain(to)) ||
           (from == GGML_TYPE_F32 && ggml_get_type_traits(to)->from_float_ref) ||
           (to == GGML_TYPE_F32 && ggml_get_type_traits(from)->to_float);
}

bool copy_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    if (!tensor_pack_strides(node) ||
        !require_pair(ggml_nelements(a) == ggml_nelements(node), a, node, "differ in their number of values"))
        return false;
    if (!converts(a->type, node->type))
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s cannot be converted to %s", TENSOR_TEXT(a),
                              ggml_type_name(node->type));
    if (!ggml_is_quantized(a->type) && !ggml_is_quantized(node->type)) return true;

    /* Blocks are coded a row at a time. */
    return require_contiguous_rows(a) && (!node->view_src || require_contiguous_rows(node->view_src)) &&
           require_pair(a->ne[0] == node->ne[0], a, node, "must have rows of one length, as one is quantized");
}

/* Gives the operand the type and the rows that coding blocks needs. */
static struct ggml_tensor *finish_copy(struct ggml_context *ctx, struct ggml_tensor draft) {
    struct ggml_tensor *a = draft.src[0];
    if (!a || (!ggml_is_quantized(a->type) && !ggml_is_quantized(draft.type))) return op_finish(ctx, draft);
    const bool splits_blocks = draft.ne[0] % ggml_blck_size(a->type) != 0;
    if (a->type != GGML_TYPE_F32 && (!converts(a->type, draft.type) || splits_blocks)) {
        struct ggml_tensor widening = op_draft(GGML_OP_CPY, a, NULL, NULL);
        widening.type = GGML_TYPE_F32;
        a = op_finish(ctx, widening);
    }
    if (a && (a->ne[0] != draft.ne[0] || !ggml_is_contiguous_rows(a)))
        a = ggml_reshape_4d(ctx, op_contiguous(ctx, a), draft.ne[0], draft.ne[1], draft.ne[2], draft.ne[3]);
    draft.src[0] = a;
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_dup(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_DUP, a, NULL, NULL));
}

struct ggml_tensor *ggml_dup_inplace(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish_in_place(ctx, op_draft(GGML_OP_DUP, a, NULL, NULL), true);
}

struct ggml_tensor *ggml_cast(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_type type) {
    struct ggml_tensor draft = op_draft(GGML_OP_CPY, a, NULL, NULL);
    draft.type = type;
    return finish_copy(ctx, draft);
}

struct ggml_tensor *ggml_cpy(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    if (!b) return context_refuse_null(ctx);
    struct ggml_tensor draft = op_draft(GGML_OP_CPY, a, b, NULL);
    draft.type = b->type;
    memcpy(draft.ne, b->ne, sizeof draft.ne);
    draft.view_src = b;
    return finish_copy(ctx, draft);
}

struct ggml_tensor *ggml_cont(struct ggml_context *ctx, struct ggml_tensor *a) {
    return op_finish(ctx, op_draft(GGML_OP_CONT, a, NULL, NULL));
}

struct ggml_tensor *ggml_cont_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0) {
    return ggml_cont_4d(ctx, a, ne0, 1, 1, 1);
}

struct ggml_tensor *ggml_cont_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1) {
    return ggml_cont_4d(ctx, a, ne0, ne1, 1, 1);
}

struct ggml_tensor *ggml_cont_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                 int64_t ne2) {
    return ggml_cont_4d(ctx, a, ne0, ne1, ne2, 1);
}

struct ggml_tensor *ggml_cont_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, int64_t ne2,
                                 int64_t ne3) {
    struct ggml_tensor draft = op_draft(GGML_OP_CONT, a, NULL, NULL);
    set_shape(&draft, ne0, ne1, ne2, ne3);
    return finish_copy(ctx, draft);
}

bool concat_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *b = node->src[1];
    const int dim = concat_params_of(node).dim;
    if (dim < 0 || dim >= GGML_MAX_DIMS) return ggml_set_error(GGML_ERROR_INVALID, "there is no dimension %d", dim);
    bool agree = a->ne[dim] <= INT64_MAX - b->ne[dim];
    for (int i = 0; i < GGML_MAX_DIMS; i++) agree = agree && (i == dim || a->ne[i] == b->ne[i]);
    if (agree) node->ne[dim] += b->ne[dim];
    if (dim == 0 && ggml_is_quantized(a->type))
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the rows of %s cannot be lengthened", TENSOR_TEXT(a));
    return require_contiguous_rows(a) && require_rows_of(b, a->type) &&
           require_pair(agree, a, b, "may differ only in the joined dimension");
}

static struct ggml_tensor *with_rows(struct ggml_context *ctx, struct ggml_tensor *a) {
    return !a || ggml_is_contiguous_rows(a) ? a : ggml_cont(ctx, a);
}

struct ggml_tensor *ggml_concat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int dim) {
    struct ggml_tensor draft = op_draft(GGML_OP_CONCAT, with_rows(ctx, a), with_rows(ctx, b), NULL);
    OP_SET_PARAMS(&draft, concat_params, dim);
    return op_finish(ctx, draft);
}
