/* The shape rules, each defined beside its constructors, and the checks that they share. */
#pragma once

#include "ops/table.h"

shape_rule copy_rule, concat_rule, reshape_rule, view_rule, permute_rule;
shape_rule broadcast_rule, scale_rule, clamp_rule, unary_rule, glu_rule;
shape_rule norm_rule, soft_max_rule, sum_rows_rule, argsort_rule;
shape_rule get_rows_rule, mul_mat_rule, mul_mat_id_rule, rope_rule;
shape_rule paged_store_rule, paged_load_rule, paged_attn_rule;

static inline bool require_type(const struct ggml_tensor *operand, enum ggml_type type) {
    return operand->type == type ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s must be %s", TENSOR_TEXT(operand), ggml_type_name(type));
}

static inline bool require_contiguous_rows(const struct ggml_tensor *operand) {
    return ggml_is_contiguous_rows(operand) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must have contiguous rows; ggml_cont makes them so",
                          TENSOR_TEXT(operand));
}

static inline bool require_rows_of(const struct ggml_tensor *operand, enum ggml_type type) {
    return require_type(operand, type) && require_contiguous_rows(operand);
}

static inline bool require_contiguous(const struct ggml_tensor *operand) {
    return ggml_is_contiguous(operand) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must be contiguous; ggml_cont makes it so", TENSOR_TEXT(operand));
}

/* Unless `agree`, fails with "<a> and <b> <complaint>". */
static inline bool require_pair(bool agree, const struct ggml_tensor *a, const struct ggml_tensor *b,
                                const char *complaint) {
    return agree || ggml_set_error(GGML_ERROR_INVALID, "%s and %s %s", TENSOR_TEXT(a), TENSOR_TEXT(b), complaint);
}

static inline bool divides(int64_t part, int64_t whole) { return part == 0 ? whole == 0 : whole % part == 0; }

static inline void set_shape(struct ggml_tensor *node, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    memcpy(node->ne, (int64_t[]){ne0, ne1, ne2, ne3}, sizeof node->ne);
}
