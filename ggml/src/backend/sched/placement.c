/* Nodes that are tied to some memory are anchors. The others go with the anchor before or after them. */
#include "backend/sched/placement.h"

#include "backend/sched/operands.h"
#include "core/tensor.h"

#include <stdlib.h>

/* One thread unpacks the CPU's packed weights on their way to a device, which pays only for this many inputs a matrix.
 */
enum { MIN_INPUTS_TO_UNPACK = 256 };

struct placer {
    const struct ggml_cgraph *graph;
    const struct team *team;
    int *runs_on, *home;
    size_t *crossing; /* by node: the bytes computed before it that it or later nodes read */
};

static int *home_of(const struct placer *placer, struct ggml_tensor *tensor) {
    return &placer->home[cgraph_id(placer->graph, tensor_owner(tensor))];
}

static int *runner_of(const struct placer *placer, int node) {
    return &placer->runs_on[cgraph_id(placer->graph, placer->graph->nodes[node])];
}

static bool supports(const struct team *team, int backend, const struct ggml_tensor *node) {
    return backend != NO_BACKEND && ggml_backend_supports_op(team->backends[backend], node);
}

static bool check_complete(const struct ggml_cgraph *graph) {
    for (int i = 0; i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        bool is_complete = cgraph_id(graph, tensor_owner(node)) >= 0;
        for (int k = 0; k < GGML_MAX_SRC; k++) {
            struct ggml_tensor *operand = node->src[k] ? node->src[k] : node;
            is_complete &= cgraph_id(graph, operand) >= 0 && cgraph_id(graph, tensor_owner(operand)) >= 0;
        }
        if (!is_complete)
            return ggml_set_error(GGML_ERROR_INVALID, "the graph lacks an operand of %s", TENSOR_TEXT(node));
    }
    return true;
}

/* A device may be able to use host memory too, but it is the CPU's. */
static int backend_for_memory(const struct team *team, const struct ggml_tensor *tensor) {
    ggml_backend_buffer_type_t type = tensor->buffer ? tensor->buffer->type : ggml_backend_cpu_buffer_type();
    if (team->cpu != NO_BACKEND && ggml_backend_supports_buft(team->backends[team->cpu], type)) return team->cpu;
    for (int i = 0; i < team->arenas.count; i++) {
        if (ggml_backend_supports_buft(team->backends[i], type)) return i;
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "no backend of the scheduler can use %s, which is in %s memory",
                   TENSOR_TEXT(tensor), type->name);
    return NO_BACKEND;
}

/* An input goes to the host, where setting it costs nothing and from where it is sent without a wait. */
static bool find_given_homes(struct placer *placer) {
    for (int id = 0; id < placer->graph->n_entries; id++) {
        const struct ggml_tensor *tensor = placer->graph->entries[id].tensor;
        const bool is_input = tensor->op == GGML_OP_NONE && (tensor->flags & GGML_TENSOR_FLAG_INPUT);
        placer->runs_on[id] = NO_BACKEND;
        placer->home[id] = is_input ? placer->team->cpu : NO_BACKEND;
        if (tensor->view_src || arenas_may_place(&placer->team->arenas, tensor)) continue;
        placer->home[id] = backend_for_memory(placer->team, tensor);
        if (placer->home[id] == NO_BACKEND) return false;
    }
    return true;
}

static void grant_wishes(struct placer *placer) {
    const struct assignments *wishes = &placer->team->wishes;
    for (size_t i = 0; i < wishes->count; i++) {
        const int id = cgraph_id(placer->graph, wishes->items[i].tensor);
        if (id < 0) continue;
        const struct ggml_tensor *tensor = placer->graph->entries[id].tensor;
        if (!op_is_layout_only(tensor->op)) {
            placer->runs_on[id] = wishes->items[i].backend;
        } else if (arenas_may_place(&placer->team->arenas, tensor)) {
            placer->home[id] = wishes->items[i].backend;
        }
    }
}

static bool is_worth_moving(const struct ggml_tensor *node, const struct ggml_tensor *weights) {
    return ggml_backend_buffer_is_host(weights->buffer) ||
           ggml_nrows(node) >= MIN_INPUTS_TO_UNPACK * weights->ne[2] * weights->ne[3];
}

static int offload(const struct team *team, const struct ggml_tensor *node, const struct ggml_tensor *weights) {
    for (int i = 0; team->offloads && i < team->arenas.count; i++) {
        if (ggml_backend_offload_op(team->backends[i], node) && supports(team, i, node) &&
            is_worth_moving(node, weights))
            return i;
    }
    return team->cpu;
}

static int backend_of_weights(const struct placer *placer, const struct ggml_tensor *node) {
    const struct team *team = placer->team;
    if (node->op == GGML_OP_ROPE) return NO_BACKEND; /* its few factors serve every layer */
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        const struct ggml_tensor *owner = node->src[k] ? tensor_owner(node->src[k]) : NULL;
        if (!owner || arenas_may_place(&team->arenas, owner)) continue;
        const int home = *home_of(placer, node->src[k]);
        if (home != team->cpu) return home;
        if (is_marked_as_weights(owner)) return offload(team, node, owner);
    }
    return NO_BACKEND;
}

static int backend_of_residents(const struct placer *placer, const struct ggml_tensor *node) {
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        if (resident_operands(node->op) >> k & 1) return *home_of(placer, node->src[k]);
    }
    return NO_BACKEND;
}

static int anchor_of(const struct placer *placer, struct ggml_tensor *node) {
    const int of_result = *home_of(placer, node);
    if (resident_operands(node->op)) return backend_of_residents(placer, node);
    if (of_result != NO_BACKEND && (node->view_src || of_result != placer->team->cpu)) return of_result;
    return backend_of_weights(placer, node);
}

static bool measure_crossings(struct placer *placer) {
    const struct ggml_cgraph *graph = placer->graph;
    bool *is_needed = ggml_heap_alloc(graph->n_entries, sizeof *is_needed);
    size_t bytes = 0;
    for (int i = graph->n_nodes - 1; is_needed && i >= 0; i--) {
        const struct ggml_tensor *node = graph->nodes[i];
        if (is_needed[cgraph_id(graph, node)]) bytes -= ggml_nbytes(node);
        for (int k = 0; k < GGML_MAX_SRC; k++) {
            const struct ggml_tensor *owner = node->src[k] ? tensor_owner(node->src[k]) : NULL;
            if (!owner || owner->op == GGML_OP_NONE || is_needed[cgraph_id(graph, owner)]) continue;
            is_needed[cgraph_id(graph, owner)] = true;
            bytes += ggml_nbytes(owner);
        }
        placer->crossing[i] = bytes;
    }
    const bool measured = is_needed;
    free(is_needed);
    return measured;
}

/* Divides the nodes from `first` up to `end` where the fewest bytes cross. A tie favours the preferred backend. */
static void fill_gap(struct placer *placer, int first, int end, int before, int after) {
    int cut = first;
    for (int i = first + 1; before != after && i <= end; i++) {
        if (placer->crossing[i] < placer->crossing[cut] + (before < after)) cut = i;
    }
    for (int i = first; i < end; i++) *runner_of(placer, i) = i < cut ? before : after;
}

static void follow_anchors(struct placer *placer) {
    int first = 0, before = NO_BACKEND;
    for (int i = 0; i < placer->graph->n_nodes; i++) {
        struct ggml_tensor *node = placer->graph->nodes[i];
        int *backend = runner_of(placer, i);
        if (*backend == NO_BACKEND && !op_is_layout_only(node->op)) *backend = anchor_of(placer, node);
        if (*backend == NO_BACKEND) continue;
        fill_gap(placer, first, i, before == NO_BACKEND ? *backend : before, *backend);
        first = i + 1;
        before = *backend;
    }
    before = GGML_MAX(before, 0);
    fill_gap(placer, first, placer->graph->n_nodes, before, before);
}

static int first_that_supports(const struct placer *placer, struct ggml_tensor *node, int chosen) {
    const struct team *team = placer->team;
    const int candidates[] = {node->view_src ? *home_of(placer, node) : NO_BACKEND, chosen, team->cpu};
    for (size_t i = 0; i < GGML_COUNTOF(candidates); i++) {
        if (supports(team, candidates[i], node)) return candidates[i];
    }
    for (int i = 0; i < team->arenas.count; i++) {
        if (supports(team, i, node)) return i;
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "no backend supports %s of %s", ggml_op_desc(node), TENSOR_TEXT(node));
    return NO_BACKEND;
}

static bool check_residents(const struct placer *placer, const struct ggml_tensor *node, int backend) {
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        const int home = resident_operands(node->op) >> k & 1 ? *home_of(placer, node->src[k]) : backend;
        if (home == backend) continue;
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s cannot do this %s, and %s cannot leave it",
                              ggml_backend_name(placer->team->backends[home]), ggml_op_desc(node),
                              TENSOR_TEXT(node->src[k]));
    }
    return true;
}

/* Memory that is not given yet goes to the first node that uses it. */
static bool settle(struct placer *placer, struct ggml_tensor *node, int *backend) {
    const int resident = backend_of_residents(placer, node);
    *backend = first_that_supports(placer, node, resident == NO_BACKEND ? *backend : resident);
    if (*backend == NO_BACKEND) return false;
    for (int k = 0; k <= GGML_MAX_SRC; k++) {
        struct ggml_tensor *used = k < GGML_MAX_SRC ? node->src[k] : node;
        if (used && *home_of(placer, used) == NO_BACKEND) *home_of(placer, used) = *backend;
    }
    return check_residents(placer, node, *backend);
}

static bool place(struct placer *placer) {
    const struct ggml_cgraph *graph = placer->graph;
    if (!check_complete(graph) || !find_given_homes(placer) || !measure_crossings(placer)) return false;
    grant_wishes(placer);
    follow_anchors(placer);
    for (int i = 0; i < graph->n_nodes; i++) {
        if (!op_is_layout_only(graph->nodes[i]->op) && !settle(placer, graph->nodes[i], runner_of(placer, i)))
            return false;
    }
    for (int id = 0; id < graph->n_entries; id++) placer->home[id] = GGML_MAX(placer->home[id], 0);
    return true;
}

bool placement_make(struct placement *placement, const struct ggml_cgraph *graph, const struct team *team) {
    placement->runs_on = ggml_heap_alloc(graph->n_entries, sizeof *placement->runs_on);
    placement->home = ggml_heap_alloc(graph->n_entries, sizeof *placement->home);
    struct placer placer = {graph, team, placement->runs_on, placement->home,
                            ggml_heap_alloc(graph->n_nodes, sizeof(size_t))};
    const bool placed = placer.runs_on && placer.home && placer.crossing && place(&placer);
    free(placer.crossing);
    return placed;
}

void placement_release(struct placement *placement) {
    free(placement->runs_on);
    free(placement->home);
}
