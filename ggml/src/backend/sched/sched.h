/* The scheduler and its plans. */
#pragma once

#include "backend/sched/pipeline.h"

#include <sys/queue.h>

struct ggml_backend_sched_plan {
    ggml_backend_sched_t sched;
    struct ggml_cgraph *graph;
    struct route route;
    bool is_placed;
    LIST_ENTRY(ggml_backend_sched_plan) link;
};

struct ggml_backend_sched {
    struct team team;
    struct pipeline pipeline;
    struct ggml_error unreported; /* of started plans that a call without a status had to finish */
    LIST_HEAD(, ggml_backend_sched_plan) plans;

    /* The one graph of the calls without a plan. The caller may have freed it, so it is not among `plans`. */
    struct ggml_backend_sched_plan current;
    struct assignments choices; /* for its tensors */
};

/* Divides the graph and plans its memory. `choices` may be NULL. Release the plan even after a failure. */
bool plan_init(struct ggml_backend_sched_plan *plan, ggml_backend_sched_t sched, struct ggml_cgraph *graph,
               struct assignments *choices);
void plan_release(struct ggml_backend_sched_plan *plan);

/* Grows the buffers to fit the plan, which moves the others. Placing also points its tensors into them. */
bool plan_reserve(const struct ggml_backend_sched_plan *plan);
bool plan_place(struct ggml_backend_sched_plan *plan);

bool assignments_add(struct assignments *assignments, const struct ggml_tensor *tensor, int backend);
