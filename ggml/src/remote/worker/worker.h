/* What all of a worker's drivers share: the devices, the cache folder and the limit on memory. */
#pragma once

#include "remote/protocol.h"

#include <stdatomic.h>

struct worker {
    ggml_backend_dev_t devices[MAX_DEVICES];
    ggml_backend_buffer_type_t buffer_types[MAX_DEVICES][MAX_BUFFER_TYPES];
    struct offer offer;
    int n_threads;
    const char *cache_dir;
    size_t memory_limit;
    atomic_size_t memory_used;
};

bool worker_init(struct worker *worker, const struct ggml_rpc_worker_params *params);

/* Both fail for a choice that was not offered. */
ggml_backend_dev_t worker_device(const struct worker *worker, struct device_choice choice);
ggml_backend_buffer_type_t worker_buffer_type(const struct worker *worker, struct device_choice choice);

struct device_memory worker_device_memory(struct worker *worker, ggml_backend_dev_t device);

/* Counts bytes against the limit, and gives them back. */
bool worker_charge(struct worker *worker, size_t size);
void worker_refund(struct worker *worker, size_t size);
