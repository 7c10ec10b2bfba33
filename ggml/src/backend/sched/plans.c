#include "backend/sched/operands.h"
#include "backend/sched/sched.h"
#include "core/tensor.h"

#include <stdlib.h>

static bool note_choices(struct assignments *choices, const struct ggml_cgraph *graph,
                         const struct placement *placement) {
    for (int id = 0; choices && id < graph->n_entries; id++) {
        struct ggml_tensor *tensor = graph->entries[id].tensor;
        const int backend = op_is_layout_only(tensor->op) ? placement->home[cgraph_id(graph, tensor_owner(tensor))]
                                                          : placement->runs_on[id];
        if (!assignments_add(choices, tensor, backend)) return false;
    }
    return true;
}

bool plan_init(struct ggml_backend_sched_plan *plan, ggml_backend_sched_t sched, struct ggml_cgraph *graph,
               struct assignments *choices) {
    *plan = (struct ggml_backend_sched_plan){.sched = sched, .graph = graph};
    if (!REQUIRE_ARGUMENT(sched, "scheduler") || !cgraph_check_built(graph)) return false;
    if (sched->team.n_devices == 1) return route_make(&plan->route, graph, &sched->team, NULL);
    struct placement placement;
    const bool made = placement_make(&placement, graph, &sched->team) && note_choices(choices, graph, &placement) &&
                      route_make(&plan->route, graph, &sched->team, &placement);
    placement_release(&placement);
    return made;
}

void plan_release(struct ggml_backend_sched_plan *plan) {
    if (!plan->sched) return;
    ggml_backend_sched_synchronize(plan->sched);
    route_release(&plan->route, &plan->sched->team);
    *plan = (struct ggml_backend_sched_plan){0};
}

static bool point_into_buffers(struct ggml_backend_sched_plan *plan) {
    const struct arenas *arenas = &plan->sched->team.arenas;
    plan->is_placed =
        memory_plan_fits(route_needs(&plan->route), arenas) && route_place(&plan->route, plan->graph, arenas);
    return plan->is_placed;
}

/* Callers write a plan's inputs before they compute it, so its tensors cannot wait until then to move. */
static bool grow_compute_buffers(ggml_backend_sched_t sched, const struct memory_plan *needs) {
    ggml_backend_sched_plan_t plan;
    LIST_FOREACH(plan, &sched->plans, link) route_drop_steps(&plan->route, &sched->team);
    sched->current.is_placed = false;
    const bool grown = memory_plan_reserve(needs, &sched->team.arenas);
    LIST_FOREACH(plan, &sched->plans, link) point_into_buffers(plan);
    return grown;
}

bool plan_reserve(const struct ggml_backend_sched_plan *plan) {
    ggml_backend_sched_t sched = plan->sched;
    const struct memory_plan *needs = route_needs(&plan->route);
    const bool fits = memory_plan_fits(needs, &sched->team.arenas);
    if (fits && staging_fits(&sched->pipeline.staging, &plan->route)) return true;
    return ggml_backend_sched_finish(sched) == GGML_STATUS_SUCCESS &&
           staging_reserve(&sched->pipeline.staging, &plan->route) && (fits || grow_compute_buffers(sched, needs));
}

bool plan_place(struct ggml_backend_sched_plan *plan) { return plan_reserve(plan) && point_into_buffers(plan); }

ggml_backend_sched_plan_t ggml_backend_sched_plan_new(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    ggml_backend_sched_plan_t plan = ggml_heap_alloc(1, sizeof *plan);
    if (!plan) return NULL;
    if (plan_init(plan, sched, graph, NULL) && plan_place(plan) && route_plan_steps(&plan->route, &sched->team)) {
        LIST_INSERT_HEAD(&sched->plans, plan, link);
        return plan;
    }
    plan_release(plan);
    free(plan);
    return NULL;
}

void ggml_backend_sched_plan_free(ggml_backend_sched_plan_t plan) {
    if (!plan) return;
    LIST_REMOVE(plan, link);
    plan_release(plan);
    free(plan);
}

int ggml_backend_sched_plan_n_splits(ggml_backend_sched_plan_t plan) {
    return plan ? route_count_computing(&plan->route) : 0;
}

static bool check_nothing_unreported(ggml_backend_sched_t sched) {
    const enum ggml_error_kind kind = sched->unreported.kind;
    sched->unreported.kind = GGML_ERROR_NONE;
    return kind == GGML_ERROR_NONE || ggml_set_error(kind, "%s", sched->unreported.message);
}

enum ggml_status ggml_backend_sched_plan_start(ggml_backend_sched_plan_t plan) {
    if (!REQUIRE_ARGUMENT(plan, "plan")) return GGML_STATUS_FAILED;
    ggml_backend_sched_t sched = plan->sched;
    const bool is_ready = check_nothing_unreported(sched) && cgraph_check_written(plan->graph) &&
                          (plan->is_placed || plan_place(plan)) &&
                          (sched->pipeline.observer.callback || route_plan_steps(&plan->route, &sched->team));
    return is_ready ? pipeline_start(&sched->pipeline, &plan->route)
                    : pipeline_abandon(&sched->pipeline, failure_status());
}

enum ggml_status ggml_backend_sched_finish(ggml_backend_sched_t sched) {
    if (!REQUIRE_ARGUMENT(sched, "scheduler") || !check_nothing_unreported(sched)) return failure_status();
    return pipeline_finish(&sched->pipeline);
}

enum ggml_status ggml_backend_sched_plan_compute(ggml_backend_sched_plan_t plan) {
    const enum ggml_status status = ggml_backend_sched_plan_start(plan);
    return status == GGML_STATUS_SUCCESS ? pipeline_finish(&plan->sched->pipeline) : status;
}

void ggml_backend_sched_synchronize(ggml_backend_sched_t sched) {
    if (sched && pipeline_finish(&sched->pipeline) != GGML_STATUS_SUCCESS) sched->unreported = *ggml_last_error();
}
