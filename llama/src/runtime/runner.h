/* Computing a context's graphs: its backends, scheduler and threads. */
#pragma once

#include "runtime/devices.h"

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
    ggml_backend_t backends[MAX_DEVICES + 1];
    int n_backends;
    ggml_backend_t cpu; /* the last of them */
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

/* Release it even after a failure. */
bool runner_init(struct runner *runner, const struct device_list *devices, bool op_offload);
void runner_release(struct runner *runner);

static inline bool runner_has_devices(const struct runner *runner) { return runner->n_backends > 1; }

/* On the CPU a start does all the work. With devices it returns once the inputs may change, and its failure may show
 * only at a later start or the finish. */
enum ggml_status runner_start(struct runner *runner, struct graph *graph, enum run_kind kind);
enum ggml_status runner_finish(struct runner *runner);
enum ggml_status runner_compute(struct runner *runner, struct graph *graph, enum run_kind kind);

/* Call it before touching what started graphs use. The next start or finish reports a failure. */
void runner_wait(const struct runner *runner);
