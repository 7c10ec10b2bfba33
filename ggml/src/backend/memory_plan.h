/* Where a graph's tensors go in a compute buffer, so that those needed at the same time never overlap. */
#pragma once

#include "core/graph.h"

#define NOT_PLACED SIZE_MAX

struct memory_plan {
    size_t size;
    size_t *offsets; /* by id in the graph; NOT_PLACED for a view, or a tensor with memory from elsewhere */
    int n_offsets;
};

/* Plans the tensors that have no memory or are in `buffer`, which may be NULL. It changes none of them.
 * Release the plan with memory_plan_free, also after a failure. */
bool memory_plan_make(struct memory_plan *plan, const struct ggml_cgraph *graph, ggml_backend_buffer_type_t type,
                      ggml_backend_buffer_t buffer);
void memory_plan_free(struct memory_plan *plan);

/* Points the graph's tensors and views into `buffer`, which holds at least plan->size bytes. */
bool memory_plan_apply(const struct memory_plan *plan, const struct ggml_cgraph *graph, ggml_backend_buffer_t buffer);
