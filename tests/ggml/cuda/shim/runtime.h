/* What the parts of the shim's runtime share. */
#pragma once

#include <cuda_runtime_api.h>
#include <pthread.h>

#include "shim.h"

/* One lock guards everything, to the end of the scope. */
extern pthread_mutex_t shim_lock;

static inline void release_lock(const int *held) {
    (void)held;
    pthread_mutex_unlock(&shim_lock);
}

#define LOCK_SHIM __attribute__((cleanup(release_lock), unused)) const int held = pthread_mutex_lock(&shim_lock)

struct shim_device {
    int capability;
    size_t memory_size, used_size, shared_size;
};

/* The calling thread's. */
struct shim_device *current_device(void);

enum memory_kind { PAGEABLE, PINNED, ON_DEVICE, OVERRUN };
enum memory_kind kind_of(const void *start, size_t size);

/* Work waits until something needs it done, so that a missing wait shows. `size` bytes of `data` are copied. */
cudaError_t queue_work(cudaStream_t stream, void (*run)(const void *data), const void *data, size_t size);
cudaError_t finish_stream(cudaStream_t stream);
void finish_all_streams(void);
bool is_capturing(cudaStream_t stream);
