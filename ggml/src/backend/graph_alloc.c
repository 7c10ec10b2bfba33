#include "backend/interface.h"
#include "backend/memory_plan.h"

#include <stdlib.h>

struct ggml_gallocr {
    struct arenas arenas;
    int *chosen; /* the buffer of each node and then of each leaf, as last reserved */
    int n_nodes, n_leafs;
};

ggml_gallocr_t ggml_gallocr_new_n(ggml_backend_buffer_type_t *bufts, int n_bufs) {
    if (n_bufs < 1 || n_bufs > MAX_ARENAS) {
        ggml_set_error(GGML_ERROR_LIMIT, "an allocator takes 1 to %d buffer types, not %d", MAX_ARENAS, n_bufs);
        return NULL;
    }
    struct ggml_gallocr galloc = {.arenas.count = n_bufs};
    for (int i = 0; i < n_bufs; i++) {
        if (!REQUIRE_ARGUMENT(bufts && bufts[i], "buffer type")) return NULL;
        galloc.arenas.items[i].type = bufts[i];
    }
    return ggml_heap_copy(&galloc, sizeof galloc);
}

ggml_gallocr_t ggml_gallocr_new(ggml_backend_buffer_type_t buft) { return ggml_gallocr_new_n(&buft, 1); }

void ggml_gallocr_free(ggml_gallocr_t galloc) {
    if (!galloc) return;
    arenas_release(&galloc->arenas);
    free(galloc->chosen);
    free(galloc);
}

static bool note_buffers(const struct ggml_gallocr *galloc, const struct ggml_cgraph *graph,
                         struct ggml_tensor *const *tensors, int count, const int *buffer_ids, int *arena_of) {
    for (int i = 0; buffer_ids && i < count; i++) {
        if (buffer_ids[i] < 0 || buffer_ids[i] >= galloc->arenas.count)
            return ggml_set_error(GGML_ERROR_INVALID, "the allocator has no buffer %d", buffer_ids[i]);
        arena_of[cgraph_id(graph, tensors[i])] = buffer_ids[i];
    }
    return true;
}

static bool plan_graph(ggml_gallocr_t galloc, const struct ggml_cgraph *graph, const int *node_buffer_ids,
                       const int *leaf_buffer_ids, struct memory_plan *plan) {
    if (!REQUIRE_ARGUMENT(galloc, "allocator") || !cgraph_check_built(graph)) return false;
    int *arena_of = ggml_heap_alloc(graph->n_entries, sizeof *arena_of);
    const bool planned = arena_of &&
                         note_buffers(galloc, graph, graph->nodes, graph->n_nodes, node_buffer_ids, arena_of) &&
                         note_buffers(galloc, graph, graph->leafs, graph->n_leafs, leaf_buffer_ids, arena_of) &&
                         memory_plan_make(plan, graph, &galloc->arenas, arena_of);
    free(arena_of);
    return planned;
}

static bool remember_choice(ggml_gallocr_t galloc, const struct ggml_cgraph *graph, const int *node_buffer_ids,
                            const int *leaf_buffer_ids) {
    int *chosen = ggml_heap_alloc((size_t)graph->n_nodes + graph->n_leafs, sizeof *chosen);
    if (!chosen) return false;
    for (int i = 0; node_buffer_ids && i < graph->n_nodes; i++) chosen[i] = node_buffer_ids[i];
    for (int i = 0; leaf_buffer_ids && i < graph->n_leafs; i++) chosen[graph->n_nodes + i] = leaf_buffer_ids[i];
    free(galloc->chosen);
    galloc->chosen = chosen;
    galloc->n_nodes = graph->n_nodes;
    galloc->n_leafs = graph->n_leafs;
    return true;
}

bool ggml_gallocr_reserve_n(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                            const int *leaf_buffer_ids) {
    struct memory_plan plan = {0};
    const bool reserved = plan_graph(galloc, graph, node_buffer_ids, leaf_buffer_ids, &plan) &&
                          memory_plan_reserve(&plan, &galloc->arenas) &&
                          remember_choice(galloc, graph, node_buffer_ids, leaf_buffer_ids);
    memory_plan_free(&plan);
    return reserved;
}

bool ggml_gallocr_reserve(ggml_gallocr_t galloc, struct ggml_cgraph *graph) {
    return ggml_gallocr_reserve_n(galloc, graph, NULL, NULL);
}

void ggml_gallocr_reserve_n_size(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                                 const int *leaf_buffer_ids, size_t *sizes) {
    if (!galloc || !sizes) return;
    struct memory_plan plan = {0};
    const bool planned = plan_graph(galloc, graph, node_buffer_ids, leaf_buffer_ids, &plan);
    for (int i = 0; i < galloc->arenas.count; i++) sizes[i] = planned ? plan.sizes[i] : 0;
    memory_plan_free(&plan);
}

static bool plan_as_reserved(ggml_gallocr_t galloc, const struct ggml_cgraph *graph, struct memory_plan *plan) {
    if (!REQUIRE_ARGUMENT(galloc, "allocator") || !REQUIRE_ARGUMENT(graph, "graph")) return false;
    if (galloc->arenas.count == 1) return plan_graph(galloc, graph, NULL, NULL, plan);
    if (!galloc->chosen || galloc->n_nodes != graph->n_nodes || galloc->n_leafs != graph->n_leafs)
        return ggml_set_error(GGML_ERROR_INVALID, "with several buffers, reserve a graph of this form first");
    return plan_graph(galloc, graph, galloc->chosen, galloc->chosen + galloc->n_nodes, plan);
}

bool ggml_gallocr_alloc_graph(ggml_gallocr_t galloc, struct ggml_cgraph *graph) {
    struct memory_plan plan = {0};
    const bool allocated = plan_as_reserved(galloc, graph, &plan) && memory_plan_reserve(&plan, &galloc->arenas) &&
                           memory_plan_apply(&plan, graph, &galloc->arenas);
    memory_plan_free(&plan);
    return allocated;
}

size_t ggml_gallocr_get_buffer_size(ggml_gallocr_t galloc, int buffer_id) {
    if (!galloc || buffer_id < 0 || buffer_id >= galloc->arenas.count) return 0;
    return ggml_backend_buffer_get_size(galloc->arenas.items[buffer_id].buffer);
}
