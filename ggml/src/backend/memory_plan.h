/* Where a graph's tensors go in compute buffers, so that those needed at the same time never overlap. */
#pragma once

#include "backend/arena.h"
#include "core/graph.h"

struct spot {
    int arena; /* NO_ARENA for a view, or a tensor with memory from elsewhere */
    size_t offset;
};

struct memory_plan {
    size_t sizes[MAX_ARENAS];
    struct spot *spots; /* by id in the graph */
    int n_spots;
};

/* A plan that places nothing yet. Release a plan with memory_plan_free, also after a failure. */
bool memory_plan_init(struct memory_plan *plan, const struct ggml_cgraph *graph);
void memory_plan_free(struct memory_plan *plan);

/* Plans the tensors that the arenas may place, and changes none of them. `arena_of` goes by id; NULL means the first.
 */
bool memory_plan_make(struct memory_plan *plan, const struct ggml_cgraph *graph, const struct arenas *arenas,
                      const int *arena_of);

bool memory_plan_fits(const struct memory_plan *plan, const struct arenas *arenas);
bool memory_plan_reserve(const struct memory_plan *plan, struct arenas *arenas);

/* Points the graph's tensors and views into arenas that it fits. */
bool memory_plan_apply(const struct memory_plan *plan, const struct ggml_cgraph *graph, const struct arenas *arenas);
