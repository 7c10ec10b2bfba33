#include "backend/sched/pipeline.h"

#include "backend/queue.h"

static enum ggml_status status_of(bool succeeded) { return succeeded ? GGML_STATUS_SUCCESS : failure_status(); }

/* The caller's own node, unless the value has yet to be sent there. */
static struct ggml_tensor *node_to_show(const struct route *route, struct ggml_tensor *node) {
    struct ggml_tensor *original = route->whole ? ((struct twin *)node)->original : node;
    return original->data == node->data ? original : node;
}

/* Computes up to each node that the observer wants, and shows it before a later node can overwrite it. */
static enum ggml_status compute_observed(const struct observer *observer, const struct route *route,
                                         ggml_backend_t backend, const struct ggml_cgraph *graph) {
    for (int first = 0, i = 0; i < graph->n_nodes; i++) {
        struct ggml_tensor *node = node_to_show(route, graph->nodes[i]);
        const bool wanted = observer->callback(node, true, observer->data);
        if (!wanted && i + 1 < graph->n_nodes) continue;
        struct ggml_cgraph slice = cgraph_slice(graph, first, i + 1);
        const enum ggml_status status = ggml_backend_graph_compute(backend, &slice);
        if (status != GGML_STATUS_SUCCESS) return status;
        if (wanted && !observer->callback(node, false, observer->data)) {
            ggml_set_error(GGML_ERROR_CANCELLED, "the evaluation callback ended the compute");
            return GGML_STATUS_ABORTED;
        }
        first = i + 1;
    }
    return GGML_STATUS_SUCCESS;
}

/* Runs are named by their age: 0 is the oldest. */
static int slot_of(const struct pipeline *pipeline, int age) {
    return (pipeline->oldest + age) % pipeline->staging.n_slots;
}

static struct run *run_of(struct pipeline *pipeline, int age) { return &pipeline->runs[slot_of(pipeline, age)]; }

static bool is_queued_whole(const struct run *run) { return run->next_split == (int)run->route->n_splits; }

static bool will_use(const struct run *run, int backend) {
    for (size_t i = run->next_split; i < run->route->n_splits; i++) {
        if (run->route->splits[i].backend == backend && !run->route->splits[i].only_delivers) return true;
    }
    return false;
}

static enum ggml_status queue_split(struct pipeline *pipeline, struct route *route, int index, int slot) {
    struct split *split = &route->splits[index];
    ggml_backend_t backend = pipeline->team->backends[split->backend];
    enum ggml_status status = status_of(staging_receive(&pipeline->staging, pipeline->team, route, index, slot));
    if (status == GGML_STATUS_SUCCESS && split->graph) {
        status = pipeline->observer.callback ? compute_observed(&pipeline->observer, route, backend, split->graph)
                                             : queue_plan(backend, split->steps);
    }
    if (status != GGML_STATUS_SUCCESS) return status;
    if (!staging_send(&pipeline->staging, pipeline->team, route, index, slot)) return failure_status();
    split->marks[slot] = queue_mark(backend);
    return GGML_STATUS_SUCCESS;
}

/* The oldest run that has to move before this one may. It may be this one. */
static int first_in_the_way(struct pipeline *pipeline, int age) {
    for (int earlier = age - 1; earlier >= 0; earlier--) {
        const struct run *run = run_of(pipeline, age);
        if (will_use(run_of(pipeline, earlier), run->route->splits[run->next_split].backend)) age = earlier;
    }
    return age;
}

static enum ggml_status advance(struct pipeline *pipeline, int age) {
    for (;;) {
        const int moved = first_in_the_way(pipeline, age);
        struct run *run = run_of(pipeline, moved);
        const enum ggml_status status = queue_split(pipeline, run->route, run->next_split++, slot_of(pipeline, moved));
        if (status != GGML_STATUS_SUCCESS || moved == age) return status;
    }
}

static enum ggml_status retire_oldest(struct pipeline *pipeline) {
    const struct route *route = run_of(pipeline, 0)->route;
    for (size_t i = route->n_splits; i-- > 0;) {
        const struct split *split = &route->splits[i];
        if (!queue_wait(pipeline->team->backends[split->backend], split->marks[pipeline->oldest]))
            return failure_status();
    }
    pipeline->oldest = slot_of(pipeline, 1);
    pipeline->n_runs--;
    return GGML_STATUS_SUCCESS;
}

/* The youngest goes first, so that each backend has its next work queued before its present work is waited for. */
static enum ggml_status advance_each(struct pipeline *pipeline, int n_runs) {
    enum ggml_status status = GGML_STATUS_SUCCESS;
    for (int age = n_runs - 1; status == GGML_STATUS_SUCCESS && age >= 0; age--) {
        if (!is_queued_whole(run_of(pipeline, age))) {
            status = advance(pipeline, age);
        } else if (age == 0) {
            status = retire_oldest(pipeline);
        }
    }
    return status;
}

/* The CPU reads the caller's inputs in place, so its splits cannot be left for later. */
static enum ggml_status launch(struct pipeline *pipeline, struct route *route) {
    const int age = pipeline->n_runs++, cpu = pipeline->team->cpu;
    struct run *run = run_of(pipeline, age);
    *run = (struct run){route, 0};
    enum ggml_status status =
        status_of(staging_send(&pipeline->staging, pipeline->team, route, AT_START, slot_of(pipeline, age)));
    while (status == GGML_STATUS_SUCCESS && will_use(run, cpu)) status = advance(pipeline, age);
    return status;
}

/* Backends must be done with the staging memory, and their own failures must not hide the first. */
enum ggml_status pipeline_abandon(struct pipeline *pipeline, enum ggml_status status) {
    if (status == GGML_STATUS_SUCCESS) return status;
    const struct ggml_error error = *ggml_last_error();
    for (int i = 0; i < pipeline->team->arenas.count; i++) queue_finish(pipeline->team->backends[i]);
    pipeline->n_runs = 0;
    ggml_set_error(error.kind, "%s", error.message);
    return status;
}

enum ggml_status pipeline_start(struct pipeline *pipeline, struct route *route) {
    enum ggml_status status = GGML_STATUS_SUCCESS;
    while (status == GGML_STATUS_SUCCESS && pipeline->n_runs == pipeline->staging.n_slots)
        status = advance_each(pipeline, 1);
    if (status == GGML_STATUS_SUCCESS) status = launch(pipeline, route);
    if (status == GGML_STATUS_SUCCESS) status = advance_each(pipeline, pipeline->n_runs);
    return pipeline_abandon(pipeline, status);
}

enum ggml_status pipeline_finish(struct pipeline *pipeline) {
    enum ggml_status status = GGML_STATUS_SUCCESS;
    while (status == GGML_STATUS_SUCCESS && pipeline->n_runs > 0) status = advance_each(pipeline, pipeline->n_runs);
    return pipeline_abandon(pipeline, status);
}
