#include "backend/graph_alloc.h"
#include "backend/interface.h"
#include "core/tensor.h"

#include <stdlib.h>
#include <sys/queue.h>

struct ggml_backend_sched_plan {
    ggml_backend_sched_t sched;
    struct ggml_cgraph *graph;
    struct memory_plan memory;
    ggml_backend_graph_plan_t steps; /* NULL from a move of the buffer until the next compute */
    LIST_ENTRY(ggml_backend_sched_plan) link;
};

enum { MAX_BACKENDS = 16 };

struct ggml_backend_sched {
    ggml_backend_t backends[MAX_BACKENDS];
    int n_backends;
    ggml_backend_t backend; /* the first, which computes */
    ggml_gallocr_t galloc;
    const struct ggml_cgraph *allocated; /* only compared: the caller may have freed it */
    LIST_HEAD(, ggml_backend_sched_plan) plans;
    ggml_backend_sched_eval_callback callback;
    void *callback_data;
};

static bool check_backends(const ggml_backend_t *backends, int n_backends) {
    if (n_backends < 1 || n_backends > MAX_BACKENDS)
        return ggml_set_error(GGML_ERROR_LIMIT, "a scheduler takes 1 to %d backends, not %d", MAX_BACKENDS, n_backends);
    for (int i = 0; i < n_backends; i++) {
        if (!REQUIRE_ARGUMENT(backends && backends[i], "backend")) return false;
        if (backends[i]->device != backends[0]->device)
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "a scheduler's backends must be of one device");
    }
    return true;
}

ggml_backend_sched_t ggml_backend_sched_new(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts, int n_backends,
                                            size_t graph_size, bool parallel, bool op_offload) {
    GGML_UNUSED(graph_size);
    GGML_UNUSED(parallel);
    GGML_UNUSED(op_offload);
    ggml_backend_sched_t sched = check_backends(backends, n_backends) ? ggml_heap_alloc(1, sizeof *sched) : NULL;
    if (!sched) return NULL;
    sched->backend = backends[0];
    for (; sched->n_backends < n_backends; sched->n_backends++)
        sched->backends[sched->n_backends] = backends[sched->n_backends];
    sched->galloc = ggml_gallocr_new(bufts ? bufts[0] : ggml_backend_get_default_buffer_type(backends[0]));
    if (sched->galloc) return sched;
    free(sched);
    return NULL;
}

void ggml_backend_sched_free(ggml_backend_sched_t sched) {
    if (!sched) return;
    for (ggml_backend_sched_plan_t plan = LIST_FIRST(&sched->plans), next; plan; plan = next) {
        next = LIST_NEXT(plan, link);
        ggml_backend_sched_plan_free(plan);
    }
    ggml_gallocr_free(sched->galloc);
    free(sched);
}

int ggml_backend_sched_get_n_backends(ggml_backend_sched_t sched) { return sched ? sched->n_backends : 0; }

int ggml_backend_sched_get_n_copies(ggml_backend_sched_t sched) { return sched != NULL; }

int ggml_backend_sched_get_n_splits(ggml_backend_sched_t sched) { return sched && sched->allocated; }

static bool has_backend(ggml_backend_sched_t sched, ggml_backend_t backend) {
    for (int i = 0; sched && i < sched->n_backends; i++) {
        if (sched->backends[i] == backend) return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "the backend is not one of the scheduler's");
}

void ggml_backend_sched_set_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node,
                                           ggml_backend_t backend) {
    if (!has_backend(sched, backend)) tensor_mark_failed_write(node);
}

ggml_backend_t ggml_backend_sched_get_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node) {
    return sched && node ? sched->backend : NULL;
}

ggml_backend_t ggml_backend_sched_get_backend(ggml_backend_sched_t sched, int i) {
    return sched && i >= 0 && i < sched->n_backends ? sched->backends[i] : NULL;
}

ggml_backend_buffer_type_t ggml_backend_sched_get_buffer_type(ggml_backend_sched_t sched, ggml_backend_t backend) {
    return has_backend(sched, backend) ? sched->galloc->type : NULL;
}

size_t ggml_backend_sched_get_buffer_size(ggml_backend_sched_t sched, ggml_backend_t backend) {
    return sched && backend == sched->backend ? ggml_gallocr_get_buffer_size(sched->galloc, 0) : 0;
}

void ggml_backend_sched_set_eval_callback(ggml_backend_sched_t sched, ggml_backend_sched_eval_callback callback,
                                          void *user_data) {
    if (!sched) return;
    sched->callback = callback;
    sched->callback_data = user_data;
}

void ggml_backend_sched_synchronize(ggml_backend_sched_t sched) {
    if (sched) ggml_backend_synchronize(sched->backend);
}

void ggml_backend_sched_reset(ggml_backend_sched_t sched) {
    if (sched) sched->allocated = NULL;
}

/* Callers write a plan's inputs before they compute it, so its tensors cannot wait until then to move. */
static bool move_plans(ggml_backend_sched_t sched) {
    bool moved = true;
    ggml_backend_sched_plan_t plan;
    LIST_FOREACH(plan, &sched->plans, link) {
        ggml_backend_graph_plan_free(sched->backend, plan->steps);
        plan->steps = NULL;
        moved = memory_plan_apply(&plan->memory, plan->graph, sched->galloc->buffer) && moved;
    }
    return moved;
}

static bool make_room(ggml_backend_sched_t sched, const struct ggml_cgraph *graph, struct memory_plan *memory) {
    if (!REQUIRE_ARGUMENT(sched, "scheduler")) return false;
    ggml_backend_synchronize(sched->backend);
    const size_t old_size = ggml_gallocr_get_buffer_size(sched->galloc, 0);
    if (!gallocr_plan(sched->galloc, graph, memory)) return false;
    if (memory->size <= old_size) return true;
    sched->allocated = NULL;
    return move_plans(sched);
}

bool ggml_backend_sched_reserve(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph) {
    struct memory_plan memory = {0};
    const bool reserved = make_room(sched, measure_graph, &memory);
    memory_plan_free(&memory);
    return reserved;
}

void ggml_backend_sched_reserve_size(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph, size_t *sizes) {
    if (!sched || !sizes) return;
    struct memory_plan memory;
    sizes[0] = memory_plan_make(&memory, measure_graph, sched->galloc->type, sched->galloc->buffer) ? memory.size : 0;
    for (int i = 1; i < sched->n_backends; i++) sizes[i] = 0;
    memory_plan_free(&memory);
}

static bool allocate(ggml_backend_sched_t sched, const struct ggml_cgraph *graph, struct memory_plan *memory) {
    return make_room(sched, graph, memory) && memory_plan_apply(memory, graph, sched->galloc->buffer);
}

bool ggml_backend_sched_alloc_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    struct memory_plan memory = {0};
    const bool allocated = allocate(sched, graph, &memory);
    memory_plan_free(&memory);
    if (sched) sched->allocated = allocated ? graph : NULL;
    return allocated;
}

/* Computes up to each node that the callback wants, and shows it before a later node can overwrite it. */
static enum ggml_status compute_observed(ggml_backend_sched_t sched, const struct ggml_cgraph *graph) {
    for (int first = 0, i = 0; i < graph->n_nodes; i++) {
        const bool wanted = sched->callback(graph->nodes[i], true, sched->callback_data);
        if (!wanted && i + 1 < graph->n_nodes) continue;
        struct ggml_cgraph slice = cgraph_slice(graph, first, i + 1);
        const enum ggml_status status = ggml_backend_graph_compute(sched->backend, &slice);
        if (status != GGML_STATUS_SUCCESS) return status;
        if (wanted && !sched->callback(graph->nodes[i], false, sched->callback_data)) {
            ggml_set_error(GGML_ERROR_CANCELLED, "the evaluation callback ended the compute");
            return GGML_STATUS_ABORTED;
        }
        first = i + 1;
    }
    return GGML_STATUS_SUCCESS;
}

/* A graph that was rebuilt at the same address, or extended, has tensors without memory. */
static bool is_allocated(ggml_backend_sched_t sched, const struct ggml_cgraph *graph) {
    for (int id = 0; id < graph->n_entries; id++) {
        if (!graph->entries[id].tensor->data) return false;
    }
    return graph == sched->allocated;
}

enum ggml_status ggml_backend_sched_graph_compute(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    if (!REQUIRE_ARGUMENT(sched, "scheduler") || !cgraph_check_built(graph)) return failure_status();
    if (!is_allocated(sched, graph) && !ggml_backend_sched_alloc_graph(sched, graph)) return failure_status();
    return sched->callback ? compute_observed(sched, graph) : ggml_backend_graph_compute(sched->backend, graph);
}

enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    return ggml_backend_sched_graph_compute(sched, graph);
}

static bool plan_steps(ggml_backend_sched_plan_t plan) {
    if (!plan->steps) plan->steps = ggml_backend_graph_plan_create(plan->sched->backend, plan->graph);
    return plan->steps;
}

ggml_backend_sched_plan_t ggml_backend_sched_plan_new(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    ggml_backend_sched_plan_t plan = ggml_heap_alloc(1, sizeof *plan);
    if (!plan) return NULL;
    plan->sched = sched;
    plan->graph = graph;
    if (allocate(sched, graph, &plan->memory) && plan_steps(plan)) {
        LIST_INSERT_HEAD(&sched->plans, plan, link);
        return plan;
    }
    memory_plan_free(&plan->memory);
    free(plan);
    return NULL;
}

enum ggml_status ggml_backend_sched_plan_compute(ggml_backend_sched_plan_t plan) {
    if (!REQUIRE_ARGUMENT(plan, "plan")) return GGML_STATUS_FAILED;
    if (plan->sched->callback) return compute_observed(plan->sched, plan->graph);
    if (!plan_steps(plan)) return failure_status();
    const enum ggml_status status = ggml_backend_graph_plan_compute(plan->sched->backend, plan->steps);
    ggml_backend_synchronize(plan->sched->backend);
    return status;
}

void ggml_backend_sched_plan_free(ggml_backend_sched_plan_t plan) {
    if (!plan) return;
    LIST_REMOVE(plan, link);
    ggml_backend_graph_plan_free(plan->sched->backend, plan->steps);
    memory_plan_free(&plan->memory);
    free(plan);
}
