/* Kernels on each value and on each row. Where there are variants, they take 1 or 4 values at a time. */
#include "cuda/kernels/reduce.cuh"
#include "cuda/kernels/result.cuh"

template <uint32_t N> KERNEL(map, CUDA_THREADS, gpu_map_args, CUDA_MOST_JOINED) {
    const gpu_map_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.result.to, N * thread_task());
    finish_values(args.result, i, args.x.data ? floats_at<N>(args.x, i) : Floats<N>{});
}

cuda_code cuda_map(uint32_t width) { return width == 4 ? code_of(map<4>) : code_of(map<1>); }

template <uint32_t N> KERNEL(finish_product, CUDA_THREADS, cuda_finish_args) {
    const cuda_finish_args &args = launch.args();
    if (!begin_task(launch)) return;
    uint32_t token = N * thread_task();
    const uint32_t row = args.first_row + take_digit(token, args.n_rows);
    const float scale = float_or(args.token_scales, token, 1);
    Floats<N> x = pointer<Floats<N>>(args.sums)[thread_task()];
    const Floats<N> gates = args.gate_sums ? pointer<Floats<N>>(args.gate_sums)[thread_task()] : x;
    UNROLLED for (uint32_t n = 0; n < N; n++) {
        x.at[n] *= scale;
        if (args.gate_sums) x.at[n] *= unary(args.gate, gates.at[n] * scale);
    }
    finish_values(args.result, with_column(row_index(args.result.to, token), row), x);
}

cuda_code cuda_finish_product(uint32_t width) {
    return width == 4 ? code_of(finish_product<4>) : code_of(finish_product<1>);
}

/* The sum over a row of x - centre, or of its square. */
template <uint32_t N> INLINED float row_sum(const Floats<N> *row, uint32_t length, float centre, bool squares) {
    float sum = 0;
    for (uint32_t part = threadIdx.x; part < length / N; part += blockDim.x) {
        const Floats<N> x = row[part];
        UNROLLED for (uint32_t n = 0; n < N; n++) sum = fmaf(x.at[n] - centre, squares ? x.at[n] - centre : 1, sum);
    }
    return block_sum(sum);
}

template <uint32_t N> KERNEL(norm, CUDA_MOST_THREADS, gpu_norm_args, CUDA_MOST_JOINED) {
    const gpu_norm_args &args = launch.args();
    /* A step's factors have long left the cache, and a generated token would wait for them. */
    const gpu_view &factors = args.result.steps[0].operand;
    if (N == 4 && thread_task() == 0 && factors.nb[0] != 0)
        prefetch_aligned(factors.data, factors.ne[0] * sizeof(float));
    begin_kernel();
    if (blockIdx.x >= launch.n_tasks()) return;
    const Index i = row_index(args.x, blockIdx.x);
    const Floats<N> *row = pointer<Floats<N>>(row_address(args.x, i));
    const uint32_t length = args.x.ne[0];
    const float centre = args.op == GGML_OP_NORM ? row_sum(row, length, 0, false) / (float)length : 0;
    const float squares = row_sum(row, length, centre, true);
    const float scale =
        1 / (args.op == GGML_OP_L2_NORM ? fmaxf(sqrtf(squares), args.eps) : sqrtf(squares / (float)length + args.eps));
    ROLLED for (uint32_t part = threadIdx.x; part < length / N; part += blockDim.x) {
        Floats<N> x = row[part];
        UNROLLED for (uint32_t n = 0; n < N; n++) x.at[n] = (x.at[n] - centre) * scale;
        finish_values(args.result, with_column(i, N * part), x);
    }
}

cuda_code cuda_norm(uint32_t width) { return width == 4 ? code_of(norm<4>) : code_of(norm<1>); }

CALLED float masked_score(const gpu_soft_max_args &args, Index i, float slope) {
    const float score = f32_at(args.x, i) * args.scale;
    return args.mask.data ? score + slope * float_at(args.mask, i) : score;
}

KERNEL(soft_max, CUDA_MOST_THREADS, gpu_soft_max_args) {
    const gpu_soft_max_args &args = launch.args();
    begin_kernel();
    Index i = row_index(args.x, blockIdx.x);
    const uint32_t length = args.x.ne[0];
    const float slope = alibi_slope(i.z, args.x.ne[2], args.max_bias), sink = float_or(args.sinks, i.z, -INFINITY);

    float peak = fmaxf(sink, LOWEST), total = 0;
    for (i.x = threadIdx.x; i.x < length; i.x += blockDim.x) peak = fmaxf(peak, masked_score(args, i, slope));
    peak = block_max(peak);
    for (i.x = threadIdx.x; i.x < length; i.x += blockDim.x) total += expf(masked_score(args, i, slope) - peak);
    total = block_sum(total) + expf(sink - peak);
    for (i.x = threadIdx.x; i.x < length; i.x += blockDim.x)
        finish(args.result, i, total == 0 ? 0 : expf(masked_score(args, i, slope) - peak) / total);
}
EXPORT(soft_max)

KERNEL(sum_rows, CUDA_MOST_THREADS, gpu_sum_rows_args) {
    const gpu_sum_rows_args &args = launch.args();
    begin_kernel();
    const Index i = row_index(args.x, blockIdx.x);
    const float sum = row_sum(pointer<Floats<1>>(row_address(args.x, i)), args.x.ne[0], 0, false);
    if (threadIdx.x == 0) finish(args.result, i, sum);
}
EXPORT(sum_rows)

KERNEL(argmax, CUDA_MOST_THREADS, gpu_order_args) {
    const gpu_order_args &args = launch.args();
    __shared__ uint32_t last_peak;
    begin_kernel();
    const Index i = row_index(args.x, blockIdx.x);
    const float *row = pointer<float>(row_address(args.x, i));
    if (threadIdx.x == 0) last_peak = 0;
    __syncthreads();

    float peak = -INFINITY;
    uint32_t place = 0;
    for (uint32_t column = threadIdx.x; column < args.x.ne[0]; column += blockDim.x) {
        if (!(row[column] >= peak)) continue;
        peak = row[column];
        place = column;
    }
    if (block_max(peak) == peak) atomicMax(&last_peak, place);
    __syncthreads();
    if (threadIdx.x == 0) *pointer<uint32_t>(row_address(args.to, i)) = last_peak;
}
EXPORT(argmax)

/* An unsigned number that sorts as the float does. The two zeros are equal. */
INLINED uint32_t sort_key(uint32_t bits, bool descends) {
    const uint32_t key = bits > 0x80000000 ? ~bits : bits | 0x80000000;
    return descends ? ~key : key;
}

/* A value's place is the count of those that go before it. For a router's short rows that beats sorting in rounds. */
KERNEL(argsort, CUDA_THREADS, gpu_order_args) {
    const gpu_order_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.x, thread_task());
    const uint32_t *row = pointer<uint32_t>(row_address(args.x, i));
    const uint32_t own = sort_key(row[i.x], args.descends);
    uint32_t place = 0;
    _Pragma("unroll 8") for (uint32_t column = 0; column < args.x.ne[0]; column++) {
        const uint32_t other = sort_key(row[column], args.descends);
        place += other < own || (other == own && column < i.x);
    }
    *pointer<uint32_t>(address_of(args.to, with_column(i, place))) = i.x;
}
EXPORT(argsort)

KERNEL(rope, CUDA_THREADS, gpu_rope_args, 2) {
    const gpu_rope_args &args = launch.args();
    if (!begin_task(launch)) return;
    uint32_t row = thread_task();
    const uint32_t pair = take_digit(row, ceil_div(args.x.ne[0], 2));
    const Index i = row_index(args.x, row);
    const float *from = pointer<float>(row_address(args.x, i));
    float *to = pointer<float>(row_address(args.to, i));

    const bool rotates = pair < args.n_pairs, in_halves = rotates && args.in_halves;
    const uint32_t first = in_halves ? pair : 2 * pair;
    const uint32_t second = min(first + (in_halves ? args.n_pairs : 1), args.x.ne[0] - 1);
    float x = from[first], y = from[second];
    if (rotates) {
        const float frequency = args.frequencies[pair] / float_or(args.factors, pair, 1);
        float sine, cosine;
        sincosf((float)pointer<int32_t>(args.positions)[i.z] * frequency, &sine, &cosine);
        const float turned = (x * cosine - y * sine) * args.gain;
        y = (x * sine + y * cosine) * args.gain;
        x = turned;
    }
    to[first] = x;
    to[second] = y;
}
EXPORT(rope)
