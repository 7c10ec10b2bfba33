/* Each op's operands and op_params, as its constructor leaves and guarantees them for backends.
 *
 * Operands are in `src` in the order of the constructor's arguments, and shapes and types are as ggml/ops.h says.
 * A result is contiguous unless it is a view (cpy, paged_store, in-place forms). Any tensor may be empty. Index tensors
 * have contiguous rows, but only a backend can check their values. The allocator may give a result exactly the memory
 * of an operand of the same layout, if the op's row in ops/table.c allows it.
 *
 * DUP, CONT and CPY all copy src[0] to the result, value by value in row order; the shapes may differ. */
#pragma once

#include "ggml.h"

#include <assert.h>
#include <string.h>

struct scale_params {
    float scale;
    float bias;
};

struct clamp_params {
    float min, max;
};

struct concat_params {
    int32_t dim;
};

struct unary_params {
    enum ggml_unary_op function;
};

/* src[1] is the value in the split form, and NULL otherwise. */
struct glu_params {
    enum ggml_glu_op function;
    int32_t swapped;
};

/* NORM, RMS_NORM and L2_NORM */
struct norm_params {
    float eps;
};

struct argsort_params {
    enum ggml_sort_order order;
};

/* ROPE and ROPE_BACK. src[1] holds the positions, and src[2] the frequency factors or NULL. */
struct rope_params {
    int32_t n_dims;
    int32_t mode;
    float freq_base;
    float freq_scale;
    float ext_factor;
    float attn_factor; /* as given, without YaRN's gain */
    float yarn_low;    /* pair indices; high is above low whenever ext_factor is not zero */
    float yarn_high;
    int32_t sections[GGML_MROPE_SECTIONS];
};

static inline bool rope_has_axes(int32_t mode) {
    return mode == GGML_ROPE_TYPE_MROPE || mode == GGML_ROPE_TYPE_IMROPE || mode == GGML_ROPE_TYPE_VISION;
}

static inline int64_t rope_pairs(const struct rope_params *params) {
    return params->mode == GGML_ROPE_TYPE_VISION ? params->n_dims : params->n_dims / 2;
}

/* PAGED_STORE (pool, rows, slots) and PAGED_LOAD (pool, slots) */
struct pool_params {
    enum ggml_pool_role role;
};

/* The operands of PAGED_ATTN. The page table has contiguous rows, as has q; the rest are contiguous. */
enum {
    ATTN_SRC_Q,
    ATTN_SRC_KEYS,
    ATTN_SRC_VALUES,
    ATTN_SRC_PAGE_TABLE,
    ATTN_SRC_QUERIES,
    ATTN_SRC_SLOT_POSITIONS,
    ATTN_SRC_SINKS,
    ATTN_SRC_POSITION_BIASES,
};

/* FILL's value, LEAKY_RELU's slope and GATED_LINEAR_ATTN's scale */
struct constant_params {
    float value;
};

/* SOFT_MAX (a, mask, sinks) and FLASH_ATTN_EXT (q, k, v, mask, sinks) */
struct score_params {
    float scale, max_bias, soft_cap;
    enum ggml_prec precision;
};

enum edge { EDGE_ZERO, EDGE_WRAP, EDGE_MIRROR };

/* REPEAT, PAD, PAD_REFLECT_1D and ROLL: the operand starts at index `start`, and `edge` says what lies around it. */
struct shift_params {
    int32_t start[GGML_MAX_DIMS];
    enum edge edge;
};

/* SET and ACC */
struct region_params {
    size_t nb1, nb2, nb3, offset;
};

/* DIAG_MASK_INF, DIAG_MASK_ZERO and TRI keep the values whose column - row lies in [low, high]. */
struct band_params {
    int32_t low, high;
    float filler;
};

struct arange_params {
    float start, step;
};

struct timestep_params {
    int32_t max_period;
};

/* CONV_2D, CONV_2D_DW, IM2COL (kernel, input) and IM2COL_BACK (patches, kernel). They also serve one dimension. */
struct window_params {
    int32_t stride[2], padding[2], dilation[2];
    int32_t is_2d;
};

/* POOL_1D, POOL_2D and POOL_2D_BACK (gradient, input) */
struct pooling_params {
    enum ggml_op_pool kind;
    int32_t size[2], stride[2];
    float padding[2];
};

struct resize_params {
    enum ggml_scale_mode mode;
    uint32_t flags;
};

/* The op says which type the function has. */
struct custom_params {
    void (*function)(void);
    void *userdata;
    int32_t n_tasks;
};

/* The operands of STATE_CONV and STATE_SCAN, which write their states. */
enum { CONV_SRC_X, CONV_SRC_TAPS, CONV_SRC_STATES, CONV_SRC_SLOTS };
enum {
    SCAN_SRC_V,
    SCAN_SRC_Q,
    SCAN_SRC_K,
    SCAN_SRC_LOG_DECAYS,
    SCAN_SRC_STATES,
    SCAN_SRC_SLOTS,
    SCAN_SRC_RATES,
    SCAN_SRC_STRENGTHS,
    SCAN_SRC_PROBES,
    SCAN_SRC_IMPRINTS
};

struct scan_params {
    int32_t interleaved, decays_by_row, reads_first;
};

/* The operands of SSM_SCAN, RWKV_WKV6, GATED_LINEAR_ATTN, RWKV_WKV7 and GATED_DELTA_NET */
enum { SSM_SRC_STATES, SSM_SRC_X, SSM_SRC_STEPS, SSM_SRC_RATES, SSM_SRC_B, SSM_SRC_C, SSM_SRC_IDS };
enum { WKV6_SRC_K, WKV6_SRC_V, WKV6_SRC_R, WKV6_SRC_BONUSES, WKV6_SRC_DECAYS };
enum { GATED_SRC_K, GATED_SRC_V, GATED_SRC_Q, GATED_SRC_DECAYS };
enum { WKV7_SRC_R, WKV7_SRC_DECAYS, WKV7_SRC_K, WKV7_SRC_V, WKV7_SRC_PROBES, WKV7_SRC_IMPRINTS };
enum { DELTA_SRC_Q, DELTA_SRC_K, DELTA_SRC_V, DELTA_SRC_GATES, DELTA_SRC_STRENGTHS, DELTA_SRC_STATES };

/* SOLVE_TRI, whose matrix is always on the left */
struct triangle_params {
    int32_t is_lower, has_unit_diagonal;
};

#define DEFINE_PARAMS_GETTER(getter, tag)                                                                              \
    static inline struct tag getter(const struct ggml_tensor *node) {                                                  \
        struct tag params;                                                                                             \
        static_assert(sizeof params <= GGML_MAX_OP_PARAMS, "the parameters must fit in a tensor");                     \
        memcpy(&params, node->op_params, sizeof params);                                                               \
        return params;                                                                                                 \
    }

DEFINE_PARAMS_GETTER(scale_params_of, scale_params)
DEFINE_PARAMS_GETTER(clamp_params_of, clamp_params)
DEFINE_PARAMS_GETTER(concat_params_of, concat_params)
DEFINE_PARAMS_GETTER(unary_params_of, unary_params)
DEFINE_PARAMS_GETTER(glu_params_of, glu_params)
DEFINE_PARAMS_GETTER(norm_params_of, norm_params)
DEFINE_PARAMS_GETTER(argsort_params_of, argsort_params)
DEFINE_PARAMS_GETTER(rope_params_of, rope_params)
DEFINE_PARAMS_GETTER(scan_params_of, scan_params)
DEFINE_PARAMS_GETTER(triangle_params_of, triangle_params)
DEFINE_PARAMS_GETTER(pool_params_of, pool_params)
DEFINE_PARAMS_GETTER(constant_params_of, constant_params)
DEFINE_PARAMS_GETTER(score_params_of, score_params)
DEFINE_PARAMS_GETTER(shift_params_of, shift_params)
DEFINE_PARAMS_GETTER(region_params_of, region_params)
DEFINE_PARAMS_GETTER(band_params_of, band_params)
DEFINE_PARAMS_GETTER(arange_params_of, arange_params)
DEFINE_PARAMS_GETTER(timestep_params_of, timestep_params)
DEFINE_PARAMS_GETTER(window_params_of, window_params)
DEFINE_PARAMS_GETTER(pooling_params_of, pooling_params)
DEFINE_PARAMS_GETTER(resize_params_of, resize_params)
DEFINE_PARAMS_GETTER(custom_params_of, custom_params)
DEFINE_PARAMS_GETTER(paged_attn_params_of, ggml_paged_attn_params)

/* Whether the node only names memory, so that a backend has nothing to do for it. */
static inline bool op_is_layout_only(enum ggml_op op) {
    return op == GGML_OP_NONE || op == GGML_OP_RESHAPE || op == GGML_OP_VIEW || op == GGML_OP_PERMUTE ||
           op == GGML_OP_TRANSPOSE;
}
