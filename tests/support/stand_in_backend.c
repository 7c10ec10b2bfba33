#include "support/stand_in_parts.h"

#include <stdlib.h>
#include <string.h>

#include "core/graph.h"

enum { QUEUE_SIZE = 4096 };

/* The graph again, over the real bytes. */
struct plan {
    struct ggml_tensor *tensors;
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    ggml_backend_graph_plan_t steps;
};

struct command {
    struct plan *plan; /* or else a transfer */
    void *to;
    const void *from;
    size_t size;
    int64_t done_at;
};

struct queue {
    struct ggml_backend backend;
    struct stand_in_device *device;
    ggml_backend_t cpu;
    struct command commands[QUEUE_SIZE];
    uint64_t n_queued, n_done;
    int64_t busy_until;
};

static int64_t now;

int64_t stand_in_ticks(void) { return now; }

static bool enqueue(struct queue *queue, struct command command) {
    assert_true(queue->n_queued - queue->n_done < QUEUE_SIZE);
    command.done_at = queue->busy_until = GGML_MAX(queue->busy_until, now) + (command.plan != NULL);
    queue->commands[queue->n_queued++ % QUEUE_SIZE] = command;
    queue->device->n_queued++;
    return true;
}

static bool execute(struct queue *queue, const struct command *command) {
    int32_t *countdown = &queue->device->public.computes_until_failure;
    now = GGML_MAX(now, command->done_at);
    queue->device->n_queued--;
    if (!command->plan) return memcpy(command->to, command->from, command->size);
    if (*countdown > 0 && --*countdown == 0) return ggml_set_error(GGML_ERROR_IO, "%s broke down", queue->device->name);
    return ggml_backend_graph_plan_compute(queue->cpu, command->plan->steps) == GGML_STATUS_SUCCESS;
}

static uint64_t mark(ggml_backend_t backend) { return ((struct queue *)backend)->n_queued + 1; }

static bool wait_for(ggml_backend_t backend, uint64_t until) {
    struct queue *queue = backend->context;
    queue->device->public.n_round_trips += queue->n_done + 1 < until;
    bool ok = true;
    while (queue->n_done + 1 < until) ok &= execute(queue, &queue->commands[queue->n_done++ % QUEUE_SIZE]);
    return ok;
}

static bool synchronize(ggml_backend_t backend) { return wait_for(backend, mark(backend)); }

static bool set_tensor_async(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                             size_t size) {
    struct queue *queue = backend->context;
    queue->device->public.bytes_in += size;
    queue->device->public.n_unpinned += !stand_in_is_pinned(data);
    return enqueue(queue, (struct command){.to = (char *)stand_in_bytes(queue->device, tensor) + offset, data, size});
}

static bool get_tensor_async(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                             size_t size) {
    struct queue *queue = backend->context;
    queue->device->public.bytes_out += size;
    queue->device->public.n_unpinned += !stand_in_is_pinned(data);
    return enqueue(queue, (struct command){.to = data, (char *)stand_in_bytes(queue->device, tensor) + offset, size});
}

static struct ggml_tensor *double_of(const struct plan *plan, const struct ggml_cgraph *graph,
                                     const struct ggml_tensor *tensor) {
    if (tensor) assert_true(cgraph_id(graph, tensor) >= 0);
    return tensor ? &plan->tensors[cgraph_id(graph, tensor)] : NULL;
}

static void *create_plan(ggml_backend_t backend, const struct ggml_cgraph *graph) {
    struct queue *queue = backend->context;
    struct plan *plan = ggml_heap_alloc(1, sizeof *plan);
    assert_ok(plan && (plan->tensors = ggml_heap_alloc(graph->n_entries, sizeof *plan->tensors)));
    const size_t size = ggml_graph_overhead_custom(graph->n_nodes, false);
    assert_ok(plan->ctx = ggml_init((struct ggml_init_params){.mem_size = size}));
    plan->graph = ggml_new_graph_custom(plan->ctx, graph->n_nodes, false);
    plan->graph->marks_all_outputs = true;
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        plan->tensors[id] = *tensor;
        plan->tensors[id].buffer = NULL;
        plan->tensors[id].data = stand_in_bytes(queue->device, tensor);
        plan->tensors[id].view_src = double_of(plan, graph, tensor->view_src);
        if (!cgraph_is_private(graph, tensor)) ggml_set_output(&plan->tensors[id]);
    }
    for (int i = 0; i < graph->n_nodes; i++) {
        assert_true(ggml_backend_supports_op(backend, graph->nodes[i]));
        struct ggml_tensor *node = double_of(plan, graph, graph->nodes[i]);
        for (int k = 0; k < GGML_MAX_SRC; k++) node->src[k] = double_of(plan, graph, node->src[k]);
        ggml_graph_add_node(plan->graph, node);
    }
    assert_ok(plan->steps = ggml_backend_graph_plan_create(queue->cpu, plan->graph));
    return plan;
}

static enum ggml_status compute_plan(ggml_backend_t backend, void *own) {
    struct queue *queue = backend->context;
    struct plan *plan = own;
    for (int i = 0; i < plan->graph->n_nodes; i++) queue->device->public.n_ops[plan->graph->nodes[i]->op]++;
    enqueue(queue, (struct command){.plan = plan});
    return GGML_STATUS_SUCCESS;
}

static void free_plan(ggml_backend_t backend, void *own) {
    struct plan *plan = own;
    ggml_backend_graph_plan_free(((struct queue *)backend)->cpu, plan->steps);
    ggml_free(plan->ctx);
    free(plan->tensors);
    free(plan);
}

static void free_backend(ggml_backend_t backend) {
    struct queue *queue = backend->context;
    assert_int_equal(queue->n_done, queue->n_queued);
    ggml_backend_free(queue->cpu);
    free(queue);
}

ggml_backend_t stand_in_backend_new(ggml_backend_dev_t device, const char *params) {
    GGML_UNUSED(params);
    static ggml_guid guid = "cria stand-in...";
    static const struct backend_vtable vtable = {
        .free = free_backend,
        .graph_plan_create = create_plan,
        .graph_plan_compute = compute_plan,
        .graph_plan_free = free_plan,
        .synchronize = synchronize,
        .set_tensor_async = set_tensor_async,
        .get_tensor_async = get_tensor_async,
        .mark = mark,
        .wait = wait_for,
    };
    struct queue *queue = ggml_heap_alloc(1, sizeof *queue);
    assert_ok(queue && (queue->cpu = ggml_backend_cpu_init()));
    queue->backend = (struct ggml_backend){&vtable, &guid, device, queue};
    queue->device = device->context;
    ggml_backend_cpu_set_n_threads(queue->cpu, 1);
    return &queue->backend;
}
