#include "gpu/table.h"

static bool is_encoded_on_gpu(enum ggml_type type) {
    return !ggml_is_quantized(type) || type == GGML_TYPE_Q8_0 || type == GGML_TYPE_Q4_0;
}

/* Kernels move values of up to 4 bytes. */
static bool has_narrow_values(const struct ggml_tensor *node) { return ggml_type_size(node->type) <= sizeof(int32_t); }

static bool accepts_copy(const struct ggml_tensor *node) {
    if (!ggml_is_quantized(node->type)) return has_narrow_values(node);
    return node->src[0]->type == node->type || is_encoded_on_gpu(node->type);
}

static bool accepts_set_rows(const struct ggml_tensor *node) { return is_encoded_on_gpu(node->type); }
static bool accepts_argsort(const struct ggml_tensor *node) { return node->ne[0] <= GPU_MAX_SORTED; }
static bool accepts_scan(const struct ggml_tensor *node) { return node->src[SCAN_SRC_K]->ne[0] <= GPU_MAX_SCAN_ROWS; }
static bool accepts_depthwise(const struct ggml_tensor *node) { return !ggml_is_quantized(node->src[0]->type); }

static bool accepts_region(const struct ggml_tensor *node) {
    /* Rows that coincide must be written in order. */
    const struct region_params region = region_params_of(node);
    const int64_t *ne = node->src[1]->ne;
    const size_t strides[] = {sizeof(float), region.nb1, region.nb2, region.nb3};
    size_t reach = sizeof(float);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        if (ne[dim] > 1 && (strides[dim] < reach || strides[dim] > UINT32_MAX)) return false;
        reach += (ne[dim] - 1) * strides[dim];
    }
    return true;
}

static bool accepts_rope(const struct ggml_tensor *node) {
    const struct rope_params params = rope_params_of(node);
    return (params.mode == GGML_ROPE_TYPE_NORMAL || params.mode == GGML_ROPE_TYPE_NEOX) &&
           params.n_dims <= 2 * GPU_MAX_ROPE_PAIRS;
}

static bool accepts_masked_attention(const struct ggml_tensor *node) {
    const struct ggml_tensor *keys = node->src[1], *values = node->src[2];
    return keys->ne[2] == values->ne[2] && keys->ne[3] == values->ne[3] && keys->ne[0] > 0 &&
           GGML_MAX(keys->ne[0], values->ne[0]) <= GGML_MAX_HEAD_SIZE;
}

#define OP(id, lower, fusion, accepts) [GGML_OP_##id] = {gpu_lower_##lower, GPU_FUSES_##fusion, accepts}
#define ELEMENTWISE(id) OP(id, map, ITSELF, NULL)

/* clang-format off */
static const struct gpu_op ops[GGML_OP_COUNT] = {
    ELEMENTWISE(ADD), ELEMENTWISE(SUB), ELEMENTWISE(MUL), ELEMENTWISE(DIV), ELEMENTWISE(SCALE), ELEMENTWISE(CLAMP),
    ELEMENTWISE(UNARY), ELEMENTWISE(GLU), ELEMENTWISE(SQR), ELEMENTWISE(SQRT), ELEMENTWISE(LOG), ELEMENTWISE(SIN),
    ELEMENTWISE(COS), ELEMENTWISE(LEAKY_RELU), ELEMENTWISE(FILL), ELEMENTWISE(ARANGE), ELEMENTWISE(DIAG_MASK_INF),
    ELEMENTWISE(DIAG_MASK_ZERO), ELEMENTWISE(TRI),

    /* op              lowered as   fuses     only if */
    OP(DUP,            copy,        NOTHING,  accepts_copy),
    OP(CONT,           copy,        NOTHING,  accepts_copy),
    OP(CPY,            copy,        NOTHING,  accepts_copy),
    OP(CONCAT,         concat,      NOTHING,  NULL),
    OP(SET,            region,      NOTHING,  accepts_region),
    OP(ACC,            region,      NOTHING,  accepts_region),
    OP(REPEAT,         shift,       NOTHING,  has_narrow_values),
    OP(PAD,            shift,       NOTHING,  has_narrow_values),
    OP(PAD_REFLECT_1D, shift,       NOTHING,  has_narrow_values),
    OP(ROLL,           shift,       NOTHING,  has_narrow_values),
    OP(GET_ROWS,       get_rows,    NOTHING,  NULL),
    OP(SET_ROWS,       set_rows,    NOTHING,  accepts_set_rows),
    OP(PAGED_STORE,    paged_store, NOTHING,  NULL),
    OP(PAGED_LOAD,     paged_load,  NOTHING,  NULL),
    OP(NORM,           norm,        IN_PLACE, NULL),
    OP(RMS_NORM,       norm,        IN_PLACE, NULL),
    OP(L2_NORM,        norm,        IN_PLACE, NULL),
    OP(SOFT_MAX,       soft_max,    IN_PLACE, NULL),
    OP(SUM_ROWS,       sum_rows,    APART,    NULL),
    OP(MEAN,           sum_rows,    APART,    NULL),
    OP(SUM,            sum,         APART,    NULL),
    OP(ARGMAX,         argmax,      NOTHING,  NULL),
    OP(ARGSORT,        argsort,     NOTHING,  accepts_argsort),
    OP(MUL_MAT,        product,     APART,    NULL),
    OP(MUL_MAT_ID,     product,     APART,    NULL),
    OP(ROPE,           rope,        NOTHING,  accepts_rope),
    OP(ROPE_BACK,      rope,        NOTHING,  accepts_rope),
    OP(PAGED_ATTN,     attention,   NOTHING,  NULL),
    OP(FLASH_ATTN_EXT, attention,   NOTHING,  accepts_masked_attention),
    OP(STATE_CONV,     state_conv,  APART,    NULL),
    OP(STATE_SCAN,     state_scan,  NOTHING,  accepts_scan),
    OP(CONV_2D,        convolution, APART,    NULL),
    OP(CONV_2D_DW,     depthwise,   APART,    accepts_depthwise),
    OP(IM2COL,         im2col,      APART,    NULL),
    OP(IM2COL_BACK,    col2im,      APART,    NULL),
    OP(POOL_1D,        pooling,     APART,    NULL),
    OP(POOL_2D,        pooling,     APART,    NULL),
    OP(UPSCALE,        resize,      APART,    NULL),
};
/* clang-format on */

const struct gpu_op *gpu_op_of(const struct ggml_tensor *node) {
    return &ops[(unsigned)node->op < GGML_OP_COUNT ? node->op : GGML_OP_NONE];
}

/* Sizes and strides are 32-bit numbers. The tensor as a whole may be larger. */
static bool fits_a_view(const struct ggml_tensor *tensor) {
    for (int dim = 0; tensor && dim < GGML_MAX_DIMS; dim++) {
        if (tensor->ne[dim] > INT32_MAX || (tensor->ne[dim] > 1 && tensor->nb[dim] > UINT32_MAX)) return false;
    }
    return true;
}

bool gpu_supports_op(const struct ggml_tensor *node) {
    if (op_is_layout_only(node->op)) return true;
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        if (!fits_a_view(node->src[k])) return false;
    }
    const struct gpu_op *op = gpu_op_of(node);
    const bool has_few_values = node->op == GGML_OP_PAGED_STORE || ggml_nelements(node) <= INT32_MAX;
    return op->lower && fits_a_view(node) && has_few_values && (!op->accepts || op->accepts(node));
}
