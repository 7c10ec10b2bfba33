/* What the host and the kernels agree on, beyond gpu/arguments.h. */
#pragma once

#include "gpu/arguments.h"

GGML_BEGIN_DECLS

enum {
    CUDA_WARP = 32,
    CUDA_THREADS = 256,      /* in a block, unless its kernel says otherwise */
    CUDA_MOST_THREADS = 512, /* for a vector product, or a long row */
    CUDA_MOST_JOINED = 3,
    CUDA_SLACK = 16, /* bytes after a buffer: blocks that are not aligned are read as the whole words around them */

    CUDA_VECTOR_TOKENS = 4, /* so many may share one reading of the weights */
    CUDA_PIECE_BYTES = 24,  /* of shared memory, for 16 inputs of a vector product with quantized weights */
    CUDA_TILE = 64,         /* rows and tokens */
    CUDA_TENSOR_THREADS = 128,
    CUDA_LINE_GAP = 8, /* halves after a row in shared memory, which put its neighbour in other banks */
    CUDA_EXPERT_TILE_SIZE = 16,

    CUDA_ATTENTION_ROWS = 64,
    CUDA_ATTENTION_BLOCKS = 3, /* that a multiprocessor has the registers for */
    CUDA_SCAN_COLUMNS = 4,     /* of a state, for a warp */
};

/* A kernel's one parameter is this, followed by the arguments of each launch that was joined into it. */
struct cuda_header {
    uint64_t fault, codebooks;
    uint32_t n_tasks[CUDA_MOST_JOINED];
};

/* A slice of the result is some tokens that meet the same matrix. `lanes` threads run along each pair of its rows. */
struct cuda_vector_args {
    struct gpu_product_args product;
    uint32_t lanes, blocks_per_slice;
};

/* Some rows of weights, for a matrix of F16 whose rows end in zeros at a multiple of 16. A task is 16 values. */
struct cuda_decode_args {
    struct gpu_view weights;
    uint64_t to;
};

/* Takes `sums` {n_rows, tokens}, from cuBLAS, to the result's rows from `first_row` on. A task is a sum. */
struct cuda_finish_args {
    uint64_t sums, gate_sums, token_scales;
    uint32_t first_row, n_rows;
    int32_t gate;
    struct gpu_result result;
};

/* A block takes a tile, a split of its context, and one of `n_slices` runs of the values' columns. */
struct cuda_attention_args {
    struct gpu_attention_args attention;
    uint32_t tile_heads, tile_tokens, n_slices;
};

struct cuda_code {
    const void *function;
    uint32_t args_size, most_joined;
};

/* Each returns one variant of a kernel. Its source says what the variants are. */
typedef struct cuda_code cuda_code_finder(uint32_t variant);

cuda_code_finder cuda_map, cuda_copy, cuda_shift, cuda_move_rows, cuda_decode_rows, cuda_encode_rows, cuda_norm,
    cuda_soft_max, cuda_sum_rows, cuda_argmax, cuda_argsort, cuda_rope, cuda_state_conv, cuda_state_scan, cuda_im2col,
    cuda_col2im, cuda_depthwise, cuda_pool, cuda_resize, cuda_one_token_product, cuda_few_tokens_product,
    cuda_to_halves, cuda_decode_weights, cuda_finish_product, cuda_sort_by_expert, cuda_tensor_product,
    cuda_float_product, cuda_convolution, cuda_tensor_attention, cuda_float_attention, cuda_merge_splits;

GGML_END_DECLS
