/* Chooses attention's tiles, and splits the context when those are too few to fill a GPU. */
#include <string.h>

#include "vulkan/backend.h"

enum {
    MAX_LONE_TOKENS = 16, /* so few tokens may each have a sequence of their own, and do not share tiles */
    MAX_ROWS = 16,
    MAX_LONE_ROWS = 8,
    SHARED_MEMORY_SIZE = 30 << 10, /* for queries and scores */
    MAX_MATRIX_HEAD_SIZE = 256,    /* whose queries and sums still fit in registers */
    ENOUGH_GROUPS = 512,
    MAX_SPLITS = 32,
};

struct tile {
    int kernel;
    uint32_t group_size, heads, tokens;
};

/* Floats with a wider range than F16 are not rounded to it. */
static bool suits_matrices(struct gpu_view rows) {
    return rows.ne[0] <= MAX_MATRIX_HEAD_SIZE && (rows.type == GGML_TYPE_F16 || ggml_is_quantized(rows.type));
}

static struct tile tile_for(const struct vulkan_abilities *abilities, const struct gpu_attention_args *args) {
    const bool tokens_share = args->q.ne[2] > (args->queries ? MAX_LONE_TOKENS : 1);
    struct tile tile = {VULKAN_ATTENTION, .group_size = args->values.ne[0] > 512 ? 256 : 128};
    const size_t row_size = (GGML_PAD(args->keys.ne[0], 16) + tile.group_size) * sizeof(float);
    uint32_t n_rows = GGML_MIN(tokens_share ? MAX_ROWS : MAX_LONE_ROWS, SHARED_MEMORY_SIZE / row_size / 4 * 4);
    if (tokens_share && abilities->matrix_shape[0] && suits_matrices(args->keys) && suits_matrices(args->values)) {
        tile.kernel = VULKAN_MATRIX_ATTENTION;
        tile.group_size = VULKAN_MATRIX_SUBGROUPS * abilities->matrix_subgroup_size;
        n_rows = VULKAN_MATRIX_ATTENTION_ROWS;
    }
    const uint32_t n_sharing = args->q.ne[1] / args->keys.ne[2];
    tile.heads = GGML_CEIL_DIV(n_sharing, GGML_CEIL_DIV(n_sharing, n_rows));
    tile.tokens = tokens_share ? n_rows / tile.heads : 1;
    return tile;
}

void vulkan_lower_attention(struct gpu_lowering *lowering) {
    struct gpu_attention_args args = gpu_attention_args_of(gpu_chain_of(lowering)->node);
    const struct tile tile = tile_for(vulkan_abilities_of(lowering), &args);
    const int64_t n_tiles = (int64_t)GGML_CEIL_DIV(args.q.ne[1] / args.keys.ne[2], tile.heads) * args.keys.ne[2] *
                            GGML_CEIL_DIV(args.q.ne[2], tile.tokens) * args.q.ne[3];
    const int64_t most_pages = args.queries ? args.page_table.ne[0] : GGML_CEIL_DIV(args.keys.ne[1], GGML_PAGE_SLOTS);
    args.n_splits = GGML_MAX(GGML_MIN(GGML_MIN(ENOUGH_GROUPS / n_tiles, MAX_SPLITS), most_pages), 1);
    if (args.n_splits > 1)
        args.partials =
            gpu_scratch(lowering, gpu_row_count(args.to) * args.n_splits * (args.to.ne[0] + 2) * sizeof(float));

    struct gpu_launch *launch = gpu_add_launch(lowering, tile.kernel, n_tiles * args.n_splits);
    launch->args.attention = args;
    const uint32_t options[] = {args.keys.type,    vulkan_is_aligned(args.keys) && vulkan_is_aligned(args.values),
                                args.values.type,  args.keys.ne[0],
                                args.values.ne[0], tile.heads,
                                tile.tokens,       tile.group_size};
    memcpy(launch->options, options, sizeof options);
    if (args.n_splits > 1)
        gpu_add_launch(lowering, VULKAN_MERGE_SPLITS, gpu_value_count(args.to))->args.attention = args;
}
