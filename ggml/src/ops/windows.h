/* The geometry of a convolution, for its constructors, gradients and kernels. */
#pragma once

#include "ops/params.h"

/* A tensor as {w, h, channels, n}. Along one dimension it is {length, channels, n}, and gets a height of 1. */
struct planes {
    int64_t ne[GGML_MAX_DIMS];
    size_t nb[GGML_MAX_DIMS];
    char *data;
};

static inline struct planes planes_of(const struct ggml_tensor *tensor, bool is_2d) {
    const int64_t *ne = tensor->ne;
    const size_t *nb = tensor->nb;
    if (is_2d) return (struct planes){{ne[0], ne[1], ne[2], ne[3]}, {nb[0], nb[1], nb[2], nb[3]}, tensor->data};
    return (struct planes){{ne[0], 1, ne[1], ne[2]}, {nb[0], nb[1], nb[1], nb[2]}, tensor->data};
}

/* CONV_2D, CONV_2D_DW or IM2COL, in F32. */
struct ggml_tensor *op_windows(struct ggml_context *ctx, enum ggml_op op, struct ggml_tensor *kernel,
                               struct ggml_tensor *input, struct window_params params);

/* Adds each patch to its place in zeros of the shape `ne`. */
struct ggml_tensor *op_scatter_patches(struct ggml_context *ctx, struct ggml_tensor *patches,
                                       struct ggml_tensor *kernel, const int64_t *ne, struct window_params params);

/* The transpose of a convolution that turns the shape `ne` into that of `input`. */
struct ggml_tensor *op_conv_transposed(struct ggml_context *ctx, struct ggml_tensor *kernel, struct ggml_tensor *input,
                                       const int64_t *ne, struct window_params params);
