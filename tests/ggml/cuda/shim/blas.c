/* A plain loop in place of cuBLAS. Its matrices are stored column by column. */
#include <cublas_v2.h>
#include <stdlib.h>

#include "quant/half.h"
#include "runtime.h"

enum { LANES = 8 };

bool shim_refuses_blas;

struct cublasContext {
    cudaStream_t stream;
};

/* `count` vectors of k values, each of which is a stored column or a stored row. */
struct factor {
    const void *data;
    cudaDataType type;
    size_t count, stride;
    bool has_columns;
};

struct product {
    struct factor a, b;
    size_t k, result_stride;
    float alpha, *result;
};

static size_t padded(size_t k) { return (k + LANES - 1) / LANES * LANES; }

static float *widened(struct factor factor, size_t k) {
    float *values = calloc(factor.count * padded(k), sizeof(float));
    for (size_t vector = 0; vector < factor.count; vector++) {
        for (size_t i = 0; i < k; i++) {
            const size_t place = factor.has_columns ? vector * factor.stride + i : i * factor.stride + vector;
            values[vector * padded(k) + i] = factor.type == CUDA_R_32F
                                                 ? ((const float *)factor.data)[place]
                                                 : f16_to_float(((const uint16_t *)factor.data)[place]);
        }
    }
    return values;
}

static float dot(const float *a, const float *b, size_t length) {
    float sums[LANES] = {0}, total = 0;
    for (size_t i = 0; i < length; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) sums[lane] += a[i + lane] * b[i + lane];
    }
    for (size_t lane = 0; lane < LANES; lane++) total += sums[lane];
    return total;
}

static void run_product(const void *data) {
    const struct product *own = data;
    const size_t length = padded(own->k);
    float *a = widened(own->a, own->k), *b = widened(own->b, own->k);
    for (size_t row = 0; row < own->a.count; row++) {
        for (size_t column = 0; column < own->b.count; column++)
            own->result[column * own->result_stride + row] =
                own->alpha * dot(a + row * length, b + column * length, length);
    }
    free(b);
    free(a);
}

static bool is_valid(struct factor factor, size_t k) {
    const size_t height = factor.has_columns ? k : factor.count, width = factor.has_columns ? factor.count : k;
    const size_t size = factor.type == CUDA_R_32F ? 4 : 2;
    return factor.stride >= height && (uintptr_t)factor.data % size == 0 &&
           kind_of(factor.data, ((width - 1) * factor.stride + height) * size) == ON_DEVICE;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                            int k, const void *alpha, const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C, cudaDataType Ctype, int ldc,
                            cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    (void)algo;
    LOCK_SHIM;
    if (Atype != Btype || (Atype != CUDA_R_32F && Atype != CUDA_R_16F) || Ctype != CUDA_R_32F ||
        computeType != CUBLAS_COMPUTE_32F || *(const float *)beta != 0 || !handle->stream)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    const struct product product = {{A, Atype, m, lda, transa != CUBLAS_OP_N},
                                    {B, Btype, n, ldb, transb == CUBLAS_OP_N},
                                    k,
                                    ldc,
                                    *(const float *)alpha,
                                    C};
    if (m <= 0 || n <= 0 || k <= 0 || !is_valid(product.a, k) || !is_valid(product.b, k) ||
        !is_valid((struct factor){C, Ctype, n, ldc, true}, m))
        return CUBLAS_STATUS_INVALID_VALUE;
    shim_counts.blas_products++;
    return queue_work(handle->stream, run_product, &product, sizeof product) == cudaSuccess
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    if (shim_refuses_blas) return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = calloc(1, sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_ALLOC_FAILED ? "no memory" : "a bad call";
}
