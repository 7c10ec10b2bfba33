/* The kernels that every GPU backend has, and what each is given. C, CUDA and, after vulkan/declarations.cmake, GLSL
 * all read this file, so it holds only enums and structs of fixed-width numbers.
 *
 * A launch has a count of tasks, and each struct says what one task is. Tasks are counted in row order. An address of
 * zero means that the operand is absent. Pages are in the plain order of their shape, {size, slot, head, page}. */
#pragma once

#include "ggml.h"

enum gpu_kernel {
    GPU_MAP,
    GPU_COPY,
    GPU_SHIFT,
    GPU_MOVE_ROWS,
    GPU_DECODE_ROWS,
    GPU_ENCODE_ROWS,
    GPU_NORM,
    GPU_SOFT_MAX,
    GPU_SUM_ROWS,
    GPU_ARGMAX,
    GPU_ARGSORT,
    GPU_ROPE,
    GPU_STATE_CONV,
    GPU_STATE_SCAN,
    GPU_IM2COL,
    GPU_COL2IM,
    GPU_DEPTHWISE,
    GPU_POOL,
    GPU_RESIZE,
    GPU_KERNEL_COUNT, /* a backend numbers its own kernels from here */
};

enum { GPU_MAX_STEPS = 8, GPU_MAX_ROPE_PAIRS = 256, GPU_MAX_SORTED = 16384, GPU_MAX_SCAN_ROWS = 256 };

/* A tensor. Its strides count bytes, and are zero along a dimension of size 1, which makes it repeat there. */
struct gpu_view {
    uint64_t data;
    uint32_t ne[4];
    uint32_t nb[4];
    int32_t type;
    int32_t wraps; /* it repeats in some other way, so take each index modulo its size */
};

/* ---- Indices out of range ---- */

enum gpu_index { GPU_NO_FAULT, GPU_ROW, GPU_EXPERT, GPU_SLOT, GPU_PAGE, GPU_SEQUENCE, GPU_SLOT_COUNT, GPU_STATE };

/* A kernel checks every index that it reads from memory. For a bad one it leaves out the access and fills the backend's
 * one record, if an atomic swap finds `index` still GPU_NO_FAULT. */
struct gpu_fault {
    uint32_t index;
    int32_t value;
    uint32_t limit;
};

/* The tables of quant/codebooks.h. Levels are 16 signed bytes. */
struct gpu_codebooks {
    uint32_t iq4_levels[4], fp4_levels[4], iq3_s_levels[4], iq3_xxs_levels[4], iq2_levels[4], iq1_levels[4];
    uint32_t iq1_grid[2048], iq2_xxs_grid[256], iq2_xs_grid[512], iq2_s_grid[1024];
    uint32_t iq3_xxs_grid[256], iq3_s_grid[512];
};

/* ---- Results ---- */

/* What a step does to a value x, given its operand y and its constants a, b and c. A ggml_unary_op is one too. */
enum gpu_function {
    GPU_ADD = GGML_UNARY_OP_COUNT,
    GPU_SUBTRACT,
    GPU_MULTIPLY,
    GPU_DIVIDE,
    GPU_GATED,  /* x * gate(y); the last that has an operand */
    GPU_AFFINE, /* x * a + b */
    GPU_CLAMP,  /* to [a, b] */
    GPU_LEAKY_RELU,
    GPU_SQUARE,
    GPU_ROOT,
    GPU_LOG,
    GPU_SINE,
    GPU_COSINE,
    GPU_RAMP, /* column * a + b */
    GPU_BAND, /* x if column - row lies in [a, b], or else c */
};

struct gpu_step {
    struct gpu_view operand; /* F32, F16 or BF16, read at the index of the value */
    int32_t function;
    int32_t gate; /* a ggml_unary_op */
    float a, b, c;
};

/* Where a kernel's values go, after the elementwise ops that were fused with it. `to` may be the very memory of a
 * step's operand, so each value is finished once. Only GPU_MAP has a `to` that is not F32. */
struct gpu_result {
    struct gpu_view to;
    uint32_t n_steps;
    struct gpu_step steps[GPU_MAX_STEPS];
};

/* ---- Values ---- */

/* A task is a value of the result. `x` is F32, F16 or BF16, or absent. */
struct gpu_map_args {
    struct gpu_view x;
    struct gpu_result result;
};

/* A task is a value, at the same place in row order of both. Equal types are I8, I16 or I32; unequal ones are F32, F16,
 * BF16 or I32, to which floats are truncated with saturation. */
struct gpu_copy_args {
    struct gpu_view from, to;
};

/* A task is a value of `to`: see shift_params. Both are I8, I16 or I32. */
struct gpu_shift_args {
    struct gpu_view from, to;
    int32_t start[4];
    int32_t edge;
};

/* ---- Rows ---- */

/* Row (i1, i2, i3) of `rows` goes with this row of `table`:
 *     without ids      the same
 *     with ids         (ids(i1, i2, i3), i2, i3), where ids are I32 or I64 and may wrap
 *     if it is a pool  (slot % GGML_PAGE_SLOTS, i1, slot / GGML_PAGE_SLOTS), where slot = ids(i2)
 *
 * MOVE_ROWS    A task is a value of `rows`, and types are as for GPU_COPY. F16 in a pool saturates, to stay finite.
 * DECODE_ROWS  A task is 16 values of the F32 `rows`, from a quantized table.
 * ENCODE_ROWS  A task is 32 values of the F32 `rows`, for a table of Q8_0 or Q4_0: see quant/encode.c. */
struct gpu_rows_args {
    struct gpu_view table, rows, ids;
    int32_t is_pool, writes_table;
};

/* A task is a row. `op` is GGML_OP_NORM, RMS_NORM or L2_NORM. The result may be the memory of `x`. */
struct gpu_norm_args {
    struct gpu_view x;
    int32_t op;
    float eps;
    struct gpu_result result;
};

/* A task is a row. The mask is F32 or F16 and may wrap; i2 is the head. The result may be the memory of `x`. */
struct gpu_soft_max_args {
    struct gpu_view x, mask;
    uint64_t sinks;
    float scale, max_bias;
    struct gpu_result result;
};

/* A task is a row, whose sum is the value (0, i1, i2, i3) of the result. */
struct gpu_sum_rows_args {
    struct gpu_view x;
    struct gpu_result result;
};

/* ARGMAX   A task is a row, and `to` {1, rows} gets the column of its last maximum.
 * ARGSORT  A task is a value. Equal values keep their order. */
struct gpu_order_args {
    struct gpu_view x, to;
    int32_t descends;
};

/* ---- Language models ---- */

/* A task is a pair of values: for each row, its n_pairs rotated ones and then the rest in twos, of which the last may
 * be single. Pair p turns by position(i2) * (frequencies[p] / factors[p]). `to` may be the memory of `x`. */
struct gpu_rope_args {
    struct gpu_view x, to;
    uint64_t positions, factors;
    uint32_t n_pairs;
    int32_t in_halves;
    float gain;
    float frequencies[GPU_MAX_ROPE_PAIRS];
};

/* A task is a channel, with all tokens in order. A state is {channels, width - 1}, oldest first. */
struct gpu_state_conv_args {
    struct gpu_view x, taps, states;
    uint64_t slots;
    struct gpu_result result;
};

/* A task is a head, with all tokens in order: see ggml_state_scan. A state is {value size, key size, heads}. */
struct gpu_state_scan_args {
    struct gpu_view q, k, v, log_decays, rates, strengths, probes, imprints, states, to;
    uint64_t slots;
    int32_t interleaved, decays_by_row, reads_first;
};

/* ---- Images: along one dimension too, they are {width, height, channels, n} ---- */

/* IM2COL     A task is a value of the result {taps * channels, width, height, n}, and there are no weights.
 * COL2IM     The reverse: `image` has those patches, and a value of the result is the sum of the taps that meet it.
 * DEPTHWISE  A task is a value of the result. Weights are F32, F16 or BF16 {taps, channels}.
 * A backend's own convolution gets weights of any type, {taps * channels of the image, channels of the result}. */
struct gpu_window_args {
    struct gpu_view weights, image;
    int32_t size[2], stride[2], padding[2], dilation[2];
    struct gpu_result result;
};

/* A task is a value of the result. A window that starts past the edge takes the edge. */
struct gpu_pool_args {
    struct gpu_view image;
    int32_t size[2], stride[2], padding[2];
    int32_t takes_max, counts_padding;
    struct gpu_result result;
};

/* A task is a value of the result: see cpu/ops/resize.c. */
struct gpu_resize_args {
    struct gpu_view image;
    int32_t mode, aligns_corners, antialiases;
    struct gpu_result result;
};

/* ---- For kernels that each backend arranges in its own way ---- */

/* MUL_MAT, or with ids MUL_MAT_ID. With `gate_weights`, which lie as `weights` do, the value that enters the result's
 * steps is the product times gate(the product with those). */
struct gpu_product_args {
    struct gpu_view weights, inputs, ids;
    uint64_t gate_weights;
    int32_t gate;
    uint64_t prepared, sorted; /* left to the backend, for its scratch memory */
    struct gpu_result result;
};

/* PAGED_ATTN, or without a page table FLASH_ATTN_EXT, whose keys and values are one long page for each batch.
 * Check each query's sequence (GPU_SEQUENCE), its n_slots (GPU_SLOT_COUNT), and each page (GPU_PAGE). */
struct gpu_attention_args {
    struct gpu_view q, to;        /* {size, heads, tokens, batches} */
    struct gpu_view keys, values; /* {size, slots, heads, pages or batches}; neighbouring batches may share one */
    struct gpu_view mask;         /* {slots, tokens, heads, batches}, F32 or F16; it may wrap */
    struct gpu_view page_table, position_biases;
    uint64_t queries, slot_positions, sinks;
    float scale, softcap, max_bias;
    int32_t window, chunk;
    uint32_t n_splits; /* these two are left to the backend, for splitting the context */
    uint64_t partials;
};
