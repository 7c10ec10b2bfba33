// Prints a CUDA device's two ceilings for inference, each the best of a few tries: the rate at which a copy reads and
// writes memory, in GB/s, and cuBLAS's rate on square F16 matrices with F32 sums, in G multiply-adds a second.
//   nvcc limits.c -lcublas -o limits && ./limits [matrix size]
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { USUAL_SIZE = 8192, N_TRIES = 5, N_CALLS = 8, HALF_OF_A_HALF = 0x3800, SIGN_AND_FRACTION = 0x83ff };

struct device {
    cudaStream_t stream;
    cublasHandle_t blas;
    int size;
    size_t n_values;
    void *factors, *sums; /* two matrices of halves, and one of floats: the same bytes */
};

static void check(int status, const char *call) {
    if (status == 0) return;
    fprintf(stderr, "error: %s gave status %d\n", call, status);
    exit(EXIT_FAILURE);
}

#define CHECK(function, ...) check(function(__VA_ARGS__), #function)

/* A chip draws less power on zeros, and so would run them at a higher clock than real weights. */
static void fill_factors(const struct device *device) {
    uint16_t *halves = malloc(2 * device->n_values * sizeof *halves);
    check(!halves, "malloc");
    for (size_t i = 0; i < 2 * device->n_values; i++) halves[i] = HALF_OF_A_HALF | (random() & SIGN_AND_FRACTION);
    CHECK(cudaMemcpyAsync, device->factors, halves, 2 * device->n_values * sizeof *halves, cudaMemcpyHostToDevice,
          device->stream);
    CHECK(cudaStreamSynchronize, device->stream);
    free(halves);
}

/* Each of these two queues work, and returns how much. */
static double copy(const struct device *device) {
    const size_t n_bytes = device->n_values * sizeof(float);
    CHECK(cudaMemcpyAsync, device->sums, device->factors, n_bytes, cudaMemcpyDeviceToDevice, device->stream);
    return 2 * (double)n_bytes;
}

static double multiply(const struct device *device) {
    const float one = 1, zero = 0;
    const int n = device->size;
    CHECK(cublasGemmEx, device->blas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, device->factors, CUDA_R_16F, n,
          (uint16_t *)device->factors + device->n_values, CUDA_R_16F, n, &zero, device->sums, CUDA_R_32F, n,
          CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    return (double)device->n_values * n;
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double best_rate(const struct device *device, double (*queue)(const struct device *)) {
    double best = 0;
    for (int try = 0; try < N_TRIES; try++) {
        const double start = nanoseconds();
        double amount = 0;
        for (int call = 0; call < N_CALLS; call++) amount += queue(device);
        CHECK(cudaStreamSynchronize, device->stream);
        const double rate = amount / (nanoseconds() - start);
        if (rate > best) best = rate;
    }
    return best;
}

int main(int argc, char **argv) {
    struct device device = {.size = argc > 1 ? (int)strtol(argv[1], NULL, 10) : USUAL_SIZE};
    device.n_values = (size_t)device.size * device.size;
    CHECK(cudaStreamCreateWithFlags, &device.stream, cudaStreamNonBlocking);
    CHECK(cublasCreate, &device.blas);
    CHECK(cublasSetStream, device.blas, device.stream);
    CHECK(cudaMalloc, &device.factors, device.n_values * sizeof(float));
    CHECK(cudaMalloc, &device.sums, device.n_values * sizeof(float));
    fill_factors(&device);
    const double bandwidth = best_rate(&device, copy);
    printf("%g %g\n", bandwidth, best_rate(&device, multiply));
    return EXIT_SUCCESS;
}
