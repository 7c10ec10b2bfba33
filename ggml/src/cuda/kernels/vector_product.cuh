/* A product with few tokens, which memory bounds. A multiprocessor gets about one block, which rounds the inputs to
 * bytes in its shared memory and then takes pair after pair of rows: two of the weights, or one and its gate's. */
#pragma once

#include <float.h>

#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/floats.cuh"
#include "cuda/kernels/reduce.cuh"
#include "cuda/kernels/result.cuh"

/* The rows of the result that a block works on: `count` tokens from `first`. */
struct Slice {
    Index first;
    uint32_t count;
};

INLINED uint64_t input_address(const gpu_view &inputs, Slice slice, uint32_t token) {
    const uint32_t row = inputs.ne[1] == 1 ? 0 : slice.first.y + min(token, slice.count - 1);
    return row_address(inputs, {0, row < inputs.ne[1] ? row : row % inputs.ne[1], slice.first.z, slice.first.w});
}

/* A thread decodes a bundle of `size` pieces, which lie `stride` apart and so share the bytes that it loads. */
INLINED uint32_t piece_of_bundle(uint32_t bundle, uint32_t n, uint32_t size, uint32_t stride) {
    return bundle / stride * (size * stride) | n * stride | bundle % stride;
}

/* Shared memory holds the levels of each token's pieces, and then their scales and sums. The nth pieces of all bundles
 * lie together, so that neighbouring threads read neighbouring words. */
CALLED void round_inputs(gpu_view inputs, Slice slice, uint32_t n_tokens, uint32_t size, uint32_t stride) {
    const uint32_t n_pieces = inputs.ne[0] / 16, count = n_tokens * n_pieces;
    uint4 *levels = dynamic_shared();
    float2 *factors = (float2 *)(levels + count);
    ROLLED for (uint32_t start = warp_index() * CUDA_WARP; start < count; start += blockDim.x) {
        const uint32_t task = start + lane_index();
        uint32_t token = min(task, count - 1);
        const uint32_t piece = take_digit(token, n_pieces);
        const Floats<16> x =
            sixteen_floats(GGML_TYPE_F32, input_address(inputs, slice, token), 16 * piece, inputs.ne[0]);
        float peak = 0;
        UNROLLED for (uint32_t n = 0; n < 16; n++) peak = fmaxf(peak, fabsf(x.at[n]));
        const float scale = lane_max(peak, 2) / 127, inverse = scale < FLT_MIN ? 0 : 1 / scale;

        uint32_t words[4] = {};
        int sum = 0;
        UNROLLED for (uint32_t n = 0; n < 16; n++) {
            const int level = __float2int_rn(x.at[n] * inverse);
            words[n / 4] |= (uint32_t)(level & 0xff) << n % 4 * 8;
            sum += level;
        }
        if (task >= count) continue;
        const uint32_t bundle = piece / (size * stride) * stride + piece % stride;
        const uint32_t place = token * n_pieces + piece / stride % size * (n_pieces / size) + bundle;
        levels[place] = {words[0], words[1], words[2], words[3]};
        factors[place] = {scale, scale * (float)sum};
    }
    __syncthreads();
}

INLINED int dot_of_bytes(uint4 a, uint4 b) {
    return add_byte_products(a.x, b.x,
                             add_byte_products(a.y, b.y, add_byte_products(a.z, b.z, add_byte_products(a.w, b.w, 0))));
}

/* What a thread has of a pair of rows: every `step`th part, from `lane`. */
struct Share {
    uint64_t rows[2];
    uint32_t lane, step;
};

template <class Block, uint32_t N_PIECES, uint32_t STRIDE> struct QuantizedWeights {
    static constexpr uint32_t SIZE = N_PIECES < 4 ? N_PIECES : 4, BUNDLES = N_PIECES / SIZE;

    INLINED uint32_t row_size(uint32_t length) { return length / (16 * N_PIECES) * sizeof(Block); }

    INLINED void prepare(const gpu_view &inputs, Slice slice, uint32_t n_tokens) {
        round_inputs(inputs, slice, n_tokens, SIZE, STRIDE);
    }

    template <uint32_t TOKENS>
    INLINED void multiply(uint64_t codebooks, const gpu_view &inputs, Slice, Share share, float (&sums)[TOKENS][2]) {
        const uint32_t n_pieces = inputs.ne[0] / 16, n_bundles = n_pieces / SIZE;
        const uint4 *levels = dynamic_shared();
        const float2 *factors = (const float2 *)(levels + TOKENS * n_pieces);
        const gpu_codebooks &books = *pointer<gpu_codebooks>(codebooks);
        ROLLED for (uint32_t bundle = share.lane; bundle < n_bundles; bundle += share.step) {
            UNROLLED for (uint32_t n = 0; n < SIZE; n++) {
                const uint32_t own = piece_of_bundle(bundle % BUNDLES, n, SIZE, STRIDE);
                const Piece pieces[] = {decode(pointer<Block>(share.rows[0])[bundle / BUNDLES], own, books),
                                        decode(pointer<Block>(share.rows[1])[bundle / BUNDLES], own, books)};
                UNROLLED for (uint32_t token = 0; token < TOKENS; token++) {
                    const uint32_t place = token * n_pieces + n * n_bundles + bundle;
                    const uint4 x = levels[place];
                    const float2 factor = factors[place];
                    UNROLLED for (uint32_t row = 0; row < 2; row++) {
                        const float dot = (float)dot_of_bytes(pieces[row].levels, x) * pieces[row].scale;
                        sums[token][row] = fmaf(dot, factor.x, fmaf(pieces[row].offset, factor.y, sums[token][row]));
                    }
                }
            }
        }
    }
};

/* The inputs stay as they are, and come from the cache. */
template <int TYPE> struct FloatWeights {
    INLINED uint32_t row_size(uint32_t length) { return length * float_size(TYPE); }
    INLINED void prepare(const gpu_view &, Slice, uint32_t) {}

    template <uint32_t TOKENS>
    INLINED void multiply(uint64_t, const gpu_view &inputs, Slice slice, Share share, float (&sums)[TOKENS][2]) {
        uint64_t tokens[TOKENS], address_bits = share.rows[0] | share.rows[1];
        UNROLLED for (uint32_t token = 0; token < TOKENS; token++) {
            address_bits |= tokens[token] = input_address(inputs, slice, token);
        }
        const uint32_t length = inputs.ne[0], n_aligned = address_bits % 16 == 0 ? length / 8 * 8 : 0;
        _Pragma("unroll 2") for (uint32_t column = 8 * share.lane; column < n_aligned; column += 8 * share.step) {
            const Floats<8> weights[] = {eight_floats(TYPE, share.rows[0] + row_size(column)),
                                         eight_floats(TYPE, share.rows[1] + row_size(column))};
            UNROLLED for (uint32_t token = 0; token < TOKENS; token++) {
                const Floats<8> x = pointer<Floats<8>>(tokens[token])[column / 8];
                UNROLLED for (uint32_t n = 0; n < 16; n++) {
                    sums[token][n % 2] = fmaf(weights[n % 2].at[n / 2], x.at[n / 2], sums[token][n % 2]);
                }
            }
        }
        ROLLED for (uint32_t column = n_aligned + share.lane; column < length; column += share.step) {
            UNROLLED for (uint32_t n = 0; n < 2 * TOKENS; n++) {
                const float weight = load_float(share.rows[n % 2] + row_size(column), TYPE);
                sums[n / 2][n % 2] = fmaf(weight, pointer<float>(tokens[n / 2])[column], sums[n / 2][n % 2]);
            }
        }
    }
};

/* ---- The same for all weights ---- */

/* So much of a row is asked for a turn ahead. Those of all threads together must fit in the L2 cache. */
constexpr uint32_t ROW_START = 2560;

struct Assignment {
    Slice slice;
    uint64_t matrix; /* its offset in the weights */
    uint32_t first_pair, pair_step, n_pairs;
};

INLINED uint64_t weights_row(const gpu_product_args &args, uint64_t matrix, uint32_t pair, uint32_t which) {
    const uint32_t row = args.gate_weights ? pair : min(2 * pair + which, args.weights.ne[1] - 1);
    return (args.gate_weights && which ? args.gate_weights : args.weights.data) + matrix +
           (uint64_t)row * args.weights.nb[1];
}

INLINED void prefetch(uint64_t row, uint32_t first, uint32_t end) {
    const uint64_t start = (row + first + 15) / 16 * 16, stop = (row + end) / 16 * 16;
    if (start < stop) prefetch_aligned(start, stop - start);
}

/* Begins the kernel. Unless the matrix depends on a routing, its first rows are on their way while earlier kernels run.
 * There are no pairs for a block that is left over, or whose expert is out of range. */
CALLED Assignment begin_product(const cuda_header &header, const cuda_vector_args &vector, uint32_t n_blocks,
                                uint32_t n_tokens, uint32_t row_size) {
    const gpu_product_args &args = vector.product;
    const uint32_t *ne = args.result.to.ne, teams = blockDim.x / vector.lanes;
    Assignment own = {};
    let_next_kernel_start();
    if (blockIdx.x >= n_blocks) return own;

    uint32_t task = blockIdx.x;
    Index &first = own.slice.first;
    first.y = take_digit(task, ceil_div(ne[1], n_tokens)) * n_tokens;
    own.first_pair = take_digit(task, vector.blocks_per_slice) * teams + threadIdx.x / vector.lanes;
    first.z = take_digit(task, ne[2]);
    first.w = task;
    own.slice.count = min(ne[1] - first.y, n_tokens);
    own.pair_step = vector.blocks_per_slice * teams;
    own.n_pairs = args.gate_weights ? ne[0] : ceil_div(ne[0], 2);

    Index matrix = {};
    if (args.ids.data) {
        wait_for_earlier_kernels();
        const int expert = *pointer<int32_t>(address_of(args.ids, {first.y, first.z, 0, 0}));
        if (!check_index(header, GPU_EXPERT, expert, args.weights.ne[2])) return {};
        matrix.z = expert;
    } else {
        matrix = {0, 0, first.z / (ne[2] / args.weights.ne[2]), first.w / (ne[3] / args.weights.ne[3])};
    }
    own.matrix = row_address(args.weights, matrix) - args.weights.data;
    const uint32_t lane = threadIdx.x % vector.lanes;
    if (lane < 2 && own.first_pair < own.n_pairs)
        prefetch(weights_row(args, own.matrix, own.first_pair, lane), 0, min(row_size, ROW_START));
    wait_for_earlier_kernels();
    return own;
}

/* Lane 2 * token + row of a team stores that sum. The kernel's end waits for this, so the usual results, with no step
 * or with a residual, are spared a call. */
INLINED void finish_pair(const gpu_product_args &args, Slice slice, uint32_t pair, uint32_t lane, float first,
                         float second) {
    const Index i = {args.gate_weights ? pair : 2 * pair + lane % 2, slice.first.y + lane / 2, slice.first.z,
                     slice.first.w};
    if (lane / 2 >= slice.count || i.x >= args.weights.ne[1] || (args.gate_weights && lane % 2)) return;
    const float sum = args.gate_weights ? first * unary(args.gate, second) : lane % 2 ? second : first;
    const gpu_result &result = args.result;
    const gpu_view &term = result.steps[0].operand;
    if (result.n_steps == 0) {
        f32_at(result.to, i) = sum;
    } else if (result.n_steps == 1 && result.steps[0].function == GPU_ADD && term.type == GGML_TYPE_F32 &&
               !term.wraps) {
        f32_at(result.to, i) = sum + f32_at(term, i);
    } else {
        finish(result, i, sum);
    }
}

/* With one token, half of the registers are left for the next kernel to start in. */
template <class Weights, uint32_t TOKENS>
static __global__ void __launch_bounds__(CUDA_MOST_THREADS, TOKENS == 1 ? 2 : 1)
    vector_product(const Launch<cuda_vector_args, CUDA_MOST_JOINED> __grid_constant__ launch) {
    const gpu_product_args &args = launch.args().product;
    const uint32_t lanes = launch.args().lanes, lane = threadIdx.x & (lanes - 1);
    const uint32_t row_size = Weights::row_size(args.weights.ne[0]);
    const Assignment own = begin_product(launch.header, launch.args(), launch.n_tasks(), TOKENS, row_size);
    if (own.n_pairs == 0) return;
    Weights::prepare(args.inputs, own.slice, TOKENS);

    ROLLED for (uint32_t pair = own.first_pair; __any_sync(ALL_LANES, pair < own.n_pairs); pair += own.pair_step) {
        float sums[TOKENS][2] = {};
        if (pair < own.n_pairs) {
            /* Two lanes ask for the rest of these rows, and two for the start of the next. */
            const uint32_t wanted = lane < 2 ? pair : pair + own.pair_step;
            if (lane < 4 && wanted < own.n_pairs) {
                prefetch(weights_row(args, own.matrix, wanted, lane % 2), lane < 2 ? ROW_START : 0,
                         lane < 2 ? row_size : min(row_size, ROW_START));
            }
            const Share share = {
                {weights_row(args, own.matrix, pair, 0), weights_row(args, own.matrix, pair, 1)}, lane, lanes};
            Weights::multiply(launch.header.codebooks, args.inputs, own.slice, share, sums);
        }
        ROLLED for (uint32_t step = lanes / 2; step > 0; step /= 2) {
            UNROLLED for (uint32_t n = 0; n < 2 * TOKENS; n++) {
                sums[n / 2][n % 2] += __shfl_xor_sync(ALL_LANES, sums[n / 2][n % 2], step);
            }
        }
        float first = sums[0][0], second = sums[0][1];
        UNROLLED for (uint32_t token = 1; token < TOKENS; token++) {
            first = lane / 2 == token ? sums[token][0] : first;
            second = lane / 2 == token ? sums[token][1] : second;
        }
        if (pair < own.n_pairs && lane < 2 * TOKENS) finish_pair(args, own.slice, pair, lane, first, second);
    }
}

template <uint32_t TOKENS> static cuda_code vector_product_for(uint32_t type) {
#define CASE(id, name, n_pieces, stride)                                                                               \
    case GGML_TYPE_##id: return code_of(vector_product<QuantizedWeights<block_##name, n_pieces, stride>, TOKENS>);
    switch (type) {
        QUANTIZED_TYPES(CASE)
    case GGML_TYPE_F16: return code_of(vector_product<FloatWeights<GGML_TYPE_F16>, TOKENS>);
    case GGML_TYPE_BF16: return code_of(vector_product<FloatWeights<GGML_TYPE_BF16>, TOKENS>);
    default: return code_of(vector_product<FloatWeights<GGML_TYPE_F32>, TOKENS>);
    }
#undef CASE
}
