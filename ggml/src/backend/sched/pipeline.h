/* Running routes, several at once, from one thread.
 *
 * Each start moves the earlier runs one split on, so consecutive runs are on consecutive backends. They can share the
 * compute buffers, and see each other's writes in order, because a run enters a backend only after every earlier run
 * has queued its last split there. */
#pragma once

#include "backend/sched/staging.h"

struct observer {
    ggml_backend_sched_eval_callback callback;
    void *data;
};

struct run {
    struct route *route;
    int next_split;
};

struct pipeline {
    const struct team *team;
    struct staging staging;
    struct observer observer;
    struct run runs[MAX_BACKENDS]; /* a ring, by staging slot */
    int oldest, n_runs;
};

/* The route is placed and staged. Without an observer it has its steps. After a failure no run is left. */
enum ggml_status pipeline_start(struct pipeline *pipeline, struct route *route);
enum ggml_status pipeline_finish(struct pipeline *pipeline);

/* Ends every run, unless `status` is a success. Returns it. */
enum ggml_status pipeline_abandon(struct pipeline *pipeline, enum ggml_status status);
