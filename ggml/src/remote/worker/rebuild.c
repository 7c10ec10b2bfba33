#include "remote/worker/rebuild.h"

#include "core/context.h"
#include "ops/table.h"

#include <inttypes.h>

/* What an op's constructor takes from its caller. All else comes from the operands and the op's rule, so a new op is
 * safe without a row here. An op that may reuse an operand's memory may also work in place. */
enum { CHOSEN_SHAPE = 1, CHOSEN_TYPE = 2, IN_PLACE = 4 };

static const uint8_t freedoms[GGML_OP_COUNT] = {
    [GGML_OP_CPY] = CHOSEN_SHAPE | CHOSEN_TYPE | IN_PLACE,
    [GGML_OP_CONT] = CHOSEN_SHAPE,
    [GGML_OP_REPEAT] = CHOSEN_SHAPE,
    [GGML_OP_REPEAT_BACK] = CHOSEN_SHAPE,
    [GGML_OP_PAD] = CHOSEN_SHAPE,
    [GGML_OP_PAD_REFLECT_1D] = CHOSEN_SHAPE,
    [GGML_OP_ARANGE] = CHOSEN_SHAPE,
    [GGML_OP_TIMESTEP_EMBEDDING] = CHOSEN_SHAPE,
    [GGML_OP_GET_REL_POS] = CHOSEN_SHAPE,
    [GGML_OP_GET_ROWS_BACK] = CHOSEN_SHAPE,
    [GGML_OP_IM2COL_BACK] = CHOSEN_SHAPE,
    [GGML_OP_UPSCALE] = CHOSEN_SHAPE,
    [GGML_OP_DUP] = IN_PLACE,
    [GGML_OP_SET] = IN_PLACE,
    [GGML_OP_ACC] = IN_PLACE,
    [GGML_OP_SET_ROWS] = IN_PLACE,
    [GGML_OP_PAGED_STORE] = IN_PLACE,
    [GGML_OP_OPT_STEP_ADAMW] = IN_PLACE,
    [GGML_OP_OPT_STEP_SGD] = IN_PLACE,
};

bool rebuild_shape(struct ggml_tensor *tensor, const struct wire_shape *shape, size_t max_size) {
    if (shape->type >= GGML_TYPE_COUNT)
        return ggml_set_error(GGML_ERROR_INVALID, "%" PRIu64 " is not a tensor type", shape->type);
    *tensor = (struct ggml_tensor){.type = (enum ggml_type)shape->type};
    memcpy(tensor->ne, shape->ne, sizeof tensor->ne);
    if (!tensor_pack_strides(tensor)) return false;
    size_t size = GGML_MAX(tensor->nb[1], 1);
    for (int dim = 1; dim < GGML_MAX_DIMS; dim++) size *= GGML_MAX(tensor->ne[dim], 1);
    return size <= max_size ||
           ggml_set_error(GGML_ERROR_NO_MEMORY, "%s passes the memory limit of %zu", TENSOR_TEXT(tensor), max_size);
}

static bool look_up(struct ggml_tensor **found, uint32_t number, struct ggml_tensor *const *earlier, size_t n_earlier) {
    if (number > n_earlier) return ggml_set_error(GGML_ERROR_INVALID, "tensor %u is used before it is given", number);
    *found = number ? earlier[number - 1] : NULL;
    return true;
}

static bool have_same_values(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return a->type == b->type && ggml_are_same_shape(a, b);
}

/* Nothing bounds a stride that is never taken, so that one stays as in a contiguous tensor. */
static void take_strides(struct ggml_tensor *claim, const uint64_t *nb) {
    for (int dim = 0; dim < GGML_MAX_DIMS && !ggml_is_empty(claim); dim++) {
        if (claim->ne[dim] > (dim == 0 ? ggml_blck_size(claim->type) : 1)) claim->nb[dim] = nb[dim];
    }
}

/* The context checks a view's bounds. */
static bool check_layout(const struct ggml_tensor *claim) {
    const struct ggml_tensor *owner = claim->view_src;
    if (!owner) {
        return ggml_is_contiguous(claim) ||
               ggml_set_error(GGML_ERROR_INVALID, "%s is no view, so it must be contiguous", TENSOR_TEXT(claim));
    }
    if (owner->view_src || owner->type != claim->type)
        return ggml_set_error(GGML_ERROR_INVALID, "%s cannot be a view of %s", TENSOR_TEXT(claim), TENSOR_TEXT(owner));
    return !ggml_is_quantized(claim->type) || claim->nb[0] == ggml_type_size(claim->type) ||
           ggml_set_error(GGML_ERROR_INVALID, "the rows of %s are blocks, and must stay rows", TENSOR_TEXT(claim));
}

static bool aim_in_place(struct ggml_tensor *draft, const struct ggml_tensor *claim) {
    draft->view_src = draft->src[draft->op == GGML_OP_CPY ? 1 : 0];
    const bool is_allowed = (freedoms[draft->op] & IN_PLACE) || op_info_of(draft->op)->n_reusable > 0;
    return (is_allowed && draft->view_src && have_same_values(claim, draft->view_src)) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s cannot write %s in place", ggml_op_name(draft->op),
                          TENSOR_TEXT(claim));
}

static struct ggml_tensor *rebuild_node(struct ggml_context *ctx, const struct ggml_tensor *claim) {
    const enum ggml_op op = claim->op;
    if (!op_info_of(op)->rule || op_is_layout_only(op) || op_calls_back(op)) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "a worker does not compute %s", ggml_op_name(op));
        return NULL;
    }
    struct ggml_tensor draft = op_draft(op, claim->src[0], NULL, NULL);
    memcpy(draft.src, claim->src, sizeof draft.src);
    memcpy(draft.op_params, claim->op_params, sizeof draft.op_params);
    memcpy(draft.name, claim->name, sizeof draft.name);
    if (freedoms[op] & CHOSEN_SHAPE) memcpy(draft.ne, claim->ne, sizeof draft.ne);
    if (freedoms[op] & CHOSEN_TYPE) draft.type = claim->type;
    struct ggml_tensor *node = !claim->view_src || aim_in_place(&draft, claim) ? op_finish(ctx, draft) : NULL;
    if (!node || (have_same_values(node, claim) && node->view_src == claim->view_src &&
                  node->view_offs == claim->view_offs && ggml_are_same_stride(node, claim)))
        return node;
    ggml_set_error(GGML_ERROR_INVALID, "%s gives %s, which differs in type, shape or layout from the claimed %s",
                   ggml_op_name(op), TENSOR_TEXT(node), TENSOR_TEXT(claim));
    return NULL;
}

struct ggml_tensor *rebuild_tensor(struct ggml_context *ctx, const struct wire_tensor *wire,
                                   struct ggml_tensor *const *earlier, size_t n_earlier, size_t max_size) {
    struct ggml_tensor claim = {0};
    if (!rebuild_shape(&claim, &wire->shape, max_size) || !look_up(&claim.view_src, wire->owner, earlier, n_earlier))
        return NULL;
    memcpy(claim.name, wire->name, sizeof claim.name - 1);
    take_strides(&claim, wire->nb);
    if (claim.view_src) claim.view_offs = wire->offset;
    if (!check_layout(&claim)) return NULL;
    if (wire->op == GGML_OP_NONE) return context_add_tensor(ctx, claim);

    claim.op = GGML_MIN(wire->op, GGML_OP_COUNT);
    memcpy(claim.op_params, wire->params, sizeof claim.op_params);
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        if (!look_up(&claim.src[i], wire->operands[i], earlier, n_earlier)) return NULL;
    }
    return rebuild_node(ctx, &claim);
}
