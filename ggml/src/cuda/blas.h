/* cuBLAS. It is hundreds of megabytes, so it is loaded only for the first product that needs it. */
#pragma once

#include "cuda/backend.h"

/* `sums` {weights' rows, inputs' rows} is dense F32. Both factors are F32, or both F16. */
struct cuda_blas_args {
    struct gpu_view weights, inputs;
    uint64_t sums;
};

/* Whether the backend can call cuBLAS. If not, it warns once. */
bool cuda_blas_open(struct cuda_backend *backend);
void cuda_blas_close(struct cuda_backend *backend);

bool cuda_blas_multiply(struct cuda_backend *backend, const struct cuda_blas_args *args);
