/* The shape rules, each defined beside its constructors, and the checks that they share. */
#pragma once

#include "ops/table.h"

shape_rule copy_rule, concat_rule, reshape_rule, view_rule, permute_rule;
shape_rule broadcast_rule, same_shape_rule, clamp_rule, unary_rule, glu_rule;
shape_rule norm_rule, soft_max_rule, sum_rows_rule, argsort_rule;
shape_rule get_rows_rule, mul_mat_rule, mul_mat_id_rule, rope_rule;
shape_rule sum_rule, argmax_rule, count_equal_rule, cross_entropy_rule;
shape_rule shift_rule, repeat_back_rule, region_rule, set_rows_rule, get_rows_back_rule, diag_rule;
shape_rule arange_rule, timestep_rule, flash_attn_rule, rel_pos_rule, custom_rule, opt_step_rule;
shape_rule conv_rule, im2col_rule, im2col_back_rule, pooling_rule, pooling_back_rule, resize_rule;
shape_rule paged_store_rule, paged_load_rule, paged_attn_rule;
shape_rule state_conv_rule, state_scan_rule, ssm_scan_rule, linear_attention_rule, delta_net_rule, solve_tri_rule;

static inline bool require_type(const struct ggml_tensor *operand, enum ggml_type type) {
    return operand->type == type ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s must be %s", TENSOR_TEXT(operand), ggml_type_name(type));
}

static inline bool is_float_type(enum ggml_type type) {
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16;
}

static inline bool require_floats(const struct ggml_tensor *operand) {
    return is_float_type(operand->type) ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s must be f32, f16 or bf16", TENSOR_TEXT(operand));
}

static inline bool require_contiguous_rows(const struct ggml_tensor *operand) {
    return ggml_is_contiguous_rows(operand) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must have contiguous rows; ggml_cont makes them so",
                          TENSOR_TEXT(operand));
}

static inline bool require_rows_of(const struct ggml_tensor *operand, enum ggml_type type) {
    return require_type(operand, type) && require_contiguous_rows(operand);
}

static inline bool require_weights(const struct ggml_tensor *weights) {
    if (weights->type != GGML_TYPE_F32 && !ggml_get_type_traits(weights->type)->to_float)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s is not of a weight type", TENSOR_TEXT(weights));
    return require_contiguous_rows(weights);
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

static inline bool require_same_shape(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return require_pair(ggml_are_same_shape(a, b), a, b, "differ in shape");
}

static inline bool divides(int64_t part, int64_t whole) { return part == 0 ? whole == 0 : whole % part == 0; }

static inline void set_shape(struct ggml_tensor *node, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    memcpy(node->ne, (int64_t[]){ne0, ne1, ne2, ne3}, sizeof node->ne);
}
