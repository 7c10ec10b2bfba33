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
    [GGML_OP_SQR] = {run_function},
    [GGML_OP_SQRT] = {run_function},
    [GGML_OP_LOG] = {run_function},
    [GGML_OP_SIN] = {run_function},
    [GGML_OP_COS] = {run_function},
    [GGML_OP_LEAKY_RELU] = {run_function},
    [GGML_OP_FILL] = {run_function},
    [GGML_OP_L2_NORM] = {run_l2_norm},
    [GGML_OP_MEAN] = {run_sum_rows},
    [GGML_OP_CUMSUM] = {run_cumsum},
    [GGML_OP_ARGMAX] = {run_argmax},
    [GGML_OP_SUM] = {run_sum},
    [GGML_OP_COUNT_EQUAL] = {run_count_equal},
    [GGML_OP_CROSS_ENTROPY_LOSS] = {run_cross_entropy},
    [GGML_OP_REPEAT] = {run_shift},
    [GGML_OP_PAD] = {run_shift},
    [GGML_OP_PAD_REFLECT_1D] = {run_shift},
    [GGML_OP_ROLL] = {run_shift},
    [GGML_OP_REPEAT_BACK] = {run_repeat_back},
    [GGML_OP_SET] = {run_region},
    [GGML_OP_ACC] = {run_region},
    [GGML_OP_SET_ROWS] = {run_set_rows},
    [GGML_OP_GET_ROWS_BACK] = {run_get_rows_back},
    [GGML_OP_DIAG] = {run_diag},
    [GGML_OP_DIAG_MASK_INF] = {run_band},
    [GGML_OP_DIAG_MASK_ZERO] = {run_band},
    [GGML_OP_TRI] = {run_band},
    [GGML_OP_ARANGE] = {run_arange},
    [GGML_OP_TIMESTEP_EMBEDDING] = {run_timestep_embedding},
    [GGML_OP_GET_REL_POS] = {run_get_rel_pos},
    [GGML_OP_ROPE_BACK] = {run_rope},
    [GGML_OP_FLASH_ATTN_EXT] = {run_flash_attn},
    [GGML_OP_CONV_2D] = {run_convolution},
    [GGML_OP_CONV_2D_DW] = {run_convolution},
    [GGML_OP_IM2COL] = {run_im2col},
    [GGML_OP_IM2COL_BACK] = {run_im2col_back},
    [GGML_OP_POOL_1D] = {run_pooling},
    [GGML_OP_POOL_2D] = {run_pooling},
    [GGML_OP_POOL_2D_BACK] = {run_pooling_back},
    [GGML_OP_UPSCALE] = {run_resize},
    [GGML_OP_MAP_CUSTOM1] = {run_custom},
    [GGML_OP_MAP_CUSTOM2] = {run_custom},
    [GGML_OP_MAP_CUSTOM3] = {run_custom},
    [GGML_OP_CUSTOM] = {run_custom},
    [GGML_OP_OPT_STEP_ADAMW] = {run_adamw},
    [GGML_OP_OPT_STEP_SGD] = {run_sgd},
    [GGML_OP_STATE_CONV] = {run_state_conv},
    [GGML_OP_STATE_SCAN] = {run_state_scan},
    [GGML_OP_SSM_SCAN] = {run_ssm_scan},
    [GGML_OP_RWKV_WKV6] = {run_linear_attention},
    [GGML_OP_RWKV_WKV7] = {run_linear_attention},
    [GGML_OP_GATED_LINEAR_ATTN] = {run_linear_attention},
    [GGML_OP_GATED_DELTA_NET] = {run_delta_net},
    [GGML_OP_SOLVE_TRI] = {run_solve_tri},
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
