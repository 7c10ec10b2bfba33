/* Kernels that move and convert values. */
#include <float.h>

#include "cuda/kernels/weights.cuh"
#include "ops/params.h"

/* Types are as gpu_copy_args says. With `saturates`, a float stays within the range of F16. */
INLINED void move_value(uint64_t from, int from_type, uint64_t to, int to_type, bool saturates) {
    if (from_type != to_type) {
        float value = from_type == GGML_TYPE_I32 ? (float)*pointer<int32_t>(from) : load_float(from, from_type);
        if (saturates) value = value != value ? 0 : fminf(fmaxf(value, -65504), 65504);
        if (to_type == GGML_TYPE_I32) {
            *pointer<int32_t>(to) = __float2int_rz(value);
        } else {
            store_float(to, to_type, value);
        }
    } else if (to_type == GGML_TYPE_I32) {
        *pointer<uint32_t>(to) = *pointer<uint32_t>(from);
    } else if (to_type == GGML_TYPE_I16) {
        *pointer<uint16_t>(to) = *pointer<uint16_t>(from);
    } else {
        *pointer<uint8_t>(to) = *pointer<uint8_t>(from);
    }
}

KERNEL(copy, CUDA_THREADS, gpu_copy_args, CUDA_MOST_JOINED) {
    const gpu_copy_args &args = launch.args();
    if (!begin_task(launch)) return;
    move_value(address_of(args.from, value_index(args.from, thread_task())), args.from.type,
               address_of(args.to, value_index(args.to, thread_task())), args.to.type, false);
}
EXPORT(copy)

/* Turns an index of the result into the operand's. Returns false where there is a zero instead. */
INLINED bool unshift(const gpu_shift_args &args, int dim, uint32_t &i) {
    const int n = args.from.ne[dim], shifted = (int)i - args.start[dim];
    if (shifted >= 0 && shifted < n) {
        i = shifted;
    } else if (args.edge == EDGE_WRAP) {
        i = shifted < 0 ? n - 1 - (-1 - shifted) % n : shifted % n;
    } else if (args.edge == EDGE_MIRROR) {
        i = shifted < 0 ? -shifted : 2 * (n - 1) - shifted;
    } else {
        return false;
    }
    return true;
}

KERNEL(shift, CUDA_THREADS, gpu_shift_args) {
    const gpu_shift_args &args = launch.args();
    if (!begin_task(launch)) return;
    Index i = value_index(args.to, thread_task());
    const uint64_t to = address_of(args.to, i);
    if (unshift(args, 0, i.x) && unshift(args, 1, i.y) && unshift(args, 2, i.z) && unshift(args, 3, i.w)) {
        move_value(address_of(args.from, i), args.to.type, to, args.to.type, false);
    } else {
        const uint32_t size = args.to.type == GGML_TYPE_I32 ? 4 : args.to.type == GGML_TYPE_I16 ? 2 : 1;
        for (uint32_t n = 0; n < size; n++) pointer<uint8_t>(to)[n] = 0;
    }
}
EXPORT(shift)

/* The address of the table's row that goes with a row of args.rows, or 0 for an index out of range. */
INLINED uint64_t table_row(const cuda_header &header, const gpu_rows_args &args, Index i) {
    if (args.is_pool) {
        const int slot = pointer<int32_t>(args.ids.data)[i.z];
        if (!check_index(header, GPU_SLOT, slot, args.table.ne[3] * GGML_PAGE_SLOTS)) return 0;
        i = {0, (uint32_t)slot % GGML_PAGE_SLOTS, i.y, (uint32_t)slot / GGML_PAGE_SLOTS};
    } else if (args.ids.data) {
        const int32_t *words = pointer<int32_t>(address_of(args.ids, wrapped(args.ids, {i.y, i.z, i.w, 0})));
        const int id = args.ids.type == GGML_TYPE_I64 && words[1] != words[0] >> 31 ? INT32_MAX : words[0];
        if (!check_index(header, GPU_ROW, id, args.table.ne[1])) return 0;
        i.y = id;
    }
    return row_address(args.table, i);
}

KERNEL(move_rows, CUDA_THREADS, gpu_rows_args, CUDA_MOST_JOINED) {
    const gpu_rows_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.rows, thread_task());
    const uint64_t row = table_row(launch.header, args, i);
    if (!row) return;
    const uint64_t in_table = row + (uint64_t)i.x * args.table.nb[0], in_rows = address_of(args.rows, i);
    if (args.writes_table) {
        move_value(in_rows, args.rows.type, in_table, args.table.type, args.is_pool);
    } else {
        move_value(in_table, args.table.type, in_rows, args.rows.type, false);
    }
}
EXPORT(move_rows)

KERNEL(decode_rows, CUDA_THREADS, gpu_rows_args) {
    const gpu_rows_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.rows, 16 * thread_task());
    const uint64_t row = table_row(launch.header, args, i);
    if (!row) return;
    const Floats<16> values = sixteen_values(launch.header.codebooks, args.table.type, row, i.x, args.rows.ne[0]);
    float *to = &f32_at(args.rows, i);
    UNROLLED for (uint32_t n = 0; n < 16; n++) to[n] = values.at[n];
}
EXPORT(decode_rows)

INLINED uint32_t four_bit_level(float level) { return level != level ? 8 : min(__float2int_rz(level + 8.5f), 15); }

KERNEL(encode_rows, CUDA_THREADS, gpu_rows_args, CUDA_MOST_JOINED) {
    const gpu_rows_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.rows, SMALL_BLOCK * thread_task());
    const uint64_t row = table_row(launch.header, args, i);
    if (!row) return;

    const float *from = &f32_at(args.rows, i);
    float values[SMALL_BLOCK], extreme = 0;
    UNROLLED for (uint32_t n = 0; n < SMALL_BLOCK; n++) {
        values[n] = from[n];
        if (fabsf(values[n]) > fabsf(extreme)) extreme = values[n];
    }
    const bool has_four_bits = args.table.type == GGML_TYPE_Q4_0;
    const float scale = has_four_bits ? extreme / -8 : fabsf(extreme) / 127;
    const float inverse = fabsf(scale) < FLT_MIN ? 0 : 1 / scale;
    if (has_four_bits) {
        block_q4_0 &block = pointer<block_q4_0>(row)[i.x / SMALL_BLOCK];
        block.scale = to_half(scale);
        UNROLLED for (uint32_t n = 0; n < 16; n++) {
            block.values[n] = four_bit_level(values[n] * inverse) | four_bit_level(values[n + 16] * inverse) << 4;
        }
    } else {
        block_q8_0 &block = pointer<block_q8_0>(row)[i.x / SMALL_BLOCK];
        block.scale = to_half(scale);
        UNROLLED for (uint32_t n = 0; n < SMALL_BLOCK; n++) block.values[n] =
            __float2int_rz(roundf(values[n] * inverse));
    }
}
EXPORT(encode_rows)

/* Neighbours trade halves of their pieces, so that each store of theirs fills a sector of 32 bytes. */
KERNEL(decode_weights, CUDA_THREADS, cuda_decode_args) {
    const gpu_view &weights = launch.args().weights;
    begin_kernel();
    uint32_t row = min(thread_task(), launch.n_tasks() - 1);
    const uint32_t column = 16 * take_digit(row, ceil_div(weights.ne[0], 16));
    const Floats<16> values = sixteen_values(launch.header.codebooks, weights.type,
                                             row_address(weights, {0, row, 0, 0}), column, weights.ne[0]);
    const bool is_odd = threadIdx.x % 2;
    const uint4 first = eight_halves(values, 0), last = eight_halves(values, 1), given = is_odd ? first : last;
    const uint4 taken = {__shfl_xor_sync(ALL_LANES, given.x, 1), __shfl_xor_sync(ALL_LANES, given.y, 1),
                         __shfl_xor_sync(ALL_LANES, given.z, 1), __shfl_xor_sync(ALL_LANES, given.w, 1)};
    const uint32_t even_task = thread_task() - is_odd;
    uint4 *to = pointer<uint4>(launch.args().to + (uint64_t)even_task * 32) + is_odd;
    if (even_task < launch.n_tasks()) to[0] = is_odd ? taken : first;
    if (even_task + 1 < launch.n_tasks()) to[2] = is_odd ? last : taken;
}
EXPORT(decode_weights)
