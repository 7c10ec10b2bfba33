/* Kernels that carry a state from token to token. */
#include "cuda/kernels/result.cuh"

/* A block takes 32 channels, and its warps share out each run of tokens that have the same state. */
KERNEL(state_conv, CUDA_THREADS, gpu_state_conv_args) {
    const gpu_state_conv_args &args = launch.args();
    begin_kernel();
    const uint32_t n_channels = args.x.ne[0], n_tokens = args.x.ne[1], depth = args.taps.ne[0] - 1;
    const uint32_t channel = min(blockIdx.x * CUDA_WARP + lane_index(), n_channels - 1);
    const bool has_channel = blockIdx.x * CUDA_WARP + lane_index() < n_channels;
    const float *taps = pointer<float>(row_address(args.taps, {0, channel, 0, 0}));
    const int32_t *slots = pointer<int32_t>(args.slots);

    for (uint32_t first = 0, end = 0; first < n_tokens; first = end) {
        const int slot = slots[first];
        if (!check_index(launch.header, GPU_STATE, slot, args.states.ne[1])) return;
        while (end < n_tokens && slots[end] == slot) end++;
        float *state = pointer<float>(row_address(args.states, {0, (uint32_t)slot, 0, 0})) + channel;
        /* The state, followed by the run's tokens. */
        const auto history = [&](uint32_t n) {
            return n < depth ? state[n * n_channels] : f32_at(args.x, {channel, first + n - depth, 0, 0});
        };
        for (uint32_t n = warp_index(); has_channel && first + n < end; n += CUDA_THREADS / CUDA_WARP) {
            float sum = 0;
            for (uint32_t tap = 0; tap <= depth; tap++) sum = fmaf(history(n + tap), taps[tap], sum);
            finish(args.result, {channel, first + n, 0, 0}, sum);
        }
        __syncthreads();
        for (uint32_t n = 0; has_channel && warp_index() == 0 && n < depth; n++)
            state[n * n_channels] = history(end - first + n);
        __syncthreads();
    }
}
EXPORT(state_conv)

constexpr uint32_t ROW_LANES = CUDA_WARP / CUDA_SCAN_COLUMNS;

/* A warp takes some columns of one head's state. Each thread keeps up to ROWS rows of a column in registers, for as
 * long as the tokens belong to one sequence. */
template <uint32_t ROWS> struct Scan {
    const gpu_state_scan_args &args;
    uint32_t head, key_head, column, first_row;
    uint32_t n_rows; /* 0 without a column */
    float state[ROWS];

    __device__ uint32_t row(uint32_t n) const { return first_row + n * ROW_LANES; }

    __device__ float *stored(int slot) const {
        const uint64_t place = ((uint64_t)head * args.k.ne[0] + first_row) * args.v.ne[0] + column;
        return pointer<float>(row_address(args.states, {0, (uint32_t)slot, 0, 0}) + place * sizeof(float));
    }

    __device__ __forceinline__ void load(int slot) {
        const float *from = stored(slot);
        UNROLLED for (uint32_t n = 0; n < ROWS; n++) state[n] = n < n_rows ? from[n * ROW_LANES * args.v.ne[0]] : 0;
    }

    __device__ __forceinline__ void store(int slot) const {
        float *to = stored(slot);
        UNROLLED for (uint32_t n = 0; n < ROWS; n++) {
            if (n < n_rows) to[n * ROW_LANES * args.v.ne[0]] = state[n];
        }
    }

    __device__ const float *vector_of(const gpu_view &view, uint32_t token) const {
        return pointer<float>(row_address(view, {0, key_head, token, 0})) + first_row;
    }

    /* With this thread's column. */
    __device__ __forceinline__ float product(const gpu_view &view, uint32_t token) const {
        const float *vector = vector_of(view, token);
        float sum = 0;
        UNROLLED for (uint32_t n = 0; n < ROWS; n++) sum = fmaf(n < n_rows ? vector[n * ROW_LANES] : 0, state[n], sum);
        UNROLLED for (uint32_t step = CUDA_SCAN_COLUMNS; step < CUDA_WARP; step *= 2) {
            sum += __shfl_xor_sync(ALL_LANES, sum, step);
        }
        return sum;
    }

    __device__ __forceinline__ void add(const gpu_view &view, uint32_t token, float factor) {
        const float *vector = vector_of(view, token);
        UNROLLED for (uint32_t n = 0; n < ROWS; n++) {
            if (n < n_rows) state[n] = fmaf(vector[n * ROW_LANES], factor, state[n]);
        }
    }

    __device__ __forceinline__ void decay(uint32_t token) {
        const float *logs = pointer<float>(row_address(args.log_decays, {0, token, 0, 0}));
        if (!args.rates.data && !args.decays_by_row) {
            const float factor = expf(logs[head]);
            UNROLLED for (uint32_t n = 0; n < ROWS; n++) state[n] *= factor;
            return;
        }
        const uint32_t channel = head * args.v.ne[0] + column;
        UNROLLED for (uint32_t n = 0; n < ROWS; n++) {
            if (n >= n_rows) continue;
            state[n] *= expf(args.decays_by_row ? logs[head * args.k.ne[0] + row(n)]
                                                : logs[channel] * f32_at(args.rates, {channel, row(n), 0, 0}));
        }
    }

    __device__ __forceinline__ float take(uint32_t token) {
        float update = f32_at(args.v, {column, head, token, 0});
        const float before = args.reads_first ? product(args.q, token) : 0;
        const float probed = args.probes.data ? product(args.probes, token) : 0;
        decay(token);
        if (args.strengths.data)
            update = (update - product(args.k, token)) * f32_at(args.strengths, {head, token, 0, 0});
        add(args.k, token, update);
        if (args.probes.data) add(args.imprints, token, probed);
        return args.reads_first ? before : product(args.q, token);
    }
};

template <uint32_t ROWS> KERNEL(state_scan, CUDA_THREADS, gpu_state_scan_args) {
    const gpu_state_scan_args &args = launch.args();
    if (!begin_task(launch)) return;
    uint32_t head = thread_task() / CUDA_WARP;
    const uint32_t part = take_digit(head, ceil_div(args.v.ne[0], CUDA_SCAN_COLUMNS));
    const uint32_t column = part * CUDA_SCAN_COLUMNS + lane_index() % CUDA_SCAN_COLUMNS;
    const uint32_t key_head = args.interleaved ? head % args.k.ne[1] : head / (args.v.ne[1] / args.k.ne[1]);
    const uint32_t first_row = lane_index() / CUDA_SCAN_COLUMNS;
    const bool has_column = column < args.v.ne[0];
    const uint32_t n_rows = has_column ? (args.k.ne[0] + ROW_LANES - 1 - first_row) / ROW_LANES : 0;
    Scan<ROWS> scan = {args, head, key_head, min(column, args.v.ne[0] - 1), first_row, n_rows, {}};

    const int32_t *slots = pointer<int32_t>(args.slots);
    for (uint32_t token = 0; token < args.v.ne[2];) {
        const int slot = slots[token];
        if (!check_index(launch.header, GPU_STATE, slot, args.states.ne[1])) return;
        scan.load(slot);
        for (; token < args.v.ne[2] && slots[token] == slot; token++) {
            const float read = scan.take(token);
            if (has_column && first_row == 0) f32_at(args.to, {column, head, token, 0}) = read;
        }
        scan.store(slot);
    }
}

/* The variant is the state's number of rows. */
cuda_code cuda_state_scan(uint32_t n_rows) {
    if (n_rows <= 16) return code_of(state_scan<16 / ROW_LANES>);
    return n_rows <= 128 ? code_of(state_scan<128 / ROW_LANES>) : code_of(state_scan<GPU_MAX_SCAN_ROWS / ROW_LANES>);
}
