/* Products of many tokens that cuBLAS cannot take: those of experts, of several matrices, and convolutions. A block
 * takes a tile of the result, and decodes the weights on their way into shared memory. */
#include "cuda/kernels/matrices.cuh"
#include "cuda/kernels/reduce.cuh"
#include "cuda/kernels/result.cuh"
#include "cuda/kernels/weights.cuh"
#include "cuda/kernels/windows.cuh"

/* ---- Inputs as halves: their rows end in zeros at a multiple of 16, and after all rows come their scales ---- */

INLINED uint64_t halves_row(const gpu_product_args &args, uint32_t row) {
    return args.prepared + (uint64_t)row * ceil_div(args.inputs.ne[0], 16) * 32;
}

INLINED float *halves_scales(const gpu_product_args &args) {
    return pointer<float>(halves_row(args, args.inputs.ne[1] * args.inputs.ne[2] * args.inputs.ne[3]));
}

/* A task is a row, which is scaled by a power of two so that no value overflows. */
KERNEL(to_halves_by_row, CUDA_MOST_THREADS, gpu_product_args) {
    const gpu_product_args &args = launch.args();
    begin_kernel();
    const uint64_t from = row_address(args.inputs, row_index(args.inputs, blockIdx.x));
    const uint32_t length = args.inputs.ne[0];
    float peak = 0;
    for (uint32_t column = 16 * threadIdx.x; column < length; column += 16 * blockDim.x) {
        const Floats<16> x = sixteen_floats(GGML_TYPE_F32, from, column, length);
        UNROLLED for (uint32_t n = 0; n < 16; n++) peak = fmaxf(peak, fabsf(x.at[n]));
    }
    const uint32_t exponent = max(__float_as_uint(block_max(peak)) >> 23, 32u) - 14;
    const float inverse = __uint_as_float((254 - exponent) << 23);
    if (threadIdx.x == 0) halves_scales(args)[blockIdx.x] = __uint_as_float(exponent << 23);
    for (uint32_t column = 16 * threadIdx.x; column < length; column += 16 * blockDim.x) {
        Floats<16> x = sixteen_floats(GGML_TYPE_F32, from, column, length);
        UNROLLED for (uint32_t n = 0; n < 16; n++) x.at[n] *= inverse;
        store_halves(pointer<uint16_t>(halves_row(args, blockIdx.x)) + column, x);
    }
}

cuda_code cuda_to_halves(uint32_t) { return code_of(to_halves_by_row); }

/* ---- Experts: args.sorted holds a tile for each that there can be, the result's rows in order, and two counters for
 * each expert ---- */

struct alignas(CUDA_EXPERT_TILE_SIZE) ExpertTile {
    uint32_t expert, first, count;
};

INLINED uint32_t count_expert_tiles(const gpu_product_args &args) {
    return args.ids.ne[0] * args.ids.ne[1] / CUDA_TILE + args.weights.ne[2];
}

INLINED uint32_t *sorted_rows(const gpu_product_args &args) {
    return (uint32_t *)(pointer<ExpertTile>(args.sorted) + count_expert_tiles(args));
}

/* One block does it. The order within an expert varies, which changes no result. */
KERNEL(sort_by_expert, CUDA_MOST_THREADS, gpu_product_args) {
    const gpu_product_args &args = launch.args();
    begin_kernel();
    const uint32_t n_experts = args.weights.ne[2], n_rows = args.ids.ne[0] * args.ids.ne[1];
    ExpertTile *tiles = pointer<ExpertTile>(args.sorted);
    uint32_t *counts = sorted_rows(args) + n_rows, *ends = counts + n_experts;
    const auto expert_of = [&](uint32_t row) {
        const int expert = *pointer<int32_t>(address_of(args.ids, value_index(args.ids, row)));
        return check_index(launch.header, GPU_EXPERT, expert, n_experts) ? expert : -1;
    };

    for (uint32_t expert = threadIdx.x; expert < n_experts; expert += blockDim.x) counts[expert] = 0;
    for (uint32_t tile = threadIdx.x; tile < count_expert_tiles(args); tile += blockDim.x) tiles[tile] = {};
    __syncthreads();
    for (uint32_t row = threadIdx.x; row < n_rows; row += blockDim.x) {
        if (const int expert = expert_of(row); expert >= 0) atomicAdd(&counts[expert], 1u);
    }
    __syncthreads();
    for (uint32_t expert = threadIdx.x; expert < n_experts; expert += blockDim.x) {
        uint32_t first = 0, tile = 0;
        for (uint32_t earlier = 0; earlier < expert; earlier++) {
            first += counts[earlier];
            tile += ceil_div(counts[earlier], CUDA_TILE);
        }
        ends[expert] = first;
        for (uint32_t done = 0; done < counts[expert]; done += CUDA_TILE)
            tiles[tile++] = {expert, first + done, min(counts[expert] - done, (uint32_t)CUDA_TILE)};
    }
    __syncthreads();
    for (uint32_t row = threadIdx.x; row < n_rows; row += blockDim.x) {
        if (const int expert = expert_of(row); expert >= 0) sorted_rows(args)[atomicAdd(&ends[expert], 1u)] = row;
    }
}
EXPORT(sort_by_expert)

/* ---- Tiles. Rows and tokens past their end repeat the last, and are not stored. ---- */

struct Tile {
    Index matrix;
    uint32_t first_row, first_token, n_tokens;
};

/* Neighbouring blocks have the same weights, which then come from the cache. */
INLINED Tile find_tile(const gpu_product_args &args) {
    const uint32_t *ne = args.weights.ne, n_row_tiles = ceil_div(ne[1], CUDA_TILE);
    uint32_t task = blockIdx.x;
    if (args.ids.data) {
        const ExpertTile own = pointer<ExpertTile>(args.sorted)[take_digit(task, count_expert_tiles(args))];
        return {{0, 0, own.expert, 0}, task * CUDA_TILE, own.first, own.count};
    }
    const uint32_t all_tokens = args.inputs.ne[1] * (args.inputs.ne[2] / ne[2]) * (args.inputs.ne[3] / ne[3]);
    const uint32_t first_token = take_digit(task, ceil_div(all_tokens, CUDA_TILE)) * CUDA_TILE;
    const uint32_t first_row = take_digit(task, n_row_tiles) * CUDA_TILE, i2 = take_digit(task, ne[2]);
    return {{0, 0, i2, task}, first_row, first_token, min(all_tokens - first_token, (uint32_t)CUDA_TILE)};
}

/* The token's row of the result. */
INLINED Index token_index(const gpu_product_args &args, const Tile &tile, uint32_t token) {
    uint32_t n = tile.first_token + min(token, tile.n_tokens - 1);
    if (args.ids.data) return row_index(args.result.to, sorted_rows(args)[n]);
    const uint32_t n_sharing[] = {args.inputs.ne[2] / args.weights.ne[2], args.inputs.ne[3] / args.weights.ne[3]};
    const uint32_t i1 = take_digit(n, args.inputs.ne[1]), i2 = take_digit(n, n_sharing[0]);
    return {0, i1, tile.matrix.z * n_sharing[0] + i2, tile.matrix.w * n_sharing[1] + n};
}

INLINED Index input_index(const gpu_product_args &args, Index token) {
    return {0, token.y % args.inputs.ne[1], token.z, token.w};
}

INLINED Floats<16> sixteen_inputs(const gpu_product_args &args, Index token, uint32_t column) {
    return sixteen_floats(GGML_TYPE_F32, row_address(args.inputs, input_index(args, token)), column, args.inputs.ne[0]);
}

INLINED Index result_index(const gpu_product_args &, Index token, uint32_t row) { return with_column(token, row); }

/* A convolution's tokens are the places of its window. */
INLINED Tile find_tile(const gpu_window_args &args) {
    const uint32_t *ne = args.result.to.ne, n_places = ne[0] * ne[1] * ne[3];
    uint32_t task = blockIdx.x;
    const uint32_t first_row = take_digit(task, ceil_div(args.weights.ne[1], CUDA_TILE)) * CUDA_TILE;
    return {{}, first_row, task * CUDA_TILE, min(n_places - task * CUDA_TILE, (uint32_t)CUDA_TILE)};
}

INLINED Index token_index(const gpu_window_args &args, const Tile &tile, uint32_t token) {
    uint32_t n = tile.first_token + min(token, tile.n_tokens - 1);
    const uint32_t x = take_digit(n, args.result.to.ne[0]), y = take_digit(n, args.result.to.ne[1]);
    return {x, y, 0, n};
}

INLINED Floats<16> sixteen_inputs(const gpu_window_args &args, Index token, uint32_t column) {
    Floats<16> x;
    UNROLLED for (uint32_t n = 0; n < 16; n++) x.at[n] =
        column + n < args.weights.ne[0] ? tapped(args, token, column + n) : 0;
    return x;
}

INLINED Index result_index(const gpu_window_args &, Index token, uint32_t row) {
    return {token.x, token.y, row, token.w};
}

INLINED Floats<16> sixteen_weights(uint64_t codebooks, const gpu_view &weights, const Tile &tile, uint32_t row,
                                   uint32_t column) {
    const Index i = {0, min(tile.first_row + row, weights.ne[1] - 1), tile.matrix.z, tile.matrix.w};
    return sixteen_values(codebooks, weights.type, row_address(weights, i), column, weights.ne[0]);
}

/* By token and row. The gap keeps both directions apart in the banks. */
typedef float TileSums[CUDA_TILE][CUDA_TILE + 1];

/* Neighbouring threads store neighbouring values. */
template <class Args>
INLINED void finish_tile(const Args &args, const Tile &tile, const Index *tokens, TileSums &sums) {
    constexpr bool TOKENS_ARE_NEIGHBOURS = std::is_same_v<Args, gpu_window_args>;
    ROLLED for (uint32_t n = threadIdx.x; n < CUDA_TILE * CUDA_TILE; n += blockDim.x) {
        const uint32_t token = TOKENS_ARE_NEIGHBOURS ? n % CUDA_TILE : n / CUDA_TILE;
        const uint32_t row = TOKENS_ARE_NEIGHBOURS ? n / CUDA_TILE : n % CUDA_TILE;
        if (token < tile.n_tokens && tile.first_row + row < args.weights.ne[1])
            finish(args.result, result_index(args, tokens[token], tile.first_row + row), sums[token][row]);
    }
}

/* In F32 throughout. Half of the threads fetch weights and half inputs, and then each sums four rows for four tokens.
 */
template <class Args> KERNEL(float_tile, CUDA_THREADS, Args) {
    constexpr uint32_t DEPTH = 32, FOURS = CUDA_TILE / 4;
    const Args &args = launch.args();
    __shared__ Index tokens[CUDA_TILE];
    __shared__ Floats<4> factors[2][DEPTH][FOURS];
    __shared__ TileSums all_sums;
    begin_kernel();
    const Tile tile = find_tile(args);
    if (tile.n_tokens == 0) return;
    const uint32_t line = threadIdx.x % CUDA_TILE, part = threadIdx.x / CUDA_TILE % 2 * 16,
                   side = threadIdx.x / (2 * CUDA_TILE);
    const Index token = token_index(args, tile, line);
    if (threadIdx.x < CUDA_TILE) tokens[line] = token;

    float sums[4][4] = {};
    for (uint32_t column = 0; column < args.weights.ne[0]; column += DEPTH) {
        const Floats<16> fetched =
            side ? sixteen_inputs(args, token, column + part)
                 : sixteen_weights(launch.header.codebooks, args.weights, tile, line, column + part);
        UNROLLED for (uint32_t n = 0; n < 16; n++) factors[side][part + n][line / 4].at[line % 4] = fetched.at[n];
        __syncthreads();
        _Pragma("unroll 4") for (uint32_t k = 0; k < DEPTH; k++) {
            const Floats<4> weights = factors[0][k][threadIdx.x % FOURS], x = factors[1][k][threadIdx.x / FOURS];
            UNROLLED for (uint32_t n = 0; n < 16; n++) sums[n / 4][n % 4] =
                fmaf(x.at[n / 4], weights.at[n % 4], sums[n / 4][n % 4]);
        }
        __syncthreads();
    }
    UNROLLED for (uint32_t n = 0; n < 16; n++) {
        all_sums[threadIdx.x / FOURS * 4 + n / 4][threadIdx.x % FOURS * 4 + n % 4] = sums[n / 4][n % 4];
    }
    __syncthreads();
    finish_tile(args, tile, tokens, all_sums);
}

cuda_code cuda_float_product(uint32_t) { return code_of(float_tile<gpu_product_args>); }
cuda_code cuda_convolution(uint32_t) { return code_of(float_tile<gpu_window_args>); }

KERNEL(tensor_product, CUDA_TENSOR_THREADS, gpu_product_args) {
    constexpr uint32_t DEPTH = 128, PIECES = DEPTH / 16, LINES_AT_ONCE = CUDA_TENSOR_THREADS / PIECES;
    const gpu_product_args &args = launch.args();
    __shared__ Index tokens[CUDA_TILE];
    __shared__ uint32_t input_rows[CUDA_TILE];
    __shared__ union alignas(16) {
        uint16_t lines[2][CUDA_TILE * (DEPTH + CUDA_LINE_GAP)];
        TileSums sums;
    } memory;
    begin_kernel();
    const Tile tile = find_tile(args);
    if (tile.n_tokens == 0) return;
    if (threadIdx.x < CUDA_TILE) {
        const Index i = input_index(args, tokens[threadIdx.x] = token_index(args, tile, threadIdx.x));
        input_rows[threadIdx.x] = (i.w * args.inputs.ne[2] + i.z) * args.inputs.ne[1] + i.y;
    }

    float sums[8][4] = {};
    const uint32_t length = 16 * ceil_div(args.weights.ne[0], 16), part = threadIdx.x % PIECES * 16;
    for (uint32_t column = 0; column < length; column += DEPTH) {
        const uint32_t width = min(length - column, DEPTH);
        const Lines weights = {memory.lines[0], width}, inputs = {memory.lines[1], width};
        __syncthreads();
        ROLLED for (uint32_t line = threadIdx.x / PIECES; line < CUDA_TILE && part < width; line += LINES_AT_ONCE) {
            if (line / 16 * 16 < tile.n_tokens) {
                const uint64_t from = halves_row(args, input_rows[line]) + 2 * (column + part);
                start_copy(inputs.at(line, part), from);
                start_copy(inputs.at(line, part + 8), from + 16);
            }
            store_halves(weights.at(line, part),
                         sixteen_weights(launch.header.codebooks, args.weights, tile, line, column + part));
        }
        wait_for_copies();
        __syncthreads();
        multiply_lines(sums, weights, inputs, tile.n_tokens);
    }
    __syncthreads();
    const float *scales = halves_scales(args);
    UNROLLED for (uint32_t n = 0; n < 32; n++) {
        const uint32_t token = right_line(n / 4, n % 4);
        memory.sums[token][left_line(n % 4)] = sums[n / 4][n % 4] * scales[input_rows[token]];
    }
    __syncthreads();
    finish_tile(args, tile, tokens, memory.sums);
}
EXPORT(tensor_product)
