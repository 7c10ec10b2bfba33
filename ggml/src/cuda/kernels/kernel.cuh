/* What every kernel starts with: its parameter, its task, and tensors by index. */
#pragma once

#include <math.h>
#include <type_traits>

#include "cuda/kernels.h"

#ifdef __CUDACC__
#include "cuda/kernels/instructions.cuh"
#endif

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

constexpr uint32_t ALL_LANES = 0xffffffff;
constexpr float LOWEST = -3.0e38f; /* finite, so that it can be taken from itself */

/* Launches that may run side by side are joined, each as a row of the grid. */
template <class Args, uint32_t N = 1> struct Launch {
    static constexpr uint32_t MOST_JOINED = N;

    cuda_header header;
    alignas(8) Args each[N];

    __device__ const Args &args() const { return each[N == 1 ? 0 : blockIdx.y]; }
    __device__ uint32_t n_tasks() const { return header.n_tasks[N == 1 ? 0 : blockIdx.y]; }
};

#define KERNEL(name, n_threads, ...)                                                                                   \
    static __global__ void __launch_bounds__(n_threads) name(const Launch<__VA_ARGS__> __grid_constant__ launch)

template <class Parameter> static cuda_code code_of(void (*kernel)(Parameter)) {
    using Whole = std::decay_t<Parameter>;
    static_assert(sizeof(Whole) <= 4096 && Whole::MOST_JOINED <= CUDA_MOST_JOINED, "the parameter is too large");
    return {(const void *)kernel, sizeof(Whole::each[0]), Whole::MOST_JOINED};
}

/* For a kernel without variants. */
#define EXPORT(name)                                                                                                   \
    cuda_code cuda_##name(uint32_t) { return code_of(name); }

INLINED void begin_kernel() {
    let_next_kernel_start();
    wait_for_earlier_kernels();
}

INLINED uint32_t thread_task() { return blockIdx.x * blockDim.x + threadIdx.x; }
INLINED uint32_t lane_index() { return threadIdx.x % CUDA_WARP; }
INLINED uint32_t warp_index() { return threadIdx.x / CUDA_WARP; }

/* Begins a kernel in which a thread has a task, unless it is left over. */
template <class Whole> INLINED bool begin_task(const Whole &launch) {
    begin_kernel();
    return thread_task() < launch.n_tasks();
}

INLINED uint32_t ceil_div(uint32_t x, uint32_t n) { return (x + n - 1) / n; }
INLINED int clamped(int x, int low, int high) { return min(max(x, low), high); }

/* Takes the lowest digit off a number whose digits have different bases. */
INLINED uint32_t take_digit(uint32_t &number, uint32_t base) {
    const uint32_t digit = number % base;
    number /= base;
    return digit;
}

struct Index {
    uint32_t x, y, z, w;
};

INLINED Index with_column(Index i, uint32_t column) { return {column, i.y, i.z, i.w}; }

INLINED Index row_index(const gpu_view &view, uint32_t row) {
    const uint32_t i1 = take_digit(row, view.ne[1]), i2 = take_digit(row, view.ne[2]);
    return {0, i1, i2, row};
}

INLINED Index value_index(const gpu_view &view, uint32_t value) {
    const uint32_t column = take_digit(value, view.ne[0]);
    return with_column(row_index(view, value), column);
}

INLINED Index wrapped(const gpu_view &view, Index i) {
    return view.wraps ? Index{i.x % view.ne[0], i.y % view.ne[1], i.z % view.ne[2], i.w % view.ne[3]} : i;
}

INLINED uint64_t row_address(const gpu_view &view, Index i) {
    return view.data + (uint64_t)i.y * view.nb[1] + (uint64_t)i.z * view.nb[2] + (uint64_t)i.w * view.nb[3];
}

INLINED uint64_t address_of(const gpu_view &view, Index i) { return row_address(view, i) + (uint64_t)i.x * view.nb[0]; }

INLINED float &f32_at(const gpu_view &view, Index i) { return *pointer<float>(address_of(view, i)); }
INLINED float float_or(uint64_t list, uint32_t i, float absent) { return list ? pointer<float>(list)[i] : absent; }

/* F32, F16 or BF16 */
INLINED float load_float(uint64_t address, int type) {
    if (type == GGML_TYPE_F32) return *pointer<float>(address);
    const uint16_t bits = *pointer<uint16_t>(address);
    return type == GGML_TYPE_F16 ? from_half(bits) : __uint_as_float((uint32_t)bits << 16);
}

INLINED float float_at(const gpu_view &view, Index i) {
    return load_float(address_of(view, wrapped(view, i)), view.type);
}

INLINED uint16_t to_bfloat(float value) {
    const uint32_t bits = __float_as_uint(value);
    return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINED void store_float(uint64_t address, int type, float value) {
    if (type == GGML_TYPE_F32) {
        *pointer<float>(address) = value;
    } else {
        *pointer<uint16_t>(address) = type == GGML_TYPE_F16 ? to_half(value) : to_bfloat(value);
    }
}

/* Values that move with one instruction, or a few. */
template <uint32_t N> struct alignas(N < 4 ? 4 * N : 16) Floats { float at[N]; };

CALLED void report_fault(uint64_t record, gpu_index kind, int value, uint32_t limit) {
    gpu_fault *fault = pointer<gpu_fault>(record);
    if (atomicCAS(&fault->index, (uint32_t)GPU_NO_FAULT, (uint32_t)kind) != GPU_NO_FAULT) return;
    fault->value = value;
    fault->limit = limit;
}

INLINED bool check_index(const cuda_header &header, gpu_index kind, int value, uint32_t limit) {
    const bool is_in_range = value >= 0 && (uint32_t)value < limit;
    if (!is_in_range) report_fault(header.fault, kind, value, limit);
    return is_in_range;
}
