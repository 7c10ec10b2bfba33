#include "backend/queue.h"
#include "core/graph.h"
#include "core/tensor.h"

#include <stdlib.h>

struct backend_plan {
    const struct ggml_cgraph *graph;
    void *steps; /* the backend's own */
};

void ggml_backend_free(ggml_backend_t backend) {
    if (backend) backend->vtable->free(backend);
}

ggml_backend_dev_t ggml_backend_get_device(ggml_backend_t backend) { return backend ? backend->device : NULL; }

const char *ggml_backend_name(ggml_backend_t backend) { return backend ? backend->device->name : NULL; }

ggml_guid_t ggml_backend_guid(ggml_backend_t backend) { return backend ? backend->guid : NULL; }

bool ggml_backend_supports_op(ggml_backend_t backend, const struct ggml_tensor *op) {
    return ggml_backend_dev_supports_op(ggml_backend_get_device(backend), op);
}

bool ggml_backend_supports_buft(ggml_backend_t backend, ggml_backend_buffer_type_t buft) {
    return ggml_backend_dev_supports_buft(ggml_backend_get_device(backend), buft);
}

bool ggml_backend_offload_op(ggml_backend_t backend, const struct ggml_tensor *op) {
    return ggml_backend_dev_offload_op(ggml_backend_get_device(backend), op);
}

ggml_backend_buffer_type_t ggml_backend_get_default_buffer_type(ggml_backend_t backend) {
    return ggml_backend_dev_buffer_type(ggml_backend_get_device(backend));
}

ggml_backend_buffer_t ggml_backend_alloc_buffer(ggml_backend_t backend, size_t size) {
    return ggml_backend_buft_alloc_buffer(ggml_backend_get_default_buffer_type(backend), size);
}

size_t ggml_backend_get_alignment(ggml_backend_t backend) {
    return ggml_backend_buft_get_alignment(ggml_backend_get_default_buffer_type(backend));
}

size_t ggml_backend_get_max_size(ggml_backend_t backend) {
    return ggml_backend_buft_get_max_size(ggml_backend_get_default_buffer_type(backend));
}

void ggml_backend_synchronize(ggml_backend_t backend) {
    if (backend) queue_finish(backend);
}

static bool check_reachable(ggml_backend_t backend, const struct ggml_cgraph *graph) {
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        ggml_backend_buffer_type_t type = tensor->buffer ? tensor->buffer->type : ggml_backend_cpu_buffer_type();
        if (tensor->data && !ggml_backend_supports_buft(backend, type)) {
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the %s backend cannot use %s, which is in %s memory",
                                  ggml_backend_name(backend), TENSOR_TEXT(tensor), type->name);
        }
    }
    return true;
}

ggml_backend_graph_plan_t ggml_backend_graph_plan_create(ggml_backend_t backend, struct ggml_cgraph *cgraph) {
    if (!REQUIRE_ARGUMENT(backend, "backend") || !cgraph_check_ready(cgraph) || !check_reachable(backend, cgraph))
        return NULL;
    struct backend_plan *plan = ggml_heap_alloc(1, sizeof *plan);
    if (!plan) return NULL;
    *plan = (struct backend_plan){cgraph, backend->vtable->graph_plan_create(backend, cgraph)};
    if (plan->steps) return plan;
    free(plan);
    return NULL;
}

enum ggml_status queue_plan(ggml_backend_t backend, ggml_backend_graph_plan_t plan) {
    const struct backend_plan *own = plan;
    return cgraph_check_written(own->graph) ? backend->vtable->graph_plan_compute(backend, own->steps)
                                            : failure_status();
}

enum ggml_status ggml_backend_graph_plan_compute(ggml_backend_t backend, ggml_backend_graph_plan_t plan) {
    if (!REQUIRE_ARGUMENT(backend, "backend") || !REQUIRE_ARGUMENT(plan, "plan")) return GGML_STATUS_FAILED;
    const enum ggml_status status = queue_plan(backend, plan);
    return status != GGML_STATUS_SUCCESS || queue_finish(backend) ? status : failure_status();
}

void ggml_backend_graph_plan_free(ggml_backend_t backend, ggml_backend_graph_plan_t plan) {
    if (!backend || !plan) return;
    ggml_backend_synchronize(backend);
    backend->vtable->graph_plan_free(backend, ((struct backend_plan *)plan)->steps);
    free(plan);
}

enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph *cgraph) {
    ggml_backend_graph_plan_t plan = ggml_backend_graph_plan_create(backend, cgraph);
    if (!plan) return failure_status();
    const enum ggml_status status = ggml_backend_graph_plan_compute(backend, plan);
    ggml_backend_graph_plan_free(backend, plan);
    return status;
}

enum ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, struct ggml_cgraph *cgraph) {
    return ggml_backend_graph_compute(backend, cgraph);
}
