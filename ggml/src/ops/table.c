#include "ops/rules.h"

#define OP(id, shape, required, reusable) [GGML_OP_##id] = {#id, shape##_rule, required, reusable}
#define NAME_ONLY(id) [GGML_OP_##id] = {.name = #id}
#define UNARY(id) [GGML_UNARY_OP_##id] = #id
#define GLU(id) [GGML_GLU_OP_##id] = #id

/* clang-format off */
static const struct op_info ops[GGML_OP_COUNT] = {
    /* op                  rule           required operands, reusable operands */
    OP(DUP,                copy,          1, 0),
    OP(CONT,               copy,          1, 0),
    OP(CPY,                copy,          1, 0),
    OP(CONCAT,             concat,        2, 0),
    OP(RESHAPE,            reshape,       1, 0),
    OP(VIEW,               view,          1, 0),
    OP(PERMUTE,            permute,       1, 0),
    OP(TRANSPOSE,          permute,       1, 0),
    OP(ADD,                broadcast,     2, 2),
    OP(SUB,                broadcast,     2, 2),
    OP(MUL,                broadcast,     2, 2),
    OP(DIV,                broadcast,     2, 2),
    OP(SCALE,              same_shape,    1, 1),
    OP(CLAMP,              clamp,         1, 1),
    OP(UNARY,              unary,         1, 1),
    OP(GLU,                glu,           1, 2),
    OP(NORM,               norm,          1, 1),
    OP(RMS_NORM,           norm,          1, 1),
    OP(SOFT_MAX,           soft_max,      1, 1),
    OP(SUM_ROWS,           sum_rows,      1, 0),
    OP(ARGSORT,            argsort,       1, 0),
    OP(GET_ROWS,           get_rows,      2, 0),
    OP(MUL_MAT,            mul_mat,       2, 0),
    OP(MUL_MAT_ID,         mul_mat_id,    3, 0),
    OP(ROPE,               rope,          2, 1),
    OP(STATE_CONV,         state_conv,    4, 0),
    OP(STATE_SCAN,         state_scan,    6, 0),
    OP(PAGED_STORE,        paged_store,   3, 0),
    OP(PAGED_LOAD,         paged_load,    2, 0),
    OP(PAGED_ATTN,         paged_attn,    5, 0),
    OP(SQR,                same_shape,    1, 1),
    OP(SQRT,               same_shape,    1, 1),
    OP(LOG,                same_shape,    1, 1),
    OP(SIN,                same_shape,    1, 1),
    OP(COS,                same_shape,    1, 1),
    OP(LEAKY_RELU,         same_shape,    1, 1),
    OP(FILL,               same_shape,    1, 1),
    OP(L2_NORM,            norm,          1, 1),
    OP(MEAN,               sum_rows,      1, 0),
    OP(CUMSUM,             same_shape,    1, 1),
    OP(ARGMAX,             argmax,        1, 0),
    OP(SUM,                sum,           1, 0),
    OP(COUNT_EQUAL,        count_equal,   2, 0),
    OP(REPEAT,             shift,         1, 0),
    OP(PAD,                shift,         1, 0),
    OP(PAD_REFLECT_1D,     shift,         1, 0),
    OP(ROLL,               shift,         1, 0),
    OP(SET,                region,        2, 0),
    OP(ACC,                region,        2, 0),
    OP(SET_ROWS,           set_rows,      3, 0),
    OP(DIAG,               diag,          1, 0),
    OP(DIAG_MASK_INF,      same_shape,    1, 1),
    OP(DIAG_MASK_ZERO,     same_shape,    1, 1),
    OP(TRI,                same_shape,    1, 1),
    OP(ARANGE,             arange,        0, 0),
    OP(TIMESTEP_EMBEDDING, timestep,      1, 0),
    OP(GET_REL_POS,        rel_pos,       1, 0),
    OP(FLASH_ATTN_EXT,     flash_attn,    3, 0),
    OP(CONV_2D,            conv,          2, 0),
    OP(CONV_2D_DW,         conv,          2, 0),
    OP(IM2COL,             im2col,        2, 0),
    OP(POOL_1D,            pooling,       1, 0),
    OP(POOL_2D,            pooling,       1, 0),
    OP(UPSCALE,            resize,        1, 0),
    OP(MAP_CUSTOM1,        custom,        1, 0),
    OP(MAP_CUSTOM2,        custom,        2, 0),
    OP(MAP_CUSTOM3,        custom,        3, 0),
    OP(CUSTOM,             custom,        0, 0),
    OP(CROSS_ENTROPY_LOSS, cross_entropy, 2, 0),
    OP(REPEAT_BACK,        repeat_back,   1, 0),
    OP(GET_ROWS_BACK,      get_rows_back, 2, 0),
    OP(ROPE_BACK,          rope,          2, 1),
    OP(IM2COL_BACK,        im2col_back,   2, 0),
    OP(POOL_2D_BACK,       pooling_back,  2, 0),
    OP(OPT_STEP_ADAMW,     opt_step,      5, 0),
    OP(OPT_STEP_SGD,       opt_step,      3, 0),
    OP(SOLVE_TRI,          solve_tri,     2, 0),
    OP(SSM_SCAN,           ssm_scan,      7, 0),
    OP(GATED_DELTA_NET,    delta_net,     6, 0),
    OP(RWKV_WKV6,          linear_attention, 6, 0),
    OP(RWKV_WKV7,          linear_attention, 7, 0),
    OP(GATED_LINEAR_ATTN,  linear_attention, 5, 0),

    /* Made of other ops, or not implemented. */
    NAME_ONLY(NONE), NAME_ONLY(ADD_ID), NAME_ONLY(ADD1), NAME_ONLY(SILU_BACK), NAME_ONLY(RMS_NORM_BACK),
    NAME_ONLY(GROUP_NORM), NAME_ONLY(OUT_PROD), NAME_ONLY(SOFT_MAX_BACK), NAME_ONLY(CONV_TRANSPOSE_1D),
    NAME_ONLY(IM2COL_3D), NAME_ONLY(CONV_3D), NAME_ONLY(CONV_TRANSPOSE_2D), NAME_ONLY(TOP_K),
    NAME_ONLY(FLASH_ATTN_BACK), NAME_ONLY(SSM_CONV), NAME_ONLY(WIN_PART), NAME_ONLY(WIN_UNPART),
    NAME_ONLY(ADD_REL_POS), NAME_ONLY(CROSS_ENTROPY_LOSS_BACK),
};

static const char *const unary_names[GGML_UNARY_OP_COUNT] = {
    UNARY(ABS), UNARY(SGN), UNARY(NEG), UNARY(STEP), UNARY(TANH), UNARY(ELU), UNARY(RELU), UNARY(SIGMOID),
    UNARY(GELU), UNARY(GELU_QUICK), UNARY(SILU), UNARY(HARDSWISH), UNARY(HARDSIGMOID), UNARY(EXP), UNARY(EXPM1),
    UNARY(SOFTPLUS), UNARY(GELU_ERF), UNARY(XIELU), UNARY(FLOOR), UNARY(CEIL), UNARY(ROUND), UNARY(TRUNC),
};

static const char *const glu_names[GGML_GLU_OP_COUNT] = {
    GLU(REGLU), GLU(GEGLU), GLU(SWIGLU), GLU(SWIGLU_OAI), GLU(GEGLU_ERF), GLU(GEGLU_QUICK),
};
/* clang-format on */

static const struct op_info unknown = {.name = "UNKNOWN"};

const struct op_info *op_info_of(enum ggml_op op) { return (unsigned)op < GGML_OP_COUNT ? &ops[op] : &unknown; }

const char *ggml_op_name(enum ggml_op op) { return op_info_of(op)->name; }

const char *ggml_op_symbol(enum ggml_op op) {
    static const char *const formulas[GGML_OP_COUNT] = {
        [GGML_OP_ADD] = "x+y", [GGML_OP_SUB] = "x-y", [GGML_OP_MUL] = "x*y",
        [GGML_OP_DIV] = "x/y", [GGML_OP_SQR] = "x^2", [GGML_OP_MUL_MAT] = "X*Y",
    };
    return (unsigned)op < GGML_OP_COUNT && formulas[op] ? formulas[op] : ggml_op_name(op);
}

const char *ggml_unary_op_name(enum ggml_unary_op op) {
    return (unsigned)op < GGML_UNARY_OP_COUNT ? unary_names[op] : unknown.name;
}

const char *ggml_glu_op_name(enum ggml_glu_op op) {
    return (unsigned)op < GGML_GLU_OP_COUNT ? glu_names[op] : unknown.name;
}

static bool is_op(const struct ggml_tensor *tensor, enum ggml_op op) {
    return tensor && (tensor->op == op || ggml_set_error(GGML_ERROR_INVALID, "%s is not the result of %s",
                                                         TENSOR_TEXT(tensor), ops[op].name));
}

enum ggml_unary_op ggml_get_unary_op(const struct ggml_tensor *tensor) {
    return is_op(tensor, GGML_OP_UNARY) ? unary_params_of(tensor).function : 0;
}

enum ggml_glu_op ggml_get_glu_op(const struct ggml_tensor *tensor) {
    return is_op(tensor, GGML_OP_GLU) ? glu_params_of(tensor).function : 0;
}

const char *ggml_op_desc(const struct ggml_tensor *tensor) {
    if (!tensor) return NULL;
    if (tensor->op == GGML_OP_UNARY) return ggml_unary_op_name(ggml_get_unary_op(tensor));
    if (tensor->op == GGML_OP_GLU) return ggml_glu_op_name(ggml_get_glu_op(tensor));
    return ggml_op_name(tensor->op);
}
