/* Chooses the kernels for products and convolutions. */
#include "cuda/blas.h"
#include "gpu/choices.h"

enum {
    MAX_VECTOR_TOKENS = 16, /* with more, decoding the weights to F16 costs less than reading them again */
    FEWEST_LANES = 2 * CUDA_VECTOR_TOKENS,
    WORK_SHARE = 128, /* decoded weights may take one part in so many of the device's memory, and so may their sums */
    MAX_WORK_SIZE = 256 << 20,
    ROW_GRAIN = 128,
    AS_HALVES = 0,
};

/* ---- Few tokens ---- */

static size_t rounded_inputs_size(const struct gpu_product_args *args, uint32_t n_tokens) {
    return ggml_is_quantized(args->weights.type) ? (size_t)n_tokens * args->inputs.ne[0] / 16 * CUDA_PIECE_BYTES : 0;
}

/* Short rows are shared among fewer lanes, so that none of them idles. */
static uint32_t lanes_for(struct gpu_view weights) {
    const int64_t block = ggml_blck_size(weights.type), taken_at_once = block == 1 ? 8 : GGML_MIN(block, 64);
    uint32_t lanes = CUDA_WARP;
    while (lanes > FEWEST_LANES && weights.ne[0] / taken_at_once <= lanes / 2) lanes /= 2;
    return lanes;
}

static void add_vector_product(struct gpu_lowering *lowering, struct gpu_product_args args) {
    const struct cuda_device *device = cuda_backend_of(lowering)->device;
    gpu_join_gated_product(lowering, &args);
    const uint32_t *ne = args.result.to.ne;
    const bool tokens_share =
        !args.ids.data && ne[1] > 1 && rounded_inputs_size(&args, CUDA_VECTOR_TOKENS) <= device->shared_size;
    const uint32_t n_tokens = tokens_share ? CUDA_VECTOR_TOKENS : 1, lanes = lanes_for(args.weights);
    const int64_t n_slices = (int64_t)GGML_CEIL_DIV(ne[1], n_tokens) * ne[2] * ne[3];
    const uint32_t n_pairs = args.gate_weights ? ne[0] : GGML_CEIL_DIV(ne[0], 2);
    const uint32_t most_blocks = GGML_CEIL_DIV(n_pairs, CUDA_MOST_THREADS / lanes);
    const struct cuda_vector_args own = {args, lanes,
                                         GGML_MIN(GGML_MAX(device->n_multiprocessors / n_slices, 1), most_blocks)};

    struct gpu_launch *launch =
        cuda_add_launch(lowering, tokens_share ? CUDA_FEW_TOKENS_PRODUCT : CUDA_ONE_TOKEN_PRODUCT,
                        n_slices * own.blocks_per_slice, &own, sizeof own);
    launch->options[CUDA_VARIANT] = args.weights.type;
    launch->options[CUDA_SHARED_SIZE] = rounded_inputs_size(&args, n_tokens);
}

/* ---- Many tokens ---- */

static struct gpu_view halves_view(uint64_t data, uint32_t length, int64_t n_rows) {
    return gpu_dense_view(data, GGML_TYPE_F16, (uint32_t[]){GGML_PAD(length, 16), n_rows, 1, 1});
}

static size_t halves_size(uint32_t length, int64_t n_rows) {
    return GGML_PAD((size_t)length, 16) * sizeof(ggml_fp16_t) * n_rows;
}

/* Returns the address of the rows' scales. */
static uint64_t prepare_halves(struct gpu_lowering *lowering, struct gpu_product_args *args) {
    const int64_t n_rows = gpu_row_count(args->inputs);
    const size_t size = halves_size(args->inputs.ne[0], n_rows);
    if (!gpu_prepared_inputs(lowering, AS_HALVES, size + n_rows * sizeof(float), &args->prepared))
        gpu_add_launch(lowering, CUDA_TO_HALVES, n_rows)->args.product = *args;
    return args->prepared + size;
}

static void add_tiled_product(struct gpu_lowering *lowering, struct gpu_product_args args) {
    /* F32 weights, such as a router's, are there for their precision. */
    const bool uses_halves = args.weights.type != GGML_TYPE_F32;
    if (uses_halves) prepare_halves(lowering, &args);
    const int64_t n_tiles = gpu_count_token_tiles(&args, CUDA_TILE);
    if (args.ids.data) {
        const size_t n_counts = gpu_value_count(args.ids) + 2 * (size_t)args.weights.ne[2];
        args.sorted = gpu_scratch(lowering, n_tiles * CUDA_EXPERT_TILE_SIZE + n_counts * sizeof(uint32_t));
        gpu_add_launch(lowering, CUDA_SORT_BY_EXPERT, 1)->args.product = args;
    }
    gpu_add_launch(lowering, uses_halves ? CUDA_TENSOR_PRODUCT : CUDA_FLOAT_PRODUCT,
                   n_tiles * GGML_CEIL_DIV(args.weights.ne[1], CUDA_TILE))
        ->args.product = args;
}

/* Its rows lie apart, in one matrix. */
static bool is_plain_matrix(struct gpu_view view) {
    return gpu_row_count(view) == view.ne[1] && (view.ne[1] == 1 || view.nb[1] >= ggml_row_size(view.type, view.ne[0]));
}

static bool suits_blas(const struct gpu_product_args *args) {
    return !args->ids.data && is_plain_matrix(args->weights) &&
           (args->weights.type != GGML_TYPE_F32 || is_plain_matrix(args->inputs));
}

static bool needs_decoding(const struct gpu_product_args *args) {
    if (args->weights.type == GGML_TYPE_F32) return false;
    return args->weights.type != GGML_TYPE_F16 || !gpu_has_aligned_rows(args->weights) || args->gate_weights % 16 != 0;
}

/* The rows are cut into equal parts, whose work memory stays within its share. */
static uint32_t rows_at_once(const struct cuda_device *device, size_t row_size, uint32_t n_rows) {
    const size_t limit = GGML_MIN(device->memory_size / WORK_SHARE, MAX_WORK_SIZE);
    const uint32_t n_parts = GGML_CEIL_DIV(n_rows, GGML_MAX(limit / row_size / ROW_GRAIN, 1) * ROW_GRAIN);
    return GGML_MIN(GGML_PAD(GGML_CEIL_DIV(n_rows, n_parts), ROW_GRAIN), n_rows);
}

/* Without `decoded`, cuBLAS reads the weights where they are. */
static void add_blas_call(struct gpu_lowering *lowering, struct cuda_blas_args call, uint64_t decoded) {
    if (decoded) {
        const struct cuda_decode_args decoding = {call.weights, decoded};
        call.weights = halves_view(decoded, call.weights.ne[0], call.weights.ne[1]);
        cuda_add_launch(lowering, CUDA_DECODE_WEIGHTS, gpu_value_count(call.weights) / 16, &decoding, sizeof decoding);
    }
    cuda_add_launch(lowering, CUDA_BLAS_PRODUCT, 1, &call, sizeof call);
}

static void add_blas_product(struct gpu_lowering *lowering, struct gpu_product_args args) {
    const bool is_gated = gpu_join_gated_product(lowering, &args), decodes = needs_decoding(&args);
    const uint32_t length = args.weights.ne[0], n_rows = args.weights.ne[1];
    const int64_t n_tokens = gpu_row_count(args.inputs);
    struct cuda_finish_args finish = {.gate = args.gate, .result = args.result};
    struct gpu_view inputs = args.inputs;
    if (args.weights.type != GGML_TYPE_F32) {
        finish.token_scales = prepare_halves(lowering, &args);
        inputs = halves_view(args.prepared, length, n_tokens);
    }
    const size_t row_size = GGML_MAX(halves_size(length, decodes), (1 + is_gated) * n_tokens * sizeof(float));
    const uint32_t part = rows_at_once(cuda_backend_of(lowering)->device, row_size, n_rows);
    const uint64_t decoded = decodes ? gpu_scratch(lowering, halves_size(length, part)) : 0;
    finish.sums = gpu_scratch(lowering, part * n_tokens * sizeof(float));
    finish.gate_sums = is_gated ? gpu_scratch(lowering, part * n_tokens * sizeof(float)) : 0;

    for (; finish.first_row < n_rows; finish.first_row += part) {
        const uint64_t offset = (uint64_t)finish.first_row * args.weights.nb[1];
        struct gpu_view weights = args.weights;
        weights.ne[1] = finish.n_rows = GGML_MIN(n_rows - finish.first_row, part);
        weights.data = args.gate_weights + offset;
        if (is_gated) add_blas_call(lowering, (struct cuda_blas_args){weights, inputs, finish.gate_sums}, decoded);
        weights.data = args.weights.data + offset;
        add_blas_call(lowering, (struct cuda_blas_args){weights, inputs, finish.sums}, decoded);
        cuda_add_launch(lowering, CUDA_FINISH_PRODUCT, finish.n_rows * n_tokens, &finish, sizeof finish);
    }
}

static bool suits_vectors(const struct cuda_device *device, const struct gpu_product_args *args) {
    if (rounded_inputs_size(args, 1) > device->shared_size) return false;
    if (args->weights.ne[0] == 0) return true;
    if (args->ids.data) return gpu_experts_have_few_tokens(args);
    return gpu_row_count(args->inputs) <= (int64_t)MAX_VECTOR_TOKENS * args->weights.ne[2] * args->weights.ne[3];
}

void cuda_lower_product(struct gpu_lowering *lowering) {
    struct cuda_backend *backend = cuda_backend_of(lowering);
    const struct gpu_product_args args = gpu_product_args_of(gpu_chain_of(lowering));
    if (suits_vectors(backend->device, &args)) {
        add_vector_product(lowering, args);
    } else if (suits_blas(&args) && cuda_blas_open(backend)) {
        add_blas_product(lowering, args);
    } else {
        add_tiled_product(lowering, args);
    }
}

void cuda_lower_convolution(struct gpu_lowering *lowering) {
    const struct gpu_window_args args = gpu_window_args_of(gpu_chain_of(lowering));
    const int64_t n_filters = args.weights.ne[1], n_places = gpu_value_count(args.result.to) / n_filters;
    gpu_add_launch(lowering, CUDA_CONVOLUTION, GGML_CEIL_DIV(n_places, CUDA_TILE) * GGML_CEIL_DIV(n_filters, CUDA_TILE))
        ->args.window = args;
}
