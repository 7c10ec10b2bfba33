/* Copies a graph to another backend, to compare the two. */
#include "backend/interface.h"
#include "core/context.h"
#include "core/graph.h"
#include "core/tensor.h"
#include "ops/params.h"

#include <stdlib.h>

struct copier {
    const struct ggml_cgraph *graph;
    struct ggml_backend_graph_copy copy;
    struct ggml_tensor **twins; /* by id */
};

static struct ggml_tensor *twin_of(const struct copier *copier, const struct ggml_tensor *tensor) {
    return tensor ? copier->twins[cgraph_id(copier->graph, tensor)] : NULL;
}

static bool check_closed(const struct ggml_cgraph *graph) {
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        for (int i = 0; i <= GGML_MAX_SRC; i++) {
            const struct ggml_tensor *needed = i < GGML_MAX_SRC ? tensor->src[i] : tensor->view_src;
            if (needed && cgraph_id(graph, needed) < 0)
                return ggml_set_error(GGML_ERROR_INVALID, "the operand %s is not in the graph", TENSOR_TEXT(needed));
        }
    }
    return true;
}

static bool add_twins(struct copier *copier, bool views) {
    for (int id = 0; id < copier->graph->n_entries; id++) {
        const struct ggml_tensor *tensor = copier->graph->entries[id].tensor;
        if ((tensor->view_src != NULL) != views) continue;
        struct ggml_tensor draft = {.type = tensor->type, .op = tensor->op, .flags = tensor->flags};
        draft.view_src = twin_of(copier, tensor->view_src);
        draft.view_offs = tensor->view_offs;
        memcpy(draft.ne, tensor->ne, sizeof draft.ne);
        memcpy(draft.nb, tensor->nb, sizeof draft.nb);
        memcpy(draft.op_params, tensor->op_params, sizeof draft.op_params);
        memcpy(draft.name, tensor->name, sizeof draft.name);
        copier->twins[id] =
            context_add_tensor(views ? copier->copy.ctx_unallocated : copier->copy.ctx_allocated, draft);
        if (!copier->twins[id]) return false;
    }
    return true;
}

static bool fill_twins(const struct copier *copier) {
    const struct ggml_cgraph *graph = copier->graph;
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        for (int i = 0; i < GGML_MAX_SRC; i++) copier->twins[id]->src[i] = twin_of(copier, tensor->src[i]);
        if (!tensor->view_src) ggml_backend_tensor_copy(tensor, copier->twins[id]);
        if (tensor_has_failed_write(copier->twins[id])) return false;
    }
    for (int i = 0; i < graph->n_nodes; i++)
        ggml_build_forward_expand(copier->copy.graph, twin_of(copier, graph->nodes[i]));
    for (int i = 0; i < graph->n_leafs; i++)
        ggml_build_forward_expand(copier->copy.graph, twin_of(copier, graph->leafs[i]));
    return cgraph_check_built(copier->copy.graph);
}

static bool copy_graph(struct copier *copier, ggml_backend_t backend) {
    const struct ggml_cgraph *graph = copier->graph;
    struct ggml_backend_graph_copy *copy = &copier->copy;
    const size_t size = graph->n_entries * ggml_tensor_overhead() + ggml_graph_overhead_custom(graph->size, false);
    const struct ggml_init_params params = {.mem_size = size, .no_alloc = true};
    copy->ctx_allocated = ggml_init(params);
    copy->ctx_unallocated = ggml_init(params);
    copier->twins = ggml_heap_alloc(graph->n_entries, sizeof(struct ggml_tensor *));
    if (!copy->ctx_allocated || !copy->ctx_unallocated || !copier->twins || !add_twins(copier, false)) return false;
    copy->buffer = ggml_backend_alloc_ctx_tensors(copy->ctx_allocated, backend);
    copy->graph = ggml_new_graph_custom(copy->ctx_allocated, graph->size, false);
    return copy->buffer && add_twins(copier, true) && fill_twins(copier);
}

struct ggml_backend_graph_copy ggml_backend_graph_copy(ggml_backend_t backend, struct ggml_cgraph *graph) {
    struct copier copier = {.graph = graph};
    const bool copied = REQUIRE_ARGUMENT(backend, "backend") && cgraph_check_ready(graph) && check_closed(graph) &&
                        copy_graph(&copier, backend);
    free(copier.twins);
    if (copied) return copier.copy;
    ggml_backend_graph_copy_free(copier.copy);
    return (struct ggml_backend_graph_copy){0};
}

void ggml_backend_graph_copy_free(struct ggml_backend_graph_copy copy) {
    ggml_backend_buffer_free(copy.buffer);
    ggml_free(copy.ctx_allocated);
    ggml_free(copy.ctx_unallocated);
}

static bool compute_node(ggml_backend_t backend, const struct ggml_cgraph *graph, int index) {
    struct ggml_cgraph slice = cgraph_slice(graph, index, index + 1);
    return ggml_backend_graph_compute(backend, &slice) == GGML_STATUS_SUCCESS;
}

static bool is_listed(const struct ggml_tensor *node, const struct ggml_tensor *const *list, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (list[i] == node) return true;
    }
    return false;
}

bool ggml_backend_compare_graph_backend(ggml_backend_t backend1, ggml_backend_t backend2, struct ggml_cgraph *graph,
                                        ggml_backend_eval_callback callback, void *user_data,
                                        const struct ggml_tensor *const *test_nodes, size_t num_test_nodes) {
    if (!callback || (num_test_nodes > 0 && !test_nodes))
        return ggml_set_error(GGML_ERROR_INVALID, "the callback or the list of nodes is NULL");
    const struct ggml_backend_graph_copy copy = ggml_backend_graph_copy(backend2, graph);
    const bool at_once = num_test_nodes > 0;
    bool ok = copy.graph && (!at_once || (ggml_backend_graph_compute(backend1, graph) == GGML_STATUS_SUCCESS &&
                                          ggml_backend_graph_compute(backend2, copy.graph) == GGML_STATUS_SUCCESS));
    for (int i = 0; ok && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        if (at_once ? !is_listed(node, test_nodes, num_test_nodes) : op_is_layout_only(node->op)) continue;
        ok = at_once || (compute_node(backend1, graph, i) && compute_node(backend2, copy.graph, i));
        if (ok && !callback(i, node, copy.graph->nodes[i], user_data) && !at_once) break;
    }
    ggml_backend_graph_copy_free(copy);
    return ok;
}
