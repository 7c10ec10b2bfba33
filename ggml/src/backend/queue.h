/* A backend as a queue, whichever of the optional functions it has. Unlike their public forms, these report failures.
 */
#pragma once

#include "backend/interface.h"

enum ggml_status queue_plan(ggml_backend_t backend, ggml_backend_graph_plan_t plan);
bool queue_write(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);
bool queue_read(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);

static inline bool queue_finish(ggml_backend_t backend) {
    return !backend->vtable->synchronize || backend->vtable->synchronize(backend);
}

static inline uint64_t queue_mark(ggml_backend_t backend) {
    return backend->vtable->mark ? backend->vtable->mark(backend) : 1;
}

static inline bool queue_wait(ggml_backend_t backend, uint64_t mark) {
    return backend->vtable->wait ? backend->vtable->wait(backend, mark) : queue_finish(backend);
}
