#include "backend/sched/route.h"

#include "backend/sched/cutting.h"

#include <stdlib.h>

static bool make_on_one_device(struct route *route, struct ggml_cgraph *graph, const struct team *team) {
    if (!GGML_RESERVE(route->splits, route->split_capacity, 1)) return false;
    route->splits[route->n_splits++] = (struct split){.n_nodes = graph->n_nodes, .graph = graph};
    return memory_plan_make(&route->memory, graph, &team->arenas, NULL);
}

/* Leaves come first, and then each split's transfers before its nodes. `first_nodes` receives where those begin. */
static bool join_twins(struct route *route, const struct ggml_cgraph *graph, struct ggml_tensor *const *homes,
                       int *first_nodes) {
    const size_t size = route->n_twins + graph->n_entries;
    route->ctx =
        ggml_init((struct ggml_init_params){.mem_size = ggml_graph_overhead_custom(size, false), .no_alloc = true});
    route->whole = route->ctx ? ggml_new_graph_custom(route->ctx, size, false) : NULL;
    if (!route->whole) return false;

    for (int id = 0; id < graph->n_entries; id++) {
        if (homes[id] && homes[id]->op == GGML_OP_NONE) ggml_build_forward_expand(route->whole, homes[id]);
    }
    size_t transfer = 0, twin = 0;
    for (int i = 0; i < (int)route->n_splits; i++) {
        for (; transfer < route->n_transfers && route->transfers[transfer].received_before == i; transfer++)
            ggml_build_forward_expand(route->whole, route->transfers[transfer].to);
        first_nodes[i] = route->whole->n_nodes;
        for (int n_added = 0; n_added < route->splits[i].n_nodes; twin++) {
            if (!route->twins[twin]->original) continue;
            ggml_build_forward_expand(route->whole, &route->twins[twin]->tensor);
            n_added++;
        }
    }
    return cgraph_check_built(route->whole);
}

static bool extract_splits(struct route *route, const int *first_nodes) {
    for (size_t i = 0; i < route->n_splits; i++) {
        struct split *split = &route->splits[i];
        if (split->n_nodes == 0) continue;
        split->graph = cgraph_extract(route->whole, first_nodes[i], first_nodes[i] + split->n_nodes, &split->ctx);
        if (!split->graph) return false;
    }
    return true;
}

/* The caller's tensors get the memory of those that stand for them. */
static bool plan_memory(struct route *route, const struct ggml_cgraph *graph, const struct team *team,
                        const struct placement *placement, struct ggml_tensor *const *homes) {
    const struct ggml_cgraph *whole = route->whole;
    int *arena_of = ggml_heap_alloc(whole->n_entries, sizeof *arena_of);
    if (!arena_of) return false;
    for (size_t i = 0; i < route->n_twins; i++) {
        const int id = cgraph_id(whole, &route->twins[i]->tensor);
        if (id >= 0) arena_of[id] = route->twins[i]->backend;
    }
    for (int id = 0; id < graph->n_entries; id++) {
        if (homes[id]) arena_of[cgraph_id(whole, homes[id])] = placement->home[id];
    }
    const bool planned = memory_plan_make(&route->twin_memory, whole, &team->arenas, arena_of) &&
                         memory_plan_init(&route->memory, graph);
    free(arena_of);
    if (!planned) return false;
    for (int id = 0; id < graph->n_entries; id++) {
        if (homes[id]) route->memory.spots[id] = route->twin_memory.spots[cgraph_id(whole, homes[id])];
    }
    return true;
}

bool route_make(struct route *route, struct ggml_cgraph *graph, const struct team *team,
                const struct placement *placement) {
    if (!placement) return make_on_one_device(route, graph, team);
    struct ggml_tensor **homes = ggml_heap_alloc(graph->n_entries, sizeof(struct ggml_tensor *));
    const bool is_cut = homes && cut_graph(route, graph, team, placement, homes);
    int *first_nodes = is_cut ? ggml_heap_alloc(route->n_splits, sizeof *first_nodes) : NULL;
    const bool made = first_nodes && join_twins(route, graph, homes, first_nodes) &&
                      extract_splits(route, first_nodes) && plan_memory(route, graph, team, placement, homes);
    free(first_nodes);
    free(homes);
    return made;
}

const struct memory_plan *route_needs(const struct route *route) {
    return route->whole ? &route->twin_memory : &route->memory;
}

bool route_place(const struct route *route, const struct ggml_cgraph *graph, const struct arenas *arenas) {
    return (!route->whole || memory_plan_apply(&route->twin_memory, route->whole, arenas)) &&
           memory_plan_apply(&route->memory, graph, arenas);
}

int route_count_computing(const struct route *route) {
    int count = 0;
    for (size_t i = 0; i < route->n_splits; i++) count += route->splits[i].graph != NULL;
    return count;
}

bool route_plan_steps(struct route *route, const struct team *team) {
    for (struct split *split = route->splits; split < route->splits + route->n_splits; split++) {
        if (split->steps || !split->graph) continue;
        split->steps = ggml_backend_graph_plan_create(team->backends[split->backend], split->graph);
        if (!split->steps) return false;
    }
    return true;
}

void route_drop_steps(struct route *route, const struct team *team) {
    for (size_t i = 0; i < route->n_splits; i++) {
        ggml_backend_graph_plan_free(team->backends[route->splits[i].backend], route->splits[i].steps);
        route->splits[i].steps = NULL;
    }
}

void route_release(struct route *route, const struct team *team) {
    route_drop_steps(route, team);
    for (size_t i = 0; i < route->n_splits; i++) ggml_free(route->splits[i].ctx);
    for (size_t i = 0; i < route->n_twins; i++) free(route->twins[i]);
    ggml_free(route->ctx);
    memory_plan_free(&route->memory);
    memory_plan_free(&route->twin_memory);
    free(route->twins);
    free(route->transfers);
    free(route->splits);
}
