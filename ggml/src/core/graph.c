#include "core/graph.h"

#include "core/context.h"
#include "core/tensor.h"

#include <string.h>

#define FIBONACCI_MULTIPLIER 0x9e3779b97f4a7c15u

/* A power of two that leaves a third of the table free when every node and leaf is in it. */
static size_t id_table_size_for(size_t size) {
    size_t table_size = 1;
    while (table_size <= 3 * size) table_size *= 2;
    return table_size;
}

static size_t graph_bytes(size_t size, bool grads) {
    return (grads ? 2 * size * sizeof(struct cgraph_gradient) : 0) + sizeof(struct ggml_cgraph) +
           2 * size * (sizeof(struct ggml_tensor *) + sizeof(struct cgraph_entry)) +
           id_table_size_for(size) * sizeof(int32_t);
}

size_t ggml_graph_overhead_custom(size_t size, bool grads) {
    return context_footprint(graph_bytes(GGML_MIN(size, GGML_MAX_GRAPH_SIZE), grads));
}

size_t ggml_graph_overhead(void) { return ggml_graph_overhead_custom(GGML_DEFAULT_GRAPH_SIZE, false); }

struct ggml_cgraph *ggml_new_graph_custom(struct ggml_context *ctx, size_t size, bool grads) {
    if (size > GGML_MAX_GRAPH_SIZE) {
        ggml_set_error(GGML_ERROR_LIMIT, "a graph of %zu nodes is over the limit of %d", size, GGML_MAX_GRAPH_SIZE);
        return context_fail(ctx);
    }
    struct ggml_cgraph *graph = context_add_object(ctx, graph_bytes(size, grads), GGML_OBJECT_TYPE_GRAPH);
    if (!graph) return context_fail(ctx);
    *graph = (struct ggml_cgraph){.size = (int)size, .id_table_size = id_table_size_for(size), .ctx = ctx};
    graph->nodes = (struct ggml_tensor **)(graph + 1);
    graph->leafs = graph->nodes + size;
    graph->entries = (struct cgraph_entry *)(graph->leafs + size);
    struct cgraph_gradient *gradients = (struct cgraph_gradient *)(graph->entries + 2 * size);
    graph->gradients = grads ? gradients : NULL;
    graph->id_table = (int32_t *)(gradients + (grads ? 2 * size : 0));
    ggml_graph_clear(graph);
    return graph;
}

struct ggml_cgraph *ggml_new_graph(struct ggml_context *ctx) {
    return ggml_new_graph_custom(ctx, GGML_DEFAULT_GRAPH_SIZE, false);
}

void ggml_graph_clear(struct ggml_cgraph *cgraph) {
    if (!cgraph) return;
    cgraph->n_nodes = cgraph->n_leafs = cgraph->n_entries = 0;
    cgraph->error.kind = GGML_ERROR_NONE;
    memset(cgraph->id_table, 0, cgraph->id_table_size * sizeof *cgraph->id_table);
}

/* The slot that holds the tensor's id, or the free one where it belongs. */
static int32_t *id_slot(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    for (size_t i = ((uint64_t)(uintptr_t)tensor * FIBONACCI_MULTIPLIER) >> 32;; i++) {
        int32_t *slot = &graph->id_table[i & (graph->id_table_size - 1)];
        if (*slot == 0 || graph->entries[*slot - 1].tensor == tensor) return slot;
    }
}

int cgraph_id(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor) { return *id_slot(graph, tensor) - 1; }

int cgraph_use_count(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    const int id = cgraph_id(graph, tensor);
    return id < 0 ? 0 : graph->entries[id].n_uses;
}

bool cgraph_is_private(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    const bool is_scratch =
        graph->marks_all_outputs || ggml_backend_buffer_get_usage(tensor->buffer) == GGML_BACKEND_BUFFER_USAGE_COMPUTE;
    return is_scratch && cgraph_use_count(graph, tensor) == 1 && !(tensor->flags & GGML_TENSOR_FLAG_OUTPUT) &&
           !tensor->view_src;
}

static bool refuse_growth(const struct ggml_cgraph *graph) {
    return ggml_set_error(GGML_ERROR_LIMIT, "the graph is full: it was made for %d nodes and as many leaves",
                          graph->size);
}

/* Starts the visit of a tensor, which becomes the top of the walk's stack. */
static bool enter(struct ggml_cgraph *graph, struct ggml_tensor *tensor, int *top) {
    if (graph->n_entries == 2 * graph->size) return refuse_growth(graph);
    graph->entries[graph->n_entries] =
        (struct cgraph_entry){.tensor = tensor, .n_uses = *top >= 0, .reached_from = *top};
    if (graph->gradients) graph->gradients[graph->n_entries] = (struct cgraph_gradient){0};
    *top = graph->n_entries++;
    *id_slot(graph, tensor) = graph->n_entries;
    return true;
}

static bool append(struct ggml_cgraph *graph, struct ggml_tensor *tensor) {
    const bool is_leaf = tensor->op == GGML_OP_NONE && !(tensor->flags & GGML_TENSOR_FLAG_PARAM);
    if ((is_leaf ? graph->n_leafs : graph->n_nodes) == graph->size) return refuse_growth(graph);
    if (is_leaf) {
        graph->leafs[graph->n_leafs++] = tensor;
    } else {
        tensor->flags |= GGML_TENSOR_FLAG_COMPUTE;
        graph->nodes[graph->n_nodes++] = tensor;
    }
    return true;
}

/* A view that is no op still depends on the owner of its memory. */
static struct ggml_tensor *operand_of(const struct ggml_tensor *tensor, int i) {
    return tensor->op == GGML_OP_NONE && i == 0 ? tensor->view_src : tensor->src[i];
}

static bool add_with_operands(struct ggml_cgraph *graph, struct ggml_tensor *result) {
    if (cgraph_id(graph, result) >= 0) return true;
    int top = -1;
    if (!enter(graph, result, &top)) return false;
    while (top >= 0) {
        struct cgraph_entry *entry = &graph->entries[top];
        if (entry->next_operand == GGML_MAX_SRC) {
            if (!append(graph, entry->tensor)) return false;
            top = entry->reached_from;
            continue;
        }
        struct ggml_tensor *operand = operand_of(entry->tensor, entry->next_operand++);
        if (!operand) continue;
        const int id = cgraph_id(graph, operand);
        if (id >= 0) {
            graph->entries[id].n_uses++;
        } else if (!enter(graph, operand, &top)) {
            return false;
        }
    }
    return true;
}

void ggml_build_forward_expand(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor) {
    if (!cgraph || cgraph->error.kind != GGML_ERROR_NONE) return;
    if (tensor && add_with_operands(cgraph, tensor)) return;
    if (!tensor && cgraph_check_built(cgraph))
        ggml_set_error(GGML_ERROR_INVALID, "a result added to the graph is NULL");
    cgraph->error = *ggml_last_error();
}

static bool add_leaves_of(struct ggml_cgraph *graph, struct ggml_tensor **tensors, int n_tensors) {
    struct ggml_context *ctx =
        ggml_init((struct ggml_init_params){.mem_size = ggml_graph_overhead_custom(graph->size, false)});
    struct ggml_cgraph *all = ctx ? ggml_new_graph_custom(ctx, graph->size, false) : NULL;
    for (int i = 0; i < n_tensors; i++) ggml_build_forward_expand(all, tensors[i]);
    bool added = all && cgraph_check_built(all);
    for (int i = 0; added && i < all->n_nodes; i++) {
        if (cgraph_id(graph, all->nodes[i]) < 0) all->nodes[i]->flags &= ~GGML_TENSOR_FLAG_COMPUTE;
    }
    for (int i = 0; added && i < all->n_leafs; i++)
        added = all->leafs[i]->view_src || add_with_operands(graph, all->leafs[i]);
    ggml_free(ctx);
    return added;
}

struct ggml_tensor *ggml_build_forward_select(struct ggml_cgraph *cgraph, struct ggml_tensor **tensors, int n_tensors,
                                              int idx) {
    if (!cgraph_check_built(cgraph)) return NULL;
    if (tensors && idx >= 0 && idx < n_tensors) {
        ggml_build_forward_expand(cgraph, tensors[idx]);
        if (cgraph_check_built(cgraph) && add_leaves_of(cgraph, tensors, n_tensors)) return tensors[idx];
    } else {
        ggml_set_error(GGML_ERROR_INVALID, "a choice among %d tensors cannot take number %d", tensors ? n_tensors : 0,
                       idx);
    }
    cgraph->error = *ggml_last_error();
    return NULL;
}

void ggml_graph_add_node(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor) {
    if (!tensor) ggml_build_forward_expand(cgraph, NULL);
    if (!cgraph || !tensor || cgraph->error.kind != GGML_ERROR_NONE || cgraph_id(cgraph, tensor) >= 0) return;
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        const int id = tensor->src[i] ? cgraph_id(cgraph, tensor->src[i]) : -1;
        if (id >= 0) cgraph->entries[id].n_uses++;
    }
    if (!enter(cgraph, tensor, &(int){-1}) || !append(cgraph, tensor)) cgraph->error = *ggml_last_error();
}

void ggml_graph_cpy(struct ggml_cgraph *src, struct ggml_cgraph *dst) {
    if (!dst || src == dst) return;
    ggml_graph_clear(dst);
    if (!cgraph_check_built(src) || (GGML_MAX(src->n_nodes, src->n_leafs) > dst->size && !refuse_growth(dst))) {
        dst->error = *ggml_last_error();
        return;
    }
    for (int id = 0; id < src->n_entries; id++) {
        enter(dst, src->entries[id].tensor, &(int){-1});
        dst->entries[id] = src->entries[id];
        if (src->gradients && dst->gradients) dst->gradients[id] = src->gradients[id];
    }
    for (int i = 0; i < src->n_nodes; i++) dst->nodes[dst->n_nodes++] = src->nodes[i];
    for (int i = 0; i < src->n_leafs; i++) dst->leafs[dst->n_leafs++] = src->leafs[i];
}

struct ggml_cgraph *ggml_graph_dup(struct ggml_context *ctx, struct ggml_cgraph *cgraph, bool force_grads) {
    if (!cgraph_check_built(cgraph)) return context_fail(ctx);
    struct ggml_cgraph *copy = ggml_new_graph_custom(ctx, cgraph->size, force_grads || cgraph->gradients);
    ggml_graph_cpy(cgraph, copy);
    return copy;
}

int ggml_graph_size(struct ggml_cgraph *cgraph) { return cgraph ? cgraph->size : 0; }

int ggml_graph_n_nodes(struct ggml_cgraph *cgraph) { return cgraph ? cgraph->n_nodes : 0; }

struct ggml_tensor **ggml_graph_nodes(struct ggml_cgraph *cgraph) {
    return cgraph ? cgraph->nodes : NULL;
}

struct ggml_tensor *ggml_graph_node(struct ggml_cgraph *cgraph, int i) {
    const int n_nodes = ggml_graph_n_nodes(cgraph);
    if (cgraph && i >= -n_nodes && i < n_nodes) return cgraph->nodes[i < 0 ? n_nodes + i : i];
    ggml_set_error(GGML_ERROR_INVALID, "a graph of %d nodes has no node %d", n_nodes, i);
    return NULL;
}

struct ggml_tensor *ggml_graph_get_tensor(const struct ggml_cgraph *cgraph, const char *name) {
    for (int id = 0; cgraph && name && id < cgraph->n_entries; id++) {
        if (strcmp(cgraph->entries[id].tensor->name, name) == 0) return cgraph->entries[id].tensor;
    }
    return NULL;
}

struct ggml_cgraph cgraph_slice(const struct ggml_cgraph *graph, int first, int end) {
    struct ggml_cgraph slice = *graph;
    slice.nodes += first;
    slice.n_nodes = end - first;
    return slice;
}

static void adopt(struct ggml_cgraph *part, const struct ggml_cgraph *whole, struct ggml_tensor *tensor) {
    enter(part, tensor, &(int){-1});
    part->entries[part->n_entries - 1].n_uses = cgraph_use_count(whole, tensor);
}

static void adopt_leaf(struct ggml_cgraph *part, const struct ggml_cgraph *whole, struct ggml_tensor *tensor) {
    if (tensor && cgraph_id(part, tensor) < 0) adopt(part, whole, part->leafs[part->n_leafs++] = tensor);
}

struct ggml_cgraph *cgraph_extract(const struct ggml_cgraph *graph, int first, int end, struct ggml_context **ctx) {
    const size_t size = GGML_MIN((size_t)(end - first) * (2 * GGML_MAX_SRC + 1), (size_t)graph->n_entries);
    *ctx = ggml_init((struct ggml_init_params){.mem_size = ggml_graph_overhead_custom(size, false), .no_alloc = true});
    struct ggml_cgraph *part = *ctx ? ggml_new_graph_custom(*ctx, size, false) : NULL;
    for (int i = first; part && i < end; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        adopt_leaf(part, graph, node->view_src);
        for (int k = 0; k < GGML_MAX_SRC; k++) {
            if (node->src[k]) adopt_leaf(part, graph, node->src[k]->view_src);
            adopt_leaf(part, graph, node->src[k]);
        }
        adopt(part, graph, part->nodes[part->n_nodes++] = node);
    }
    return part;
}

bool cgraph_check_built(const struct ggml_cgraph *graph) {
    if (!graph) return ggml_set_error(GGML_ERROR_INVALID, "the graph is NULL");
    const struct ggml_error *error = ggml_context_error(graph->ctx) ? ggml_context_error(graph->ctx) : &graph->error;
    return error->kind == GGML_ERROR_NONE || ggml_set_error(error->kind, "%s", error->message);
}

bool cgraph_check_written(const struct ggml_cgraph *graph) {
    if (!cgraph_check_built(graph)) return false;
    if (!tensor_any_failed_write()) return true;
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        if (tensor_has_failed_write(tensor))
            return ggml_set_error(GGML_ERROR_INVALID, "an earlier write to %s failed", TENSOR_TEXT(tensor));
    }
    return true;
}

bool cgraph_check_ready(const struct ggml_cgraph *graph) {
    if (!cgraph_check_written(graph)) return false;
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        if (!tensor->data && !ggml_is_empty(tensor))
            return ggml_set_error(GGML_ERROR_INVALID, "%s has no memory: allocate the graph first",
                                  TENSOR_TEXT(tensor));
    }
    return true;
}
