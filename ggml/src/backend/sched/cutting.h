#pragma once

#include "backend/sched/route.h"

/* Gives the route its splits, transfers and twins. `homes` receives, by id, what stands for each owner of memory. */
bool cut_graph(struct route *route, const struct ggml_cgraph *graph, const struct team *team,
               const struct placement *placement, struct ggml_tensor **homes);
