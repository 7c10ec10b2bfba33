/* The calls that take a graph instead of a plan. */
#include "backend/sched/sched.h"

bool ggml_backend_sched_reserve(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph) {
    struct ggml_backend_sched_plan plan;
    const bool reserved = plan_init(&plan, sched, measure_graph, NULL) && plan_reserve(&plan);
    plan_release(&plan);
    return reserved;
}

void ggml_backend_sched_reserve_size(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph, size_t *sizes) {
    if (!sched || !sizes) return;
    struct ggml_backend_sched_plan plan;
    const bool planned = plan_init(&plan, sched, measure_graph, NULL);
    for (int i = 0; i < sched->team.arenas.count; i++) sizes[i] = planned ? route_needs(&plan.route)->sizes[i] : 0;
    plan_release(&plan);
}

static void forget_current(ggml_backend_sched_t sched) {
    plan_release(&sched->current);
    sched->choices.count = 0;
}

static bool make_current(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    if (!REQUIRE_ARGUMENT(sched, "scheduler")) return false;
    forget_current(sched);
    if (plan_init(&sched->current, sched, graph, &sched->choices)) return true;
    forget_current(sched);
    return false;
}

void ggml_backend_sched_split_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    make_current(sched, graph);
}

bool ggml_backend_sched_alloc_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    return make_current(sched, graph) && plan_place(&sched->current);
}

void ggml_backend_sched_reset(ggml_backend_sched_t sched) {
    if (!sched) return;
    forget_current(sched);
    sched->team.wishes.count = 0;
}

int ggml_backend_sched_get_n_splits(ggml_backend_sched_t sched) {
    return sched ? route_count_computing(&sched->current.route) : 0;
}

/* A graph that was rebuilt at the same address, or extended, has tensors without memory. */
static bool is_allocated(ggml_backend_sched_t sched, const struct ggml_cgraph *graph) {
    for (int id = 0; id < graph->n_entries; id++) {
        if (!graph->entries[id].tensor->data) return false;
    }
    return sched->current.is_placed && graph == sched->current.graph;
}

/* Twins would miss what the caller has changed in a graph, or built in its place over memory of its own. Dividing it
 * again gives an unchanged graph the memory that it has. */
static bool can_keep_current(ggml_backend_sched_t sched, const struct ggml_cgraph *graph) {
    return sched->team.n_devices == 1 && is_allocated(sched, graph);
}

enum ggml_status ggml_backend_sched_graph_compute(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    if (!REQUIRE_ARGUMENT(sched, "scheduler") || !cgraph_check_built(graph)) return failure_status();
    if (!can_keep_current(sched, graph) && !ggml_backend_sched_alloc_graph(sched, graph)) return failure_status();
    const enum ggml_status status = ggml_backend_sched_plan_compute(&sched->current);
    route_drop_steps(&sched->current.route, &sched->team);
    return status;
}

enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    return ggml_backend_sched_graph_compute(sched, graph);
}
