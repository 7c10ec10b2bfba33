/* A step of a plan: one node, or a few that are fused, and the function that computes them. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/threads/pool.h"
#include "ops/params.h"

enum { MAX_PRODUCTS = 3 };

/* out = node + addend, where the node is a mul_mat or a mul_mat_id. The addend is NULL, one row, or of out's shape. */
struct product {
    const struct ggml_tensor *node, *addend, *out;
};

struct step;
typedef bool step_function(const struct step *step, struct ggml_threadpool *pool);

struct step {
    step_function *run;
    const struct cpu_kernels *kernels;
    const struct ggml_tensor *node; /* the first */
    const struct ggml_tensor *out;
    const struct ggml_tensor *norm_weights;

    /* Products with the same inputs. With a `glu` they are its gate and its value, and only `out` is written. */
    struct product products[MAX_PRODUCTS];
    int n_products;
    const struct ggml_tensor *glu;

    /* What follows a convolution, in this order. Each may be NULL. */
    const struct ggml_tensor *channel_bias, *residual, *activation;
};

/* The kernel table: the function for a node, or NULL with the error set. */
step_function *step_function_for(const struct ggml_tensor *node);

step_function run_copy, run_concat, run_clamp, run_arithmetic, run_scale, run_unary, run_glu, run_norm, run_rms_norm,
    run_soft_max, run_sum_rows, run_argsort, run_get_rows, run_products, run_rope, run_paged_store, run_paged_load,
    run_paged_attn;
step_function run_function, run_l2_norm, run_cumsum, run_argmax, run_sum, run_count_equal, run_cross_entropy, run_shift,
    run_repeat_back, run_region, run_set_rows, run_get_rows_back, run_diag, run_band, run_arange,
    run_timestep_embedding, run_get_rel_pos, run_flash_attn, run_convolution, run_im2col, run_im2col_back, run_pooling,
    run_pooling_back, run_resize, run_custom, run_adamw, run_sgd;
step_function run_state_conv, run_state_scan, run_ssm_scan, run_linear_attention, run_delta_net, run_solve_tri;

/* Hands out aligned pieces of work memory. Run it once without a base, to learn the size. */
struct carver {
    char *base;
    size_t size;
};

static inline void *carve(struct carver *carver, size_t count, size_t item_size) {
    void *piece = carver->base ? carver->base + carver->size : NULL;
    carver->size += GGML_PAD(count * item_size, CACHE_LINE);
    return piece;
}
