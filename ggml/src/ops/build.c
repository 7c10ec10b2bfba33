#include "core/context.h"
#include "ops/table.h"

struct ggml_tensor op_draft(enum ggml_op op, struct ggml_tensor *a, struct ggml_tensor *b, struct ggml_tensor *c) {
    struct ggml_tensor draft = {.op = op, .src = {a, b, c}};
    if (a) {
        draft.type = a->type;
        memcpy(draft.ne, a->ne, sizeof draft.ne);
    }
    return draft;
}

static struct ggml_tensor *fail(struct ggml_context *ctx, const struct ggml_tensor *draft) {
    ggml_prefix_error("%s", ggml_op_desc(draft));
    return context_fail(ctx);
}

struct ggml_tensor *op_finish(struct ggml_context *ctx, struct ggml_tensor draft) {
    const struct op_info *info = op_info_of(draft.op);
    for (int i = 0; i < info->n_required; i++) {
        if (draft.src[i]) continue;
        if (ggml_context_error(ctx)) return NULL; /* keeps the message that says why it is NULL */
        ggml_set_error(GGML_ERROR_INVALID, "operand %d is NULL", i + 1);
        return fail(ctx, &draft);
    }
    if (!info->rule(&draft)) return fail(ctx, &draft);
    if (draft.view_src && !op_is_layout_only(draft.op)) memcpy(draft.nb, draft.view_src->nb, sizeof draft.nb);
    struct ggml_tensor *node = context_add_tensor(ctx, draft);
    return node ? node : fail(ctx, &draft);
}

struct ggml_tensor *op_finish_in_place(struct ggml_context *ctx, struct ggml_tensor draft, bool in_place) {
    if (in_place) draft.view_src = draft.src[0];
    return op_finish(ctx, draft);
}

struct ggml_tensor *op_refuse(struct ggml_context *ctx, enum ggml_op op) {
    return fail(ctx, &(struct ggml_tensor){.op = op});
}

struct ggml_tensor *op_contiguous(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_is_contiguous(a) ? a : ggml_cont(ctx, a);
}

struct ggml_tensor *op_dense_f32(struct ggml_context *ctx, struct ggml_tensor *a) {
    return a && a->type == GGML_TYPE_F32 ? op_contiguous(ctx, a) : ggml_cast(ctx, a, GGML_TYPE_F32);
}

static bool is_narrow(const struct ggml_tensor *a) {
    return a && a->type != GGML_TYPE_F32 && ggml_get_type_traits(a->type)->to_float;
}

struct ggml_tensor *op_widened(struct ggml_context *ctx, struct ggml_tensor *a) {
    return is_narrow(a) ? ggml_cast(ctx, a, GGML_TYPE_F32) : a;
}

struct ggml_tensor *op_narrowed(struct ggml_context *ctx, struct ggml_tensor *result, struct ggml_tensor *a,
                                bool in_place) {
    if (!is_narrow(a)) return result;
    return in_place ? ggml_cpy(ctx, result, a) : ggml_cast(ctx, result, a->type);
}

struct ggml_tensor *op_finish_widened(struct ggml_context *ctx, struct ggml_tensor draft, bool in_place) {
    struct ggml_tensor *a = draft.src[0];
    if (!is_narrow(a)) return op_finish_in_place(ctx, draft, in_place);
    draft.src[0] = op_widened(ctx, a);
    draft.type = GGML_TYPE_F32;
    return op_narrowed(ctx, op_finish(ctx, draft), a, in_place);
}
