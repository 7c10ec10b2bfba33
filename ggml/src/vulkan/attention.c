/* Chooses attention's tiles, and splits the context when those are too few to fill a GPU. */
#include <string.h>

#include "vulkan/backend.h"

enum {
    MAX_ROWS = 16,
    MAX_LONE_ROWS = 8,
    SHARED_MEMORY_SIZE = 30 << 10, /* for queries and scores */
    MAX_MATRIX_HEAD_SIZE = 256,    /* whose queries and sums still fit in registers */
    ENOUGH_GROUPS = 512,
    MAX_SPLITS = 32,
};

struct tile {
    int kernel;
    uint32_t group_size;
    struct gpu_attention_tile rows;
};

static bool suits_matrices(struct gpu_view rows) { return rows.ne[0] <= MAX_MATRIX_HEAD_SIZE && gpu_fits_halves(rows); }

static struct tile tile_for(const struct vulkan_abilities *abilities, const struct gpu_attention_args *args) {
    const bool tokens_share = gpu_tokens_share_tiles(args);
    struct tile tile = {VULKAN_ATTENTION, .group_size = args->values.ne[0] > 512 ? 256 : 128};
    const size_t row_size = (GGML_PAD(args->keys.ne[0], 16) + tile.group_size) * sizeof(float);
    uint32_t n_rows = GGML_MIN(tokens_share ? MAX_ROWS : MAX_LONE_ROWS, SHARED_MEMORY_SIZE / row_size / 4 * 4);
    if (tokens_share && abilities->matrix_shape[0] && suits_matrices(args->keys) && suits_matrices(args->values)) {
        tile.kernel = VULKAN_MATRIX_ATTENTION;
        tile.group_size = VULKAN_MATRIX_SUBGROUPS * abilities->matrix_subgroup_size;
        n_rows = VULKAN_MATRIX_ATTENTION_ROWS;
    }
    tile.rows = gpu_attention_tile_for(args, n_rows);
    return tile;
}

void vulkan_lower_attention(struct gpu_lowering *lowering) {
    struct gpu_attention_args args = gpu_attention_args_of(gpu_chain_of(lowering)->node);
    const struct tile tile = tile_for(vulkan_abilities_of(lowering), &args);
    const int64_t n_tiles = tile.rows.count, most_splits = GGML_MIN(MAX_SPLITS, gpu_most_pages(&args));
    gpu_split_context(lowering, &args, GGML_MAX(GGML_MIN(ENOUGH_GROUPS / n_tiles, most_splits), 1));

    struct gpu_launch *launch = gpu_add_launch(lowering, tile.kernel, n_tiles * args.n_splits);
    launch->args.attention = args;
    const uint32_t options[] = {args.keys.type,    gpu_has_aligned_rows(args.keys) && gpu_has_aligned_rows(args.values),
                                args.values.type,  args.keys.ne[0],
                                args.values.ne[0], tile.rows.heads,
                                tile.rows.tokens,  tile.group_size};
    memcpy(launch->options, options, sizeof options);
    if (args.n_splits > 1)
        gpu_add_launch(lowering, VULKAN_MERGE_SPLITS, gpu_value_count(args.to))->args.attention = args;
}
