/* Attention, a page at a time with a running softmax. Each split of the context takes every nth page. */
#include "cuda/kernels/attention.cuh"
#include "cuda/kernels/matrices.cuh"
#include "cuda/kernels/reduce.cuh"
#include "cuda/kernels/weights.cuh"

/* Fills a line for each slot of a page, from `first_column` on. What lies past the slots or the rows is zero, since it
 * may be any bits. The caller waits for the copies. */
CALLED void fetch_page(uint64_t codebooks, const gpu_view &pool, uint64_t page, uint32_t n_slots, uint32_t first_column,
                       Lines lines) {
    constexpr uint32_t ACROSS = 8, DOWN = CUDA_TENSOR_THREADS / ACROSS;
    const uint32_t length = pool.ne[0], stride = pool.nb[1], part = threadIdx.x % ACROSS;
    const int type = pool.type;
    const bool is_copied = type == GGML_TYPE_F16 && (page | stride | 2 * length) % 16 == 0;
    ROLLED for (uint32_t slot = threadIdx.x / ACROSS; slot < GGML_PAGE_SLOTS; slot += DOWN) {
        const uint64_t row = page + (uint64_t)slot * stride;
        const uint32_t end = slot < n_slots ? length : 0;
        ROLLED for (uint32_t column = 8 * part; is_copied && column < lines.width; column += 8 * ACROSS) {
            if (first_column + column < end) {
                start_copy(lines.at(slot, column), row + 2 * (first_column + column));
            } else {
                *(uint4 *)lines.at(slot, column) = {};
            }
        }
        ROLLED for (uint32_t column = 16 * part; !is_copied && column < lines.width; column += 16 * ACROSS) {
            store_halves(lines.at(slot, column), sixteen_values(codebooks, type, row, first_column + column, end));
        }
    }
}

/* A line holds head line % tile_heads of token line / tile_heads. */
INLINED bool find_row(const cuda_attention_args &own, const AttentionTile &tile, uint32_t line, Index &row) {
    const uint32_t head = take_digit(line, own.tile_heads);
    row = {0, tile.first.y + head, tile.first.z + line, tile.first.w};
    return head < tile.n_heads && line < tile.n_tokens;
}

INLINED void fetch_queries(const cuda_attention_args &own, const AttentionTile &tile, Lines lines, uint32_t n_lines) {
    const gpu_view &q = own.attention.q;
    const uint32_t n_pieces = lines.width / 16;
    for (uint32_t n = threadIdx.x; n < n_lines * n_pieces; n += CUDA_TENSOR_THREADS) {
        const uint32_t line = n / n_pieces, column = n % n_pieces * 16;
        Index row;
        const uint32_t length = find_row(own, tile, line, row) ? q.ne[0] : 0;
        store_halves(lines.at(line, column), sixteen_floats(GGML_TYPE_F32, row_address(q, row), column, length));
    }
}

/* Neighbouring tokens of one sequence share a pass over its pages. Returns a query that sees all that they do. */
INLINED Query join_queries(const Query *queries, uint32_t n_tokens, uint32_t &end) {
    Query all = queries[end++];
    for (; end < n_tokens && queries[end].sequence == all.sequence; end++) {
        all.n_slots = max(all.n_slots, queries[end].n_slots);
        all.lowest = min(all.lowest, queries[end].lowest);
        all.highest = max(all.highest, queries[end].highest);
    }
    return all;
}

/* What a thread keeps of its two rows, each of which it shares with three neighbours. */
template <uint32_t WIDTH> struct Attended {
    Index rows[2];
    Query queries[2];
    float peaks[2], totals[2], sums[WIDTH / 8][4];

    __device__ __forceinline__ void make_scores(const gpu_attention_args &args, float (&scores)[8][4],
                                                uint32_t first_slot, const int *positions) const {
        UNROLLED for (uint32_t n = 0; n < 32; n++) {
            const uint32_t slot = right_line(n / 4, n % 4);
            const Query &query = queries[n % 4 / 2];
            const bool is_seen = first_slot + slot < query.n_slots && query.reaches(positions[slot]);
            scores[n / 4][n % 4] = is_seen ? scores[n / 4][n % 4] * args.scale : -INFINITY;
        }
        if (!adjusts_scores(args)) return;
        UNROLLED for (uint32_t n = 0; n < 32; n++) {
            const uint32_t slot = right_line(n / 4, n % 4), own = n % 4 / 2;
            float &score = scores[n / 4][n % 4];
            if (score == -INFINITY) continue;
            score = adjusted_score(args, rows[own], first_slot + slot, lead_of(positions[slot], queries[own].position),
                                   score);
        }
    }

    /* Turns the scores into weights, relative to each row's new peak. */
    __device__ __forceinline__ void weigh(float (&scores)[8][4]) {
        UNROLLED for (uint32_t own = 0; own < 2; own++) {
            float peak = peaks[own];
            UNROLLED for (uint32_t n = 0; n < 16; n++) peak = fmaxf(peak, scores[n / 2][2 * own + n % 2]);
            peak = lane_max(peak, 4);
            const float factor = fast_exp(peaks[own] - peak);
            peaks[own] = peak;
            totals[own] *= factor;
            UNROLLED for (uint32_t n = 0; n < WIDTH / 4; n++) sums[n / 2][2 * own + n % 2] *= factor;
            UNROLLED for (uint32_t n = 0; n < 16; n++) {
                float &score = scores[n / 2][2 * own + n % 2];
                totals[own] += score = fast_exp(score - peak);
            }
        }
    }

    /* The sums of one product lie as the left factor of the next needs them. */
    __device__ __forceinline__ void add_values(const float (&weights)[8][4], Lines values, uint32_t n_slots) {
        UNROLLED for (uint32_t n = 0; n < 8; n += 2) {
            if (8 * n >= n_slots) continue;
            const float *first = weights[n], *last = weights[n + 1];
            const uint4 left = {to_halves(first[0], first[1]), to_halves(first[2], first[3]),
                                to_halves(last[0], last[1]), to_halves(last[2], last[3])};
            UNROLLED for (uint32_t m = 0; m < WIDTH / 8; m += 2) {
                const uint4 right =
                    load_transposed_matrices(values.at(8 * n + lane_index() % 16, 8 * m + lane_index() / 16 * 8));
                multiply_matrices(sums[m], left, right.x, right.y);
                multiply_matrices(sums[m + 1], left, right.z, right.w);
            }
        }
    }

    __device__ __forceinline__ void store(const gpu_attention_args &args, const AttentionTile &tile, uint32_t own,
                                          float total) const {
        const Ending ending =
            end_row(args, rows[own], tile.split, peaks[own], total, tile.slice == 0 && lane_index() % 4 == 0);
        if (!ending.values) return;
        UNROLLED for (uint32_t n = 0; n < WIDTH / 4; n++) {
            const uint32_t column = tile.slice * WIDTH + right_line(n / 2, n % 2);
            if (column < args.to.ne[0]) ending.values[column] = sums[n / 2][2 * own + n % 2] * ending.factor;
        }
    }
};

/* On tensor cores, for WIDTH columns of the values. A warp takes 16 rows; those without any only help to fetch. */
template <uint32_t WIDTH>
static __global__ void __launch_bounds__(CUDA_TENSOR_THREADS, CUDA_ATTENTION_BLOCKS)
    tensor_attention(const Launch<cuda_attention_args> __grid_constant__ launch) {
    const cuda_attention_args &own = launch.args();
    const gpu_attention_args &args = own.attention;
    __shared__ Query queries[CUDA_ATTENTION_ROWS];
    __shared__ int positions[GGML_PAGE_SLOTS];
    const AttentionTile tile = find_attention_tile(own);
    const uint32_t n_lines = 16 * ceil_div(own.tile_heads * tile.n_tokens, 16),
                   key_width = 16 * ceil_div(args.keys.ne[0], 16);
    const Lines values = {(uint16_t *)dynamic_shared(), WIDTH}, keys = {values.at(GGML_PAGE_SLOTS, 0), key_width};
    const Lines q = {keys.at(GGML_PAGE_SLOTS, 0), key_width};
    Attended<WIDTH> attended = {{}, {}, {LOWEST, LOWEST}, {}, {}};
    const bool has_row[] = {find_row(own, tile, left_line(0), attended.rows[0]),
                            find_row(own, tile, left_line(2), attended.rows[1])};
    begin_kernel();
    if (threadIdx.x < tile.n_tokens) queries[threadIdx.x] = query_of(launch.header, args, tile.first.z + threadIdx.x);
    fetch_queries(own, tile, q, n_lines);
    __syncthreads();

    for (uint32_t first = 0, end = 0; first < tile.n_tokens; first = end) {
        const Query all = join_queries(queries, tile.n_tokens, end);
        UNROLLED for (uint32_t n = 0; n < 2; n++) {
            const uint32_t token = attended.rows[n].z - tile.first.z;
            attended.queries[n] = has_row[n] && token >= first && token < end ? queries[token] : Query{};
        }
        for (uint32_t slot = tile.split * GGML_PAGE_SLOTS; slot < all.n_slots;
             slot += args.n_splits * GGML_PAGE_SLOTS) {
            const Page page = page_at(launch.header, args, tile, all, slot);
            const int position = page.position_of(threadIdx.x);
            /* This barrier also ends the reading of the last page. */
            if (!__syncthreads_or(threadIdx.x < page.n_slots && all.reaches(position))) continue;
            if (threadIdx.x < GGML_PAGE_SLOTS) positions[threadIdx.x] = position;
            fetch_page(launch.header.codebooks, args.keys, page.keys, page.n_slots, 0, keys);
            fetch_page(launch.header.codebooks, args.values, page.values, page.n_slots, tile.slice * WIDTH, values);
            wait_for_copies();
            __syncthreads();
            if (16 * warp_index() >= n_lines) continue;
            float scores[8][4] = {};
            multiply_lines(scores, q, keys, page.n_slots);
            attended.make_scores(args, scores, slot, positions);
            attended.weigh(scores);
            attended.add_values(scores, values, page.n_slots);
        }
    }
    UNROLLED for (uint32_t n = 0; n < 2; n++) {
        const float total = lane_sum(attended.totals[n], 4);
        if (has_row[n]) attended.store(args, tile, n, total);
    }
}

cuda_code cuda_tensor_attention(uint32_t width) {
    return width == 64 ? code_of(tensor_attention<64>) : code_of(tensor_attention<128>);
}

INLINED float key_product(uint64_t codebooks, const gpu_attention_args &args, Index row, uint64_t key) {
    const uint32_t length = args.keys.ne[0];
    float sum = 0;
    ROLLED for (uint32_t column = 0; column < length; column += 16) {
        const Floats<16> x = sixteen_values(codebooks, args.keys.type, key, column, length);
        const Floats<16> y = sixteen_floats(GGML_TYPE_F32, row_address(args.q, row), column, length);
        UNROLLED for (uint32_t n = 0; n < 16; n++) sum = fmaf(x.at[n], y.at[n], sum);
    }
    return sum;
}

/* In F32, for pools of that type and for heads too wide for shared memory. A warp takes a row. A lane has a slot for
 * the scores, and 16 columns for the values. */
KERNEL(float_attention, CUDA_THREADS, cuda_attention_args) {
    const gpu_attention_args &args = launch.args().attention;
    const uint64_t codebooks = launch.header.codebooks;
    begin_kernel();
    const AttentionTile tile = find_attention_tile(launch.args());
    Index row;
    if (!find_row(launch.args(), tile, warp_index(), row)) return;
    const Query query = query_of(launch.header, args, row.z);
    const uint32_t column = 16 * (tile.slice * CUDA_WARP + lane_index());

    float peak = LOWEST, total = 0, sums[16] = {};
    for (uint32_t start = tile.split * GGML_PAGE_SLOTS; start < query.n_slots;
         start += args.n_splits * GGML_PAGE_SLOTS) {
        const Page page = page_at(launch.header, args, tile, query, start);
        ROLLED for (uint32_t first = 0; first < page.n_slots; first += CUDA_WARP) {
            const uint32_t slot = first + lane_index();
            const int position = page.position_of(slot);
            float score = -INFINITY;
            if (slot < page.n_slots && query.reaches(position)) {
                score = key_product(codebooks, args, row, page.keys + (uint64_t)slot * args.keys.nb[1]) * args.scale;
                score = adjusted_score(args, row, start + slot, lead_of(position, query.position), score);
            }
            const float higher = lane_max(fmaxf(peak, score)), factor = expf(peak - higher),
                        weight = expf(score - higher);
            peak = higher;
            total = total * factor + lane_sum(weight);
            UNROLLED for (uint32_t n = 0; n < 16; n++) sums[n] *= factor;
            ROLLED for (uint32_t lane = 0; lane < min(page.n_slots - first, (uint32_t)CUDA_WARP); lane++) {
                const float share = __shfl_sync(ALL_LANES, weight, lane);
                if (share == 0) continue;
                const uint64_t from = page.values + (uint64_t)(first + lane) * args.values.nb[1];
                const Floats<16> x = sixteen_values(codebooks, args.values.type, from, column, args.values.ne[0]);
                UNROLLED for (uint32_t n = 0; n < 16; n++) sums[n] = fmaf(share, x.at[n], sums[n]);
            }
        }
    }
    const Ending ending = end_row(args, row, tile.split, peak, total, column == 0);
    UNROLLED for (uint32_t n = 0; n < 16; n++) {
        if (ending.values && column + n < args.to.ne[0]) ending.values[column + n] = sums[n] * ending.factor;
    }
}
EXPORT(float_attention)

/* A task is one split of four values of a row. The splits, a power of two, are neighbouring lanes. */
KERNEL(merge_splits, CUDA_THREADS, gpu_attention_args) {
    const gpu_attention_args &args = launch.args();
    const bool has_task = begin_task(launch);
    uint32_t task = min(thread_task(), launch.n_tasks() - 1);
    const uint32_t split = take_digit(task, args.n_splits), column = 4 * take_digit(task, ceil_div(args.to.ne[0], 4));
    const Index row = row_index(args.to, task);
    const float *partial = partial_of(args, row, split);
    float values[4];
    UNROLLED for (uint32_t n = 0; n < 4; n++) {
        values[n] = partial[1] != 0 && column + n < args.to.ne[0] ? partial[2 + column + n] : 0;
    }
    const float peak = lane_max(partial[0], args.n_splits), share = expf(partial[0] - peak);
    const float factor = final_factor(args, row, peak, lane_sum(partial[1] * share, args.n_splits));
    UNROLLED for (uint32_t n = 0; n < 4; n++) values[n] = lane_sum(values[n] * share, args.n_splits) * factor;
    UNROLLED for (uint32_t n = 0; n < 4; n++) {
        if (has_task && split == 0 && column + n < args.to.ne[0])
            f32_at(args.to, with_column(row, column + n)) = values[n];
    }
}
EXPORT(merge_splits)
