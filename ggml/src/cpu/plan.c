#include "cpu/plan.h"

#include <stdlib.h>

#include "core/graph.h"
#include "cpu/fusion.h"
#include "cpu/profile.h"

struct cpu_plan {
    size_t n_steps;
    struct step steps[];
};

/* The nodes that have work to do, ended by NULL. */
static struct ggml_tensor **working_nodes(const struct ggml_cgraph *graph, size_t *count) {
    struct ggml_tensor **nodes = ggml_heap_alloc((size_t)graph->n_nodes + 1, sizeof(struct ggml_tensor *));
    for (int i = 0; nodes && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        if (op_is_layout_only(node->op) || ggml_is_empty(node)) continue;
        if (!step_function_for(node)) {
            free(nodes);
            return NULL;
        }
        nodes[(*count)++] = node;
    }
    return nodes;
}

struct cpu_plan *cpu_plan_create(const struct ggml_cgraph *graph) {
    size_t n_nodes = 0;
    struct ggml_tensor **nodes = working_nodes(graph, &n_nodes);
    struct cpu_plan *plan = nodes ? ggml_heap_alloc(1, sizeof *plan + n_nodes * sizeof(struct step)) : NULL;
    for (size_t i = 0; plan && i < n_nodes;) i += fuse(&plan->steps[plan->n_steps++], graph, nodes + i);
    free(nodes);
    return plan;
}

static enum ggml_status run_step(const struct step *step, const struct ggml_cplan *settings, bool profiles) {
    if (settings->abort_callback && settings->abort_callback(settings->abort_callback_data)) {
        ggml_set_error(GGML_ERROR_CANCELLED, "the compute was cancelled");
        return GGML_STATUS_ABORTED;
    }
    const uint64_t start = profiles ? profile_clock() : 0;
    if (!step->run(step, settings->threadpool)) {
        return ggml_last_error()->kind == GGML_ERROR_NO_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
    }
    if (profiles) profile_add(step, profile_clock() - start);
    return GGML_STATUS_SUCCESS;
}

enum ggml_status cpu_plan_compute(const struct cpu_plan *plan, const struct ggml_cplan *settings) {
    const bool profiles = profile_is_enabled();
    enum ggml_status status = GGML_STATUS_SUCCESS;
    pool_acquire(settings->threadpool, settings->n_threads);
    for (size_t i = 0; i < plan->n_steps && status == GGML_STATUS_SUCCESS; i++) {
        status = run_step(&plan->steps[i], settings, profiles);
    }
    pool_release(settings->threadpool);
    return status;
}
