#include "remote/worker/overlap.h"

#include "ops/table.h"

static bool overlap(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    if (!a || !b || a->buffer != b->buffer || ggml_is_empty(a) || ggml_is_empty(b)) return false;
    const uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
    return a_start < b_start + ggml_nbytes(b) && b_start < a_start + ggml_nbytes(a);
}

static bool holds_integers(const struct ggml_tensor *tensor) {
    return tensor && (tensor->type == GGML_TYPE_I32 || tensor->type == GGML_TYPE_I64);
}

/* Kernels check indices before they start, so nothing may change them later. That holds for a new op too, since any
 * integer operand after the first counts as indices, and any other operand as one that might be written. */
static bool indices_stay_fixed(const struct ggml_tensor *node, int operand) {
    const struct ggml_tensor *indices = node->src[operand];
    if (operand == 0 || node->op == GGML_OP_CPY || node->op == GGML_OP_SET || !holds_integers(indices)) return true;
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        if (!holds_integers(node->src[i]) && overlap(indices, node->src[i])) return false;
    }
    return !overlap(indices, node);
}

static bool stays_out_of_the_state(const struct ggml_tensor *node, int operand) {
    const int state = node->op == GGML_OP_STATE_CONV    ? CONV_SRC_STATES
                      : node->op == GGML_OP_STATE_SCAN  ? SCAN_SRC_STATES
                      : node->op == GGML_OP_PAGED_STORE ? 0
                                                        : operand;
    return operand == state || !overlap(node->src[operand], node->src[state]);
}

/* A result has memory of its own, or works in place, or takes exactly that of an operand which its op may reuse. */
static bool result_spares(const struct ggml_tensor *node, int operand) {
    const struct ggml_tensor *shared = node->src[operand];
    for (int i = 0; shared && i < op_info_of(node->op)->n_reusable; i++) {
        if (node->src[i] == shared && node->data == shared->data && ggml_nbytes(node) == ggml_nbytes(shared))
            return true;
    }
    return node->view_src || !overlap(node, shared);
}

bool overlap_check(const struct ggml_tensor *node) {
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        if (indices_stay_fixed(node, i) && stays_out_of_the_state(node, i) && result_spares(node, i)) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "%s '%s' could overwrite its operand %s", ggml_op_desc(node),
                              node->name, TENSOR_TEXT(node->src[i]));
    }
    return true;
}
