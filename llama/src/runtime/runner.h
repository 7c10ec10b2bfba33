/* Computing a context's graphs: its backend, scheduler and threads. */
#pragma once

#include "llama.h"

/* A graph with the ggml context that holds it. It is planned when it first runs. */
struct graph {
    struct ggml_context *ctx;
    struct ggml_cgraph *nodes;
    ggml_backend_sched_plan_t plan;
};

bool graph_init(struct graph *graph, size_t max_tensors);
void graph_release(struct graph *graph);

/* Appends the ops behind `tensor` now. The backend fuses neighbours, so the order of these calls matters for speed. */
struct ggml_tensor *graph_emit(const struct graph *graph, struct ggml_tensor *tensor);

/* Makes `tensor` use the caller's memory, so that nothing is copied into or out of the graph. */
struct ggml_tensor *tensor_placed_at(struct ggml_tensor *tensor, const void *data);

/* An I32 input {row_size, n_rows} over the caller's array. */
struct ggml_tensor *graph_indices(const struct graph *graph, const void *data, int64_t row_size, int64_t n_rows);

struct thread_choice {
    int32_t count;
    ggml_threadpool_t pool; /* the caller's, or NULL */
};

struct runner {
    ggml_backend_t backend;
    ggml_backend_sched_t sched;
    struct thread_choice single, batch;
    ggml_abort_callback abort_callback;
    void *abort_callback_data;
};

enum run_kind {
    RUN_ONE_TOKEN,
    RUN_BATCH,
    RUN_EDIT, /* of the memory; it cannot be aborted */
};

bool runner_init(struct runner *runner);
void runner_release(struct runner *runner);
enum ggml_status runner_compute(struct runner *runner, struct graph *graph, enum run_kind kind);
