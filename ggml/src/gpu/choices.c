#include "gpu/choices.h"

#include "backend/interface.h"
#include "core/tensor.h"

enum {
    MIN_OFFLOADED_TOKENS = 32,
    MAX_UNSORTED_TOKENS = 4,
    MIN_TOKENS_PER_EXPERT = 2,
    MAX_LONE_TOKENS = 16, /* so few tokens may each have a sequence of their own */
};

bool gpu_check_tensor_start(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor) {
    return tensor->view_src || (uintptr_t)tensor->data % GPU_TENSOR_ALIGNMENT == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must start at a multiple of %d bytes in a %s buffer",
                          TENSOR_TEXT(tensor), GPU_TENSOR_ALIGNMENT, buffer->type->name);
}

bool gpu_has_aligned_rows(struct gpu_view view) {
    return ggml_is_quantized(view.type) || (view.data | view.ne[0] | view.nb[1] | view.nb[2] | view.nb[3]) % 16 == 0;
}

bool gpu_is_worth_offloading(const struct ggml_tensor *node) {
    if (node->op == GGML_OP_MUL_MAT) return ggml_nrows(node) >= MIN_OFFLOADED_TOKENS;
    return node->op == GGML_OP_MUL_MAT_ID && node->ne[2] >= MIN_OFFLOADED_TOKENS;
}

bool gpu_experts_have_few_tokens(const struct gpu_product_args *args) {
    const int64_t n_experts = args->weights.ne[2];
    return args->ids.ne[1] <= MAX_UNSORTED_TOKENS || gpu_value_count(args->ids) < MIN_TOKENS_PER_EXPERT * n_experts ||
           n_experts == 0;
}

int64_t gpu_count_token_tiles(const struct gpu_product_args *args, uint32_t tile_tokens) {
    const int64_t n_matrices = (int64_t)args->weights.ne[2] * args->weights.ne[3];
    if (args->ids.data) return gpu_value_count(args->ids) / tile_tokens + n_matrices;
    return GGML_CEIL_DIV(gpu_row_count(args->result.to) / n_matrices, tile_tokens) * n_matrices;
}

bool gpu_fits_halves(struct gpu_view rows) { return rows.type == GGML_TYPE_F16 || ggml_is_quantized(rows.type); }

bool gpu_tokens_share_tiles(const struct gpu_attention_args *args) {
    return args->q.ne[2] > (args->queries ? MAX_LONE_TOKENS : 1);
}

struct gpu_attention_tile gpu_attention_tile_for(const struct gpu_attention_args *args, uint32_t n_rows) {
    const uint32_t n_sharing = args->q.ne[1] / args->keys.ne[2], n_head_tiles = GGML_CEIL_DIV(n_sharing, n_rows);
    struct gpu_attention_tile tile = {.heads = GGML_CEIL_DIV(n_sharing, n_head_tiles)};
    tile.tokens = gpu_tokens_share_tiles(args) ? n_rows / tile.heads : 1;
    tile.count = (int64_t)GGML_CEIL_DIV(n_sharing, tile.heads) * args->keys.ne[2] *
                 GGML_CEIL_DIV(args->q.ne[2], tile.tokens) * args->q.ne[3];
    return tile;
}

int64_t gpu_most_pages(const struct gpu_attention_args *args) {
    return args->queries ? args->page_table.ne[0] : GGML_CEIL_DIV(args->keys.ne[1], GGML_PAGE_SLOTS);
}

void gpu_split_context(struct gpu_lowering *lowering, struct gpu_attention_args *args, uint32_t n_splits) {
    args->n_splits = n_splits;
    if (n_splits > 1)
        args->partials =
            gpu_scratch(lowering, gpu_row_count(args->to) * n_splits * (args->to.ne[0] + 2) * sizeof(float));
}
