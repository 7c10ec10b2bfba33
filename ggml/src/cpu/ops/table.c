#include "cpu/pack.h"
#include "cpu/step.h"

static const struct {
    step_function *run;
    bool reads_weights; /* its first operand may be packed */
} cpu_ops[GGML_OP_COUNT] = {
    [GGML_OP_DUP] = {run_copy},
    [GGML_OP_CONT] = {run_copy},
    [GGML_OP_CPY] = {run_copy},
    [GGML_OP_CONCAT] = {run_concat},
    [GGML_OP_CLAMP] = {run_clamp},
    [GGML_OP_ADD] = {run_arithmetic},
    [GGML_OP_SUB] = {run_arithmetic},
    [GGML_OP_MUL] = {run_arithmetic},
    [GGML_OP_DIV] = {run_arithmetic},
    [GGML_OP_SCALE] = {run_scale},
    [GGML_OP_UNARY] = {run_unary},
    [GGML_OP_GLU] = {run_glu},
    [GGML_OP_NORM] = {run_norm},
    [GGML_OP_RMS_NORM] = {run_rms_norm},
    [GGML_OP_SOFT_MAX] = {run_soft_max},
    [GGML_OP_SUM_ROWS] = {run_sum_rows},
    [GGML_OP_ARGSORT] = {run_argsort},
    [GGML_OP_GET_ROWS] = {run_get_rows, .reads_weights = true},
    [GGML_OP_MUL_MAT] = {run_products, .reads_weights = true},
    [GGML_OP_MUL_MAT_ID] = {run_products, .reads_weights = true},
    [GGML_OP_ROPE] = {run_rope},
    [GGML_OP_PAGED_STORE] = {run_paged_store},
    [GGML_OP_PAGED_LOAD] = {run_paged_load},
    [GGML_OP_PAGED_ATTN] = {run_paged_attn},
};

static bool has_kernel(const struct ggml_tensor *node) {
    if ((unsigned)node->op >= GGML_OP_COUNT || !cpu_ops[node->op].run) return false;
    return cpu_ops[node->op].run != run_products || cpu_kernels()->weights[node->src[0]->type].unit;
}

static bool misuses_packed_tensor(const struct ggml_tensor *node) {
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        if (!node->src[i] || !tensor_is_packed(node->src[i])) continue;
        if (i > 0 || !cpu_ops[node->op].reads_weights || node->src[i]->view_src) return true;
    }
    return tensor_is_packed(node);
}

step_function *step_function_for(const struct ggml_tensor *node) {
    if (!has_kernel(node)) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "the CPU has no %s kernel for '%s'", ggml_op_desc(node), node->name);
        return NULL;
    }
    if (misuses_packed_tensor(node)) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED,
                       "%s '%s': a packed tensor can only be the whole weights of mul_mat, mul_mat_id or get_rows",
                       ggml_op_desc(node), node->name);
        return NULL;
    }
    return cpu_ops[node->op].run;
}
