/* Choosing the backend of each node, and of each tensor's memory. */
#pragma once

#include "backend/sched/team.h"
#include "core/graph.h"

/* By id in the graph. */
struct placement {
    int *runs_on; /* of a node that computes */
    int *home;    /* of a tensor that owns memory */
};

/* Release it even after a failure. */
bool placement_make(struct placement *placement, const struct ggml_cgraph *graph, const struct team *team);
void placement_release(struct placement *placement);
