/* Chooses the kernels and the tiles for products and convolutions. */
#include <string.h>

#include "vulkan/backend.h"

enum {
    MAX_VECTOR_TOKENS = 8,  /* with more, a tile is faster than reading the weights again */
    MAX_SHARING_TOKENS = 4, /* so many share one reading of a vector kernel's weights */
    MIN_LARGE_TILES = 96,   /* fewer would leave a big GPU partly idle */
    TILE_ENTRY_SIZE = 16,
};

enum form { AS_FLOATS, AS_BYTES, AS_HALVES };

struct tile {
    uint32_t tokens, rows;
};

static struct tile tile_for(int64_t n_rows, int64_t n_tokens, int64_t n_matrices) {
    if (n_tokens <= 32) return (struct tile){32, 64};
    const bool has_many = n_matrices * (n_rows / 128) * (n_tokens / 128) >= MIN_LARGE_TILES;
    return has_many ? (struct tile){128, 128} : (struct tile){64, 64};
}

static void set_options(struct gpu_launch *launch, const uint32_t options[VULKAN_N_OPTIONS + 1]) {
    memcpy(launch->options, options, sizeof launch->options);
}

static void prepare_inputs(struct gpu_lowering *lowering, struct gpu_product_args *args, enum form form) {
    if (form == AS_FLOATS) return;
    const int64_t n_rows = gpu_row_count(args->inputs), n_groups = GGML_CEIL_DIV(args->inputs.ne[0], 32);
    const size_t row_size = form == AS_BYTES ? n_groups * VULKAN_BYTES_GROUP_SIZE
                                             : n_groups * VULKAN_HALVES_GROUP_SIZE + VULKAN_HALVES_HEADER_SIZE;
    if (gpu_prepared_inputs(lowering, form, n_rows * row_size, &args->prepared)) return;
    struct gpu_launch *launch = form == AS_BYTES ? gpu_add_launch(lowering, VULKAN_TO_BYTES, n_rows * n_groups)
                                                 : gpu_add_launch(lowering, VULKAN_TO_HALVES, n_rows);
    launch->args.product = *args;
    launch->options[0] = form == AS_BYTES && gpu_has_aligned_rows(args->inputs);
}

static bool is_aligned(const struct gpu_product_args *args, enum form form) {
    return gpu_has_aligned_rows(args->weights) && (form != AS_FLOATS || gpu_has_aligned_rows(args->inputs)) &&
           (ggml_is_quantized(args->weights.type) || args->gate_weights % 16 == 0);
}

static void add_vector_product(struct gpu_lowering *lowering, struct gpu_product_args args, enum form form) {
    const bool is_gated = gpu_join_gated_product(lowering, &args);
    prepare_inputs(lowering, &args, form);
    const uint32_t *ne = args.result.to.ne, n_rows = is_gated ? VULKAN_VECTOR_ROWS / 2 : VULKAN_VECTOR_ROWS;
    const uint32_t n_tokens = args.ids.data ? 1 : ne[1] > 2 ? MAX_SHARING_TOKENS : ne[1];
    const int64_t n_groups = (int64_t)GGML_CEIL_DIV(ne[0], n_rows) * GGML_CEIL_DIV(ne[1], n_tokens) * ne[2] * ne[3];
    const uint32_t n_turns = args.weights.ne[0] / (form == AS_BYTES ? 32 : 16);

    struct gpu_launch *launch =
        gpu_add_launch(lowering, form == AS_BYTES ? VULKAN_INTEGER_VECTOR : VULKAN_FLOAT_VECTOR, n_groups);
    launch->args.product = args;
    set_options(launch, (uint32_t[]){args.weights.type, is_aligned(&args, form), n_tokens, is_gated ? args.gate : -1,
                                     [VULKAN_GROUP_OPTION] = n_turns <= 32   ? 32
                                                             : n_turns < 384 ? 64
                                                                             : 128});
}

static void sort_by_expert(struct gpu_lowering *lowering, struct gpu_product_args *args, struct tile tile) {
    const int64_t n_tiles = gpu_count_token_tiles(args, tile.tokens);
    args->sorted = gpu_scratch(lowering, n_tiles * TILE_ENTRY_SIZE + gpu_value_count(args->ids) * sizeof(int32_t));
    struct gpu_launch *launch = gpu_add_launch(lowering, VULKAN_SORT_BY_EXPERT, 1);
    launch->args.product = *args;
    launch->options[0] = tile.tokens;
}

static void add_tiled_product(struct gpu_lowering *lowering, struct gpu_product_args args, enum form form) {
    static const int kernels[] = {
        [AS_FLOATS] = VULKAN_FLOAT_PRODUCT, [AS_BYTES] = VULKAN_INTEGER_PRODUCT, [AS_HALVES] = VULKAN_MATRIX_PRODUCT};
    const int64_t n_rows = args.weights.ne[1], n_matrices = (int64_t)args.weights.ne[2] * args.weights.ne[3];
    const int64_t n_tokens = gpu_row_count(args.result.to) / n_matrices;
    const struct tile tile = tile_for(n_rows, n_tokens, n_matrices);
    prepare_inputs(lowering, &args, form);
    if (args.ids.data) sort_by_expert(lowering, &args, tile);
    const int64_t n_tiles = gpu_count_token_tiles(&args, tile.tokens);

    struct gpu_launch *launch = gpu_add_launch(lowering, kernels[form], n_tiles * GGML_CEIL_DIV(n_rows, tile.rows));
    launch->args.product = args;
    const uint32_t matrix_group = VULKAN_MATRIX_SUBGROUPS * vulkan_abilities_of(lowering)->matrix_subgroup_size;
    set_options(launch, (uint32_t[]){args.weights.type, is_aligned(&args, form), tile.tokens,
                                     tile.rows, [VULKAN_GROUP_OPTION] = matrix_group});
}

static bool has_few_tokens(const struct gpu_product_args *args) {
    if (!args->ids.data) return args->inputs.ne[1] <= MAX_VECTOR_TOKENS;
    return gpu_experts_have_few_tokens(args) || args->weights.ne[2] > VULKAN_MAX_EXPERTS;
}

void vulkan_lower_product(struct gpu_lowering *lowering) {
    const struct vulkan_abilities *abilities = vulkan_abilities_of(lowering);
    const struct gpu_product_args args = gpu_product_args_of(gpu_chain_of(lowering));
    const enum form form = ggml_is_quantized(args.weights.type) && abilities->has_integer_dot ? AS_BYTES : AS_FLOATS;
    if (has_few_tokens(&args)) {
        add_vector_product(lowering, args, form);
    } else {
        /* F32 weights, such as a router's, are there for their precision. */
        const bool uses_matrices = abilities->matrix_shape[0] && args.weights.type != GGML_TYPE_F32;
        add_tiled_product(lowering, args, uses_matrices ? AS_HALVES : form);
    }
}

void vulkan_lower_convolution(struct gpu_lowering *lowering) {
    const struct gpu_window_args args = gpu_window_args_of(gpu_chain_of(lowering));
    const int64_t n_filters = args.weights.ne[1], n_places = gpu_value_count(args.result.to) / n_filters;
    const struct tile tile = tile_for(n_filters, n_places, 1);
    struct gpu_launch *launch = gpu_add_launch(
        lowering, VULKAN_CONVOLUTION, GGML_CEIL_DIV(n_places, tile.tokens) * GGML_CEIL_DIV(n_filters, tile.rows));
    launch->args.window = args;
    set_options(launch, (uint32_t[VULKAN_N_OPTIONS + 1]){args.weights.type, gpu_has_aligned_rows(args.weights),
                                                         tile.tokens, tile.rows});
}
