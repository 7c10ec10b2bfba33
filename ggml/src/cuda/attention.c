/* Chooses attention's kernel and tiles, and splits the context when those are too few to fill the device. */
#include "cuda/backend.h"
#include "gpu/choices.h"

enum {
    WARP_ROWS = 16,
    NARROW_VALUES = 64,
    WIDE_VALUES = 128,
    FLOAT_VALUES = 16 * CUDA_WARP,
};

static size_t line_size(uint32_t width) { return (GGML_PAD(width, 16) + CUDA_LINE_GAP) * sizeof(ggml_fp16_t); }

/* For a page of keys, `width` columns of its values, and the queries. */
static size_t shared_size_for(const struct gpu_attention_args *args, uint32_t width, uint32_t n_rows) {
    return GGML_PAGE_SLOTS * line_size(width) +
           (GGML_PAGE_SLOTS + GGML_PAD(n_rows, WARP_ROWS)) * line_size(args->keys.ne[0]);
}

/* The most rows that a tile on tensor cores can have, or 0. */
static uint32_t count_tensor_rows(const struct cuda_device *device, const struct gpu_attention_args *args,
                                  uint32_t width) {
    uint32_t n_rows = gpu_fits_halves(args->keys) && gpu_fits_halves(args->values) ? CUDA_ATTENTION_ROWS : 0;
    while (n_rows > 0 && shared_size_for(args, width, n_rows) > device->shared_size) n_rows -= WARP_ROWS;
    return n_rows;
}

/* A power of two, so that the lanes of a warp can merge them. */
static uint32_t count_splits(const struct cuda_device *device, const struct gpu_attention_args *args,
                             int64_t n_blocks) {
    const int64_t most = GGML_MIN(CUDA_ATTENTION_BLOCKS * device->n_multiprocessors / n_blocks, CUDA_WARP);
    uint32_t n_splits = 1;
    while (2 * n_splits <= most && n_splits < gpu_most_pages(args)) n_splits *= 2;
    return n_splits;
}

void cuda_lower_attention(struct gpu_lowering *lowering) {
    const struct cuda_device *device = cuda_backend_of(lowering)->device;
    struct gpu_attention_args args = gpu_attention_args_of(gpu_chain_of(lowering)->node);
    const uint32_t width = args.values.ne[0] <= NARROW_VALUES ? NARROW_VALUES : WIDE_VALUES;
    const uint32_t tensor_rows = count_tensor_rows(device, &args, width);
    const struct gpu_attention_tile tile =
        gpu_attention_tile_for(&args, tensor_rows ? tensor_rows : CUDA_THREADS / CUDA_WARP);
    const uint32_t n_slices = GGML_CEIL_DIV(args.values.ne[0], tensor_rows ? width : FLOAT_VALUES);
    gpu_split_context(lowering, &args, count_splits(device, &args, tile.count * n_slices));

    const struct cuda_attention_args own = {args, tile.heads, tile.tokens, n_slices};
    struct gpu_launch *launch = cuda_add_launch(lowering, tensor_rows ? CUDA_TENSOR_ATTENTION : CUDA_FLOAT_ATTENTION,
                                                tile.count * n_slices * args.n_splits, &own, sizeof own);
    launch->options[CUDA_VARIANT] = width;
    launch->options[CUDA_SHARED_SIZE] = tensor_rows ? shared_size_for(&args, width, tile.heads * tile.tokens) : 0;
    if (args.n_splits == 1) return;
    const int64_t n_fours = gpu_row_count(args.to) * GGML_CEIL_DIV(args.to.ne[0], 4);
    gpu_add_launch(lowering, CUDA_MERGE_SPLITS, n_fours * args.n_splits)->args.attention = args;
}
