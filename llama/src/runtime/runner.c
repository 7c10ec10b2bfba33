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

bool runner_init(struct runner *runner) {
    runner->backend = ggml_backend_cpu_init();
    if (!runner->backend) return false;
    runner->sched = ggml_backend_sched_new(&runner->backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, false);
    return runner->sched != NULL;
}

void runner_release(struct runner *runner) {
    ggml_backend_sched_free(runner->sched);
    ggml_backend_free(runner->backend);
}

enum ggml_status runner_compute(struct runner *runner, struct graph *graph, enum run_kind kind) {
    const struct thread_choice *threads = kind == RUN_ONE_TOKEN ? &runner->single : &runner->batch;
    ggml_backend_cpu_set_threadpool(runner->backend, threads->pool);
    ggml_backend_cpu_set_n_threads(runner->backend, threads->count);
    ggml_backend_cpu_set_abort_callback(runner->backend, kind == RUN_EDIT ? NULL : runner->abort_callback,
                                        runner->abort_callback_data);

    if (!graph->plan) graph->plan = ggml_backend_sched_plan_new(runner->sched, graph->nodes);
    if (!graph->plan) return GGML_STATUS_FAILED;
    return ggml_backend_sched_plan_compute(graph->plan);
}
