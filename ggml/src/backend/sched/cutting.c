/* Walks a placed graph, and keeps track of which backends hold the latest bytes of each tensor. */
#include "backend/sched/cutting.h"

#include "backend/sched/operands.h"
#include "core/tensor.h"

#include <stdlib.h>

enum {
    MIN_STREAMED_SIZE = 64 << 10,
    MIN_DIRECT_SIZE = 4 << 20,
    STAGING_ALIGNMENT = 256,
};

/* The bytes of a tensor that owns memory. */
struct value {
    struct ggml_tensor *home; /* where the caller looks for them */
    int home_backend;
    int writer;                  /* a backend that has the latest */
    int written_in;              /* the split after which it has them, or AT_START */
    struct ggml_tensor **copies; /* by backend; NULL where there is none, or it is out of date */
    bool is_result;              /* the caller reads it, or a view of it */
};

struct cutter {
    struct route *route;
    const struct ggml_cgraph *graph;
    const struct team *team;
    struct value *values;           /* by id */
    struct ggml_tensor **last_seen; /* by id: what last stood for a view */
};

static struct value *value_of(const struct cutter *cutter, struct ggml_tensor *tensor) {
    return &cutter->values[cgraph_id(cutter->graph, tensor_owner(tensor))];
}

static int current_split(const struct route *route) { return (int)route->n_splits - 1; }

/* A tensor of the same layout, without op or memory. */
static struct twin *new_twin(struct route *route, const struct ggml_tensor *model, int backend) {
    struct twin *twin =
        GGML_RESERVE(route->twins, route->twin_capacity, route->n_twins + 1) ? ggml_heap_alloc(1, sizeof *twin) : NULL;
    if (!twin) return NULL;
    *twin = (struct twin){.tensor.type = model->type, .backend = backend};
    memcpy(twin->tensor.ne, model->ne, sizeof model->ne);
    memcpy(twin->tensor.nb, model->nb, sizeof model->nb);
    memcpy(twin->tensor.name, model->name, sizeof model->name);
    return route->twins[route->n_twins++] = twin;
}

static bool enter_split(struct route *route, int backend, bool needs_empty) {
    const struct split *last = route->n_splits ? &route->splits[current_split(route)] : NULL;
    if (last && last->backend == backend && !(needs_empty && last->n_nodes > 0)) return true;
    if (!GGML_RESERVE(route->splits, route->split_capacity, route->n_splits + 1)) return false;
    route->splits[route->n_splits++] = (struct split){.backend = backend};
    return true;
}

static bool is_streamed(const struct value *value) {
    return value->written_in == AT_START && is_marked_as_weights(value->home) &&
           ggml_nbytes(value->home) >= MIN_STREAMED_SIZE;
}

static enum transfer_path path_for(const struct cutter *cutter, const struct value *value, int backend) {
    const struct ggml_tensor *home = value->home;
    if (is_streamed(value)) return PATH_STREAMED;
    const bool ends_with_caller = backend == value->home_backend && !arenas_may_place(&cutter->team->arenas, home) &&
                                  (!home->buffer || ggml_backend_buffer_is_host(home->buffer));
    return ends_with_caller && ggml_nbytes(home) >= MIN_DIRECT_SIZE ? PATH_DIRECT : PATH_STAGED;
}

/* Has the current split receive the latest bytes, unless its backend has them. */
static bool fetch(struct cutter *cutter, struct value *value) {
    struct route *route = cutter->route;
    const int backend = route->splits[current_split(route)].backend;
    if (value->copies[backend]) return true;
    struct twin *copy = new_twin(route, value->home, backend);
    if (!copy || !GGML_RESERVE(route->transfers, route->transfer_capacity, route->n_transfers + 1)) return false;

    const bool returns_home = backend == value->home_backend;
    copy->tensor.op = returns_home ? GGML_OP_CPY : GGML_OP_DUP;
    copy->tensor.src[0] = value->copies[value->writer];
    copy->tensor.src[1] = copy->tensor.view_src = returns_home ? value->home : NULL;
    value->copies[backend] = tensor_owner(&copy->tensor);

    const enum transfer_path path = path_for(cutter, value, backend);
    route->transfers[route->n_transfers++] = (struct transfer){
        copy->tensor.src[0], &copy->tensor, value->written_in, current_split(route), path, route->staging_size};
    if (path == PATH_STAGED) route->staging_size += GGML_PAD(ggml_nbytes(value->home), (size_t)STAGING_ALIGNMENT);
    route->streams |= path == PATH_STREAMED;
    return true;
}

/* Only a split sends from a device, so bytes that no node has written get an empty one. Streamed weights begin a split,
 * or else those of many nodes would take up memory at once. */
static bool enter_split_for(struct cutter *cutter, const struct ggml_tensor *node, int backend) {
    bool streams = false;
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        struct value *value = node->src[k] ? value_of(cutter, node->src[k]) : NULL;
        if (!value || value->copies[backend]) continue;
        if (value->written_in == AT_START && value->writer != cutter->team->cpu) {
            if (!enter_split(cutter->route, value->writer, false)) return false;
            value->written_in = current_split(cutter->route);
        }
        streams |= is_streamed(value);
    }
    return enter_split(cutter->route, backend, streams);
}

/* What stands for an operand on a backend. A chain of views becomes one view, of the copy that is there. */
static struct ggml_tensor *operand_on(struct cutter *cutter, struct ggml_tensor *operand, int backend) {
    struct value *value = value_of(cutter, operand);
    if (!fetch(cutter, value)) return NULL;
    if (!operand->view_src) return value->copies[backend];
    struct ggml_tensor **seen = &cutter->last_seen[cgraph_id(cutter->graph, operand)];
    if (*seen && (*seen)->view_src == value->copies[backend]) return *seen;
    struct twin *view = new_twin(cutter->route, operand, backend);
    if (!view) return NULL;
    view->tensor.view_src = value->copies[backend];
    view->tensor.view_offs = operand->view_offs;
    return *seen = &view->tensor;
}

static void note_write(const struct cutter *cutter, struct value *value, int backend) {
    for (int i = 0; i < cutter->team->arenas.count; i++) {
        if (i != backend) value->copies[i] = NULL;
    }
    value->writer = backend;
    value->written_in = current_split(cutter->route);
}

/* A result that the caller has given memory is computed there if it can be, and otherwise sent there. */
static bool place_result(struct cutter *cutter, struct twin *twin) {
    struct ggml_tensor *node = twin->original;
    struct value *value = value_of(cutter, node);
    if (node->view_src) {
        if (!fetch(cutter, value)) return false;
        twin->tensor.view_src = value->copies[twin->backend];
        twin->tensor.view_offs = node->view_offs;
        cutter->last_seen[cgraph_id(cutter->graph, node)] = &twin->tensor;
        return true;
    }
    struct twin *home =
        value->home_backend == twin->backend ? twin : new_twin(cutter->route, node, value->home_backend);
    if (!home) return false;
    if (!arenas_may_place(&cutter->team->arenas, node)) {
        home->tensor.buffer = node->buffer;
        home->tensor.data = node->data;
        home->tensor.extra = node->extra;
    }
    if (value->is_result) ggml_set_output(&home->tensor);
    value->home = &home->tensor;
    value->copies[twin->backend] = &twin->tensor;
    return true;
}

static bool add_node(struct cutter *cutter, struct ggml_tensor *node, int backend) {
    struct twin *twin = enter_split_for(cutter, node, backend) ? new_twin(cutter->route, node, backend) : NULL;
    if (!twin) return false;
    twin->original = node;
    twin->tensor.op = node->op;
    memcpy(twin->tensor.op_params, node->op_params, sizeof node->op_params);
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        if (node->src[k] && !(twin->tensor.src[k] = operand_on(cutter, node->src[k], backend))) return false;
    }
    if (!place_result(cutter, twin)) return false;
    note_write(cutter, value_of(cutter, node), backend);
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        if (written_operands(node->op) >> k & 1) note_write(cutter, value_of(cutter, node->src[k]), backend);
    }
    cutter->route->splits[current_split(cutter->route)].n_nodes++;
    return true;
}

static bool send_home(struct cutter *cutter, int backend) {
    bool only_to_caller = backend == cutter->team->cpu;
    for (struct value *value = cutter->values; value < cutter->values + cutter->graph->n_entries; value++) {
        if (!value->home || value->home_backend != backend || value->copies[backend]) continue;
        if (!enter_split(cutter->route, backend, false) || !fetch(cutter, value)) return false;
        struct split *split = &cutter->route->splits[current_split(cutter->route)];
        only_to_caller &= split->n_nodes == 0 && !arenas_may_place(&cutter->team->arenas, value->home);
        split->only_delivers = only_to_caller;
    }
    return true;
}

static void init_values(struct cutter *cutter, const struct placement *placement, struct ggml_tensor **copies) {
    const struct ggml_cgraph *graph = cutter->graph;
    for (int id = 0; id < graph->n_entries; id++, copies += cutter->team->arenas.count) {
        struct ggml_tensor *tensor = graph->entries[id].tensor;
        const int home = placement->home[id];
        struct value *value = &cutter->values[id];
        *value = (struct value){.home_backend = home, .writer = home, .written_in = AT_START, .copies = copies};
        if (tensor->op == GGML_OP_NONE && !tensor->view_src) value->home = copies[home] = tensor;
    }
    for (int id = 0; id < graph->n_entries; id++) {
        struct ggml_tensor *tensor = graph->entries[id].tensor;
        if (graph->entries[id].n_uses == 0 || (tensor->flags & (GGML_TENSOR_FLAG_INPUT | GGML_TENSOR_FLAG_OUTPUT)))
            value_of(cutter, tensor)->is_result = true;
    }
}

bool cut_graph(struct route *route, const struct ggml_cgraph *graph, const struct team *team,
               const struct placement *placement, struct ggml_tensor **homes) {
    const size_t n = graph->n_entries;
    struct cutter cutter = {route, graph, team, ggml_heap_alloc(n, sizeof(struct value)),
                            ggml_heap_alloc(n, sizeof(struct ggml_tensor *))};
    struct ggml_tensor **copies = ggml_heap_alloc(n * team->arenas.count, sizeof(struct ggml_tensor *));
    bool ok = cutter.values && cutter.last_seen && copies;
    if (ok) init_values(&cutter, placement, copies);
    for (int i = 0; ok && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        ok = op_is_layout_only(node->op) || add_node(&cutter, node, placement->runs_on[cgraph_id(graph, node)]);
    }
    for (int backend = 0; ok && backend < team->arenas.count; backend++) ok = send_home(&cutter, backend);
    for (size_t id = 0; ok && id < n; id++) homes[id] = cutter.values[id].home;
    free(copies);
    free(cutter.last_seen);
    free(cutter.values);
    return ok;
}
