#include "cuda/launches.h"

#include <assert.h>
#include <string.h>

enum { FOR_EACH_THREAD, FOR_EACH_BLOCK };
enum { MANY_ROWS = 128 };

struct choice {
    uint32_t variant, n_tasks, n_threads;
};

/* Changes the table's choice, for the launch's arguments. */
typedef void adapter(const union gpu_args *args, struct choice *choice);

static bool is_in_fours(struct gpu_view view) {
    return view.type == GGML_TYPE_F32 && !view.wraps && view.nb[0] == sizeof(float) && view.ne[0] % 4 == 0 &&
           (view.data | view.nb[1] | view.nb[2] | view.nb[3]) % 16 == 0;
}

static bool is_read_in_fours(struct gpu_view view) {
    return !view.data || is_in_fours(view) || (view.type == GGML_TYPE_F32 && !view.wraps && view.nb[0] == 0);
}

/* How many values a thread can take at a time. */
static uint32_t width_for(const struct gpu_result *result, bool is_source_in_fours) {
    for (uint32_t n = 0; n < result->n_steps; n++) {
        if (!is_read_in_fours(result->steps[n].operand)) return 1;
    }
    return is_source_in_fours && is_in_fours(result->to) ? 4 : 1;
}

/* Where rows are many, smaller blocks wait less at their barriers. */
static void share_out_row(struct choice *choice, uint32_t n_parts) {
    const uint32_t most = choice->n_tasks < MANY_ROWS ? CUDA_MOST_THREADS : CUDA_THREADS;
    choice->n_threads = GGML_MIN(GGML_PAD(GGML_MAX(n_parts, 1), CUDA_WARP), most);
}

static void for_map(const union gpu_args *args, struct choice *choice) {
    choice->variant = width_for(&args->map.result, is_read_in_fours(args->map.x));
    choice->n_tasks /= choice->variant;
}

static void for_finish(const union gpu_args *args, struct choice *choice) {
    struct cuda_finish_args finish;
    memcpy(&finish, args, sizeof finish);
    choice->variant = width_for(&finish.result, (finish.first_row | finish.n_rows) % 4 == 0);
    choice->n_tasks /= choice->variant;
}

static void for_norm(const union gpu_args *args, struct choice *choice) {
    choice->variant = width_for(&args->norm.result, is_in_fours(args->norm.x));
    share_out_row(choice, args->norm.x.ne[0] / choice->variant);
}

/* The arguments of each kernel that reduces rows start with `x`. */
static void for_rows(const union gpu_args *args, struct choice *choice) { share_out_row(choice, args->norm.x.ne[0]); }

static void for_halves(const union gpu_args *args, struct choice *choice) {
    share_out_row(choice, GGML_CEIL_DIV(args->product.inputs.ne[0], 16));
}

static void for_conv(const union gpu_args *args, struct choice *choice) {
    choice->n_tasks = GGML_CEIL_DIV(args->state_conv.x.ne[0], CUDA_WARP);
}

static void for_scan(const union gpu_args *args, struct choice *choice) {
    choice->variant = args->state_scan.k.ne[0];
    choice->n_tasks *= GGML_CEIL_DIV(args->state_scan.v.ne[0], CUDA_SCAN_COLUMNS) * CUDA_WARP;
}

/* clang-format off */
static const struct kernel {
    cuda_code_finder *find;
    int task;
    uint32_t n_threads;
    adapter *adapt;
} kernels[CUDA_BLAS_PRODUCT] = {
    [GPU_MAP]                 = {cuda_map,                FOR_EACH_THREAD, CUDA_THREADS,        for_map},
    [GPU_COPY]                = {cuda_copy,               FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_SHIFT]               = {cuda_shift,              FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_MOVE_ROWS]           = {cuda_move_rows,          FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_DECODE_ROWS]         = {cuda_decode_rows,        FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_ENCODE_ROWS]         = {cuda_encode_rows,        FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_NORM]                = {cuda_norm,               FOR_EACH_BLOCK,  0,                   for_norm},
    [GPU_SOFT_MAX]            = {cuda_soft_max,           FOR_EACH_BLOCK,  0,                   for_rows},
    [GPU_SUM_ROWS]            = {cuda_sum_rows,           FOR_EACH_BLOCK,  0,                   for_rows},
    [GPU_ARGMAX]              = {cuda_argmax,             FOR_EACH_BLOCK,  0,                   for_rows},
    [GPU_ARGSORT]             = {cuda_argsort,            FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_ROPE]                = {cuda_rope,               FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_STATE_CONV]          = {cuda_state_conv,         FOR_EACH_BLOCK,  CUDA_THREADS,        for_conv},
    [GPU_STATE_SCAN]          = {cuda_state_scan,         FOR_EACH_THREAD, CUDA_THREADS,        for_scan},
    [GPU_IM2COL]              = {cuda_im2col,             FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_COL2IM]              = {cuda_col2im,             FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_DEPTHWISE]           = {cuda_depthwise,          FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_POOL]                = {cuda_pool,               FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [GPU_RESIZE]              = {cuda_resize,             FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [CUDA_ONE_TOKEN_PRODUCT]  = {cuda_one_token_product,  FOR_EACH_BLOCK,  CUDA_MOST_THREADS,   NULL},
    [CUDA_FEW_TOKENS_PRODUCT] = {cuda_few_tokens_product, FOR_EACH_BLOCK,  CUDA_MOST_THREADS,   NULL},
    [CUDA_TO_HALVES]          = {cuda_to_halves,          FOR_EACH_BLOCK,  0,                   for_halves},
    [CUDA_DECODE_WEIGHTS]     = {cuda_decode_weights,     FOR_EACH_THREAD, CUDA_THREADS,        NULL},
    [CUDA_FINISH_PRODUCT]     = {cuda_finish_product,     FOR_EACH_THREAD, CUDA_THREADS,        for_finish},
    [CUDA_SORT_BY_EXPERT]     = {cuda_sort_by_expert,     FOR_EACH_BLOCK,  CUDA_MOST_THREADS,   NULL},
    [CUDA_TENSOR_PRODUCT]     = {cuda_tensor_product,     FOR_EACH_BLOCK,  CUDA_TENSOR_THREADS, NULL},
    [CUDA_FLOAT_PRODUCT]      = {cuda_float_product,      FOR_EACH_BLOCK,  CUDA_THREADS,        NULL},
    [CUDA_CONVOLUTION]        = {cuda_convolution,        FOR_EACH_BLOCK,  CUDA_THREADS,        NULL},
    [CUDA_TENSOR_ATTENTION]   = {cuda_tensor_attention,   FOR_EACH_BLOCK,  CUDA_TENSOR_THREADS, NULL},
    [CUDA_FLOAT_ATTENTION]    = {cuda_float_attention,    FOR_EACH_BLOCK,  CUDA_THREADS,        NULL},
    [CUDA_MERGE_SPLITS]       = {cuda_merge_splits,       FOR_EACH_THREAD, CUDA_THREADS,        NULL},
};
/* clang-format on */

struct cuda_grid cuda_grid_for(const struct gpu_launch *launch) {
    const struct kernel *kernel = &kernels[launch->kernel];
    struct choice choice = {launch->options[CUDA_VARIANT], launch->n_tasks, kernel->n_threads};
    if (kernel->adapt) kernel->adapt(&launch->args, &choice);
    const uint32_t n_blocks =
        kernel->task == FOR_EACH_BLOCK ? choice.n_tasks : GGML_CEIL_DIV(choice.n_tasks, choice.n_threads);
    return (struct cuda_grid){kernel->find(choice.variant), choice.n_tasks, n_blocks, choice.n_threads,
                              launch->options[CUDA_SHARED_SIZE]};
}

struct gpu_launch *cuda_add_launch(struct gpu_lowering *lowering, enum cuda_kernel kernel, int64_t n_tasks,
                                   const void *args, size_t size) {
    struct gpu_launch *launch = gpu_add_launch(lowering, kernel, n_tasks);
    assert(size <= sizeof launch->args);
    memcpy(&launch->args, args, size);
    return launch;
}
