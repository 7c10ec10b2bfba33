/* The table of ops that a GPU computes, and the functions in its rows. */
#pragma once

#include "gpu/lowering.h"
#include "ops/params.h"

typedef bool gpu_condition(const struct ggml_tensor *node);

struct gpu_op {
    gpu_lower_function *lower; /* NULL if the op is not supported */
    enum gpu_fusion fusion;
    gpu_condition *accepts; /* NULL if every node is */
};

const struct gpu_op *gpu_op_of(const struct ggml_tensor *node);

gpu_lower_function gpu_lower_map, gpu_lower_copy, gpu_lower_concat, gpu_lower_region, gpu_lower_shift,
    gpu_lower_get_rows, gpu_lower_set_rows, gpu_lower_paged_store, gpu_lower_paged_load, gpu_lower_norm,
    gpu_lower_soft_max, gpu_lower_sum_rows, gpu_lower_sum, gpu_lower_argmax, gpu_lower_argsort, gpu_lower_rope,
    gpu_lower_state_conv, gpu_lower_state_scan, gpu_lower_im2col, gpu_lower_col2im, gpu_lower_depthwise,
    gpu_lower_pooling, gpu_lower_resize;

/* These call the target's. */
gpu_lower_function gpu_lower_product, gpu_lower_convolution, gpu_lower_attention;

/* The operand as it is read at the indices of `result`. */
struct gpu_view gpu_repeated_view(const struct ggml_tensor *operand, const struct ggml_tensor *result);

/* The same bytes as I32, I16 or I8. Rows must be contiguous, unless a value is one of those in size. */
struct gpu_view gpu_raw_view(struct gpu_view view);

/* Of a GLU. */
struct gpu_view gpu_gate_view(const struct ggml_tensor *node);
