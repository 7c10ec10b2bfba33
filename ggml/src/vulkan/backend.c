#include "vulkan/backend.h"

#include <stdlib.h>

#include "vulkan/buffers.h"
#include "vulkan/plan.h"

static struct vulkan_backend *own(ggml_backend_t backend) { return backend->context; }

static void free_backend(ggml_backend_t backend) {
    struct vulkan_backend *vulkan = own(backend);
    vulkan_stream_destroy(&vulkan->stream);
    vulkan_pipelines_save(vulkan->device);
    vulkan_memory_free(vulkan->fault);
    for (struct vulkan_memory *scratch = vulkan->scratch, *next; scratch; scratch = next) {
        next = scratch->next;
        vulkan_memory_free(scratch);
    }
    free(vulkan);
}

static void *create_plan(ggml_backend_t backend, const struct ggml_cgraph *graph) {
    return vulkan_plan_new(own(backend), graph);
}

static enum ggml_status compute_plan(ggml_backend_t backend, void *plan) {
    return vulkan_plan_submit(own(backend), plan) ? GGML_STATUS_SUCCESS : failure_status();
}

static void free_plan(ggml_backend_t backend, void *plan) { vulkan_plan_free(own(backend), plan); }

static bool check_work(ggml_backend_t backend) {
    struct vulkan_backend *vulkan = own(backend);
    const enum ggml_error_kind kind = vulkan->held_error.kind;
    vulkan->held_error.kind = GGML_ERROR_NONE;
    if (kind != GGML_ERROR_NONE) return ggml_set_error(kind, "%s", vulkan->held_error.message);
    return gpu_check_fault((struct gpu_fault *)vulkan->fault->mapped, backend->device->name);
}

static bool synchronize(ggml_backend_t backend) {
    return vulkan_stream_finish(&own(backend)->stream) && check_work(backend);
}

static bool set_tensor_async(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                             size_t size) {
    struct vulkan_stream *stream = &own(backend)->stream;
    struct vulkan_spot pinned, to = vulkan_tensor_spot(tensor, offset);
    if (vulkan_find_pinned(stream->device, data, size, &pinned)) return vulkan_stream_copy(stream, pinned, to, size);
    return vulkan_stream_upload(stream, data, to, size);
}

static bool get_tensor_async(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                             size_t size) {
    struct vulkan_stream *stream = &own(backend)->stream;
    struct vulkan_spot pinned, from = vulkan_tensor_spot(tensor, offset);
    if (vulkan_find_pinned(stream->device, data, size, &pinned)) return vulkan_stream_copy(stream, from, pinned, size);
    return vulkan_stream_download(stream, from, data, size);
}

/* A mark is one more than the count of submissions, which starts at 0. */
static uint64_t mark(ggml_backend_t backend) {
    struct vulkan_backend *vulkan = own(backend);
    if (!vulkan_stream_submit(&vulkan->stream, VK_NULL_HANDLE)) vulkan->held_error = *ggml_last_error();
    return vulkan->stream.n_submitted + 1;
}

static bool wait_for_mark(ggml_backend_t backend, uint64_t awaited) {
    return vulkan_stream_wait(&own(backend)->stream, awaited - 1) && check_work(backend);
}

static const struct backend_vtable vtable = {.free = free_backend,
                                             .graph_plan_create = create_plan,
                                             .graph_plan_compute = compute_plan,
                                             .graph_plan_free = free_plan,
                                             .synchronize = synchronize,
                                             .set_tensor_async = set_tensor_async,
                                             .get_tensor_async = get_tensor_async,
                                             .mark = mark,
                                             .wait = wait_for_mark};

ggml_backend_t vulkan_backend_new(struct vulkan_device *device) {
    static ggml_guid guid = "cria vulkan gpus";
    struct vulkan_backend *vulkan = ggml_heap_alloc(1, sizeof *vulkan);
    if (!vulkan) return NULL;
    vulkan->backend = (struct ggml_backend){&vtable, &guid, &device->device, vulkan};
    vulkan->device = device;
    vulkan->fault = vulkan_memory_new(device, sizeof(struct gpu_fault), VULKAN_ON_HOST);
    if (!vulkan->fault || !vulkan_stream_init(&vulkan->stream, device)) {
        free_backend(&vulkan->backend);
        return NULL;
    }
    *(struct gpu_fault *)vulkan->fault->mapped = (struct gpu_fault){.index = GPU_NO_FAULT};
    return &vulkan->backend;
}
