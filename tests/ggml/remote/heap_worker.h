/* A CPU worker whose ordinary buffers are blocks of the heap, so that sanitizers see a kernel that leaves one. */
#pragma once

#include "backend/interface.h"
#include "remote/worker/session.h"
#include "support/test.h"

#include <stdlib.h>

enum { HEAP_ALIGNMENT = 4 };

static inline void release_block(ggml_backend_buffer_t buffer) { free(buffer->base); }

static inline ggml_backend_buffer_t alloc_block(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {
        .release = release_block, .set_tensor = host_set_tensor, .get_tensor = host_get_tensor, .clear = host_clear};
    return backend_buffer_new(
        (struct ggml_backend_buffer){.vtable = &vtable, .type = type, .base = calloc(size, 1), .size = size});
}

static inline struct session *heap_session_new(size_t memory_limit) {
    static const struct buffer_type_vtable vtable = {.alloc_buffer = alloc_block};
    static struct ggml_backend_buffer_type blocks = {&vtable, "heap", .alignment = HEAP_ALIGNMENT, .is_host = true};
    static struct worker worker;
    ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    assert_int_equal(worker.memory_used, 0);
    assert_ok(worker_init(&worker, &(struct ggml_rpc_worker_params){&cpu, 1, 1, .memory_limit = memory_limit}));
    worker.buffer_types[0][0] = &blocks;
    return session_new(&worker);
}
