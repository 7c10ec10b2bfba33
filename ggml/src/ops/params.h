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

/* NORM and RMS_NORM */
struct norm_params {
    float eps;
};

struct argsort_params {
    enum ggml_sort_order order;
};

/* src[1] holds the positions, and src[2] the frequency factors or NULL. */
struct rope_params {
    int32_t n_dims;
    int32_t mode;
    float freq_base;
    float freq_scale;
    float ext_factor;
    float attn_factor; /* as given, without YaRN's gain */
    float yarn_low;    /* pair indices; high is above low whenever ext_factor is not zero */
    float yarn_high;
};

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
};

#define DEFINE_PARAMS_GETTER(getter, tag)                                                                              \
    static inline struct tag getter(const struct ggml_tensor *node) {                                                  \
        struct tag params;                                                                                             \
        _Static_assert(sizeof params <= GGML_MAX_OP_PARAMS, "the parameters must fit in a tensor");                    \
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
DEFINE_PARAMS_GETTER(pool_params_of, pool_params)
DEFINE_PARAMS_GETTER(paged_attn_params_of, ggml_paged_attn_params)

/* Whether the node only names memory, so that a backend has nothing to do for it. */
static inline bool op_is_layout_only(enum ggml_op op) {
    return op == GGML_OP_NONE || op == GGML_OP_RESHAPE || op == GGML_OP_VIEW || op == GGML_OP_PERMUTE ||
           op == GGML_OP_TRANSPOSE;
}
