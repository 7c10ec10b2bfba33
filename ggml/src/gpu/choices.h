/* What every GPU backend decides in the same way. */
#pragma once

#include "gpu/lowering.h"

/* Kernels load the blocks of some types 16 bytes at a time. */
enum { GPU_TENSOR_ALIGNMENT = 16 };

/* A buffer's init_tensor, which refuses a tensor that is not so aligned. */
bool gpu_check_tensor_start(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor);

/* Whether the rows start at multiples of 16 bytes and are multiples of 16 values long, or are quantized. */
bool gpu_has_aligned_rows(struct gpu_view view);

/* Whether the node's work outweighs bringing its weights over the bus. */
bool gpu_is_worth_offloading(const struct ggml_tensor *node);

/* ---- Products ---- */

/* For a MUL_MAT_ID: whether sorting its tokens into tiles would save too little. */
bool gpu_experts_have_few_tokens(const struct gpu_product_args *args);

/* Over all matrices. With experts it is the most that there can be. */
int64_t gpu_count_token_tiles(const struct gpu_product_args *args, uint32_t tile_tokens);

/* ---- Attention ---- */

/* Some heads of some tokens, which share a head of the keys, and how many such tiles there are. */
struct gpu_attention_tile {
    uint32_t heads, tokens;
    int64_t count;
};

/* Whether keys or values may be rounded to F16, which has a narrower range than other floats. */
bool gpu_fits_halves(struct gpu_view rows);

bool gpu_tokens_share_tiles(const struct gpu_attention_args *args);
struct gpu_attention_tile gpu_attention_tile_for(const struct gpu_attention_args *args, uint32_t n_rows);
int64_t gpu_most_pages(const struct gpu_attention_args *args);

/* With several splits, each gets work memory for two floats and the values of each row. */
void gpu_split_context(struct gpu_lowering *lowering, struct gpu_attention_args *args, uint32_t n_splits);
