#include "cuda/blas.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#define FUNCTIONS(X)                                                                                                   \
    X(cublasCreate_v2) X(cublasDestroy_v2) X(cublasSetStream_v2) X(cublasGemmEx) X(cublasGetStatusString)

#define FIELD(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): it is a declaration */
static struct { FUNCTIONS(FIELD) } library;

static char load_error[GGML_MAX_ERROR_MESSAGE];

static void load(void) {
    void *handle = dlopen(CUBLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&(library.name = dlsym(handle, #name))
    if (!(handle FUNCTIONS(FIND))) snprintf(load_error, sizeof load_error, "%s", dlerror());
}

static bool check(const struct cuda_backend *backend, const char *call, cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ||
           ggml_set_error(status == CUBLAS_STATUS_ALLOC_FAILED ? GGML_ERROR_NO_MEMORY : GGML_ERROR_IO,
                          "%s: %s failed: %s", backend->device->name, call, library.cublasGetStatusString(status));
}

static bool create(struct cuda_backend *backend) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (*load_error) return ggml_set_error(GGML_ERROR_IO, "%s", load_error);
    cublasHandle_t handle;
    if (!check(backend, "cublasCreate", library.cublasCreate_v2(&handle))) return false;
    backend->blas = handle;
    return check(backend, "cublasSetStream", library.cublasSetStream_v2(handle, backend->stream));
}

bool cuda_blas_open(struct cuda_backend *backend) {
    if (!backend->has_tried_blas && !create(backend)) {
        ggml_log_line(GGML_LOG_LEVEL_WARN, "prompts will be slower, without cuBLAS: %s", ggml_last_error()->message);
        cuda_blas_close(backend);
    }
    backend->has_tried_blas = true;
    return backend->blas;
}

void cuda_blas_close(struct cuda_backend *backend) {
    if (backend->blas) library.cublasDestroy_v2(backend->blas);
    backend->blas = NULL;
}

static void *pointer(uint64_t address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): the host never reads it */
}

/* A single row has no stride, but cuBLAS wants one. */
static int stride_of(struct gpu_view view) {
    return (int)(view.ne[1] == 1 ? view.ne[0] : view.nb[1] / ggml_type_size(view.type));
}

/* cuBLAS takes a row for a column, so the weights are transposed. */
bool cuda_blas_multiply(struct cuda_backend *backend, const struct cuda_blas_args *args) {
    const struct gpu_view weights = args->weights, inputs = args->inputs;
    const cudaDataType type = weights.type == GGML_TYPE_F32 ? CUDA_R_32F : CUDA_R_16F;
    const float one = 1, zero = 0;
    return check(backend, "cublasGemmEx",
                 library.cublasGemmEx(backend->blas, CUBLAS_OP_T, CUBLAS_OP_N, (int)weights.ne[1], (int)inputs.ne[1],
                                      (int)weights.ne[0], &one, pointer(weights.data), type, stride_of(weights),
                                      pointer(inputs.data), type, stride_of(inputs), &zero, pointer(args->sums),
                                      CUDA_R_32F, (int)weights.ne[1], CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}
