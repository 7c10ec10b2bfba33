/* The kernels, and how a launch becomes a grid of one of them. */
#pragma once

#include "cuda/kernels.h"
#include "gpu/lowering.h"

enum cuda_kernel {
    CUDA_ONE_TOKEN_PRODUCT = GPU_KERNEL_COUNT,
    CUDA_FEW_TOKENS_PRODUCT,
    CUDA_TO_HALVES,
    CUDA_DECODE_WEIGHTS,
    CUDA_FINISH_PRODUCT,
    CUDA_SORT_BY_EXPERT,
    CUDA_TENSOR_PRODUCT,
    CUDA_FLOAT_PRODUCT,
    CUDA_CONVOLUTION,
    CUDA_TENSOR_ATTENTION,
    CUDA_FLOAT_ATTENTION,
    CUDA_MERGE_SPLITS,
    CUDA_BLAS_PRODUCT, /* a call of cuBLAS, with cuda_blas_args */
};

/* A launch's options. */
enum { CUDA_VARIANT, CUDA_SHARED_SIZE };

struct cuda_grid {
    struct cuda_code code;
    uint32_t n_tasks, n_blocks, n_threads, shared_size;
};

struct cuda_grid cuda_grid_for(const struct gpu_launch *launch);

/* Adds a launch whose arguments are a struct of cuda/kernels.h. */
struct gpu_launch *cuda_add_launch(struct gpu_lowering *lowering, enum cuda_kernel kernel, int64_t n_tasks,
                                   const void *args, size_t size);

/* The hooks of the gpu_target. Its context is a cuda_backend. */
gpu_lower_function cuda_lower_product, cuda_lower_convolution, cuda_lower_attention;
