#include "runtime/runner.h"

bool graph_init(struct graph *graph, size_t max_tensors) {
    const size_t size = max_tensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(max_tensors, false);
    *graph = (struct graph){.ctx = ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true})};
    if (graph->ctx) graph->nodes = ggml_new_graph_custom(graph->ctx, max_tensors, false);
    return graph->nodes != NULL;
}

void graph_release(struct graph *graph) {
    ggml_backend_sched_plan_free(graph->plan);
    ggml_free(graph->ctx);
    *graph = (struct graph){0};
}

struct ggml_tensor *graph_emit(const struct graph *graph, struct ggml_tensor *tensor) {
    ggml_build_forward_expand(graph->nodes, tensor);
    return tensor;
}

struct ggml_tensor *tensor_placed_at(struct ggml_tensor *tensor, const void *data) {
    if (tensor) tensor->data = (void *)data;
    return tensor;
}

struct ggml_tensor *graph_indices(const struct graph *graph, const void *data, int64_t row_size, int64_t n_rows) {
    struct ggml_tensor *tensor = ggml_new_tensor_2d(graph->ctx, GGML_TYPE_I32, row_size, n_rows);
    ggml_set_input(tensor);
    return tensor_placed_at(tensor, data);
}

static bool add_backend(struct runner *runner, ggml_backend_t backend) {
    if (backend) runner->backends[runner->n_backends++] = backend;
    return backend != NULL;
}

bool runner_init(struct runner *runner, const struct device_list *devices, bool op_offload) {
    for (int32_t i = 0; i < devices->count; i++) {
        if (!add_backend(runner, ggml_backend_dev_init(devices->items[i], NULL))) return false;
    }
    runner->cpu = ggml_backend_cpu_init();
    if (!add_backend(runner, runner->cpu)) return false;
    runner->sched = ggml_backend_sched_new(runner->backends, NULL, runner->n_backends, GGML_DEFAULT_GRAPH_SIZE,
                                           devices->count > 1, op_offload);
    return runner->sched != NULL;
}

void runner_release(struct runner *runner) {
    ggml_backend_sched_free(runner->sched);
    for (int i = 0; i < runner->n_backends; i++) ggml_backend_free(runner->backends[i]);
}

enum ggml_status runner_start(struct runner *runner, struct graph *graph, enum run_kind kind) {
    const struct thread_choice *threads = kind == RUN_ONE_TOKEN ? &runner->single : &runner->batch;
    ggml_backend_cpu_set_threadpool(runner->cpu, threads->pool);
    ggml_backend_cpu_set_n_threads(runner->cpu, threads->count);
    ggml_backend_cpu_set_abort_callback(runner->cpu, kind == RUN_EDIT ? NULL : runner->abort_callback,
                                        runner->abort_callback_data);

    if (!graph->plan) graph->plan = ggml_backend_sched_plan_new(runner->sched, graph->nodes);
    if (!graph->plan) return GGML_STATUS_FAILED;
    return ggml_backend_sched_plan_start(graph->plan);
}

enum ggml_status runner_finish(struct runner *runner) { return ggml_backend_sched_finish(runner->sched); }

enum ggml_status runner_compute(struct runner *runner, struct graph *graph, enum run_kind kind) {
    const enum ggml_status status = runner_start(runner, graph, kind);
    return status == GGML_STATUS_SUCCESS ? runner_finish(runner) : status;
}

void runner_wait(const struct runner *runner) { ggml_backend_sched_synchronize(runner->sched); }
