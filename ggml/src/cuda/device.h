/* A device, which lives as long as the process. Listing it opens nothing. */
#pragma once

#include <cuda_runtime_api.h>
#include <pthread.h>

#include "backend/interface.h"
#include "ggml/cuda.h"

struct cuda_device {
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type buffer_type, host_buffer_type;
    char name[16], host_name[24], description[320], pci_address[16];
    int number; /* the runtime's */
    uint32_t n_multiprocessors;
    size_t memory_size, shared_size; /* the second is the dynamic shared memory that a block may have */

    /* The lock guards opening, which sets these. */
    pthread_mutex_t lock;
    void *codebooks;
    bool overlaps_kernels;
};

void cuda_device_init(struct cuda_device *device, ggml_backend_reg_t reg, size_t index, int number,
                      const struct cudaDeviceProp *properties);

/* Makes it the calling thread's device, as every call of the runtime needs, and opens it the first time. */
bool cuda_device_use(struct cuda_device *device);

/* Returns false with the error set, unless the status is success. */
bool cuda_check(const char *device_name, const char *call, cudaError_t status);
#define CUDA_CALL(device, function, ...) cuda_check((device)->name, #function, function(__VA_ARGS__))

ggml_backend_reg_t cuda_reg(void);
