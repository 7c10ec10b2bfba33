/* The scheduler: it allocates graphs as ggml_gallocr does, and computes them. One thread at a time may use it. */
#ifndef GGML_SCHED_H
#define GGML_SCHED_H

#include "backend.h"

GGML_BEGIN_DECLS

typedef struct ggml_backend_sched *ggml_backend_sched_t;

/* Takes 1 to 16 backends of one device, which must outlive the scheduler; the first computes everything. NULL `bufts`
 * means its own type. Graphs may be of any size, and with one device `parallel` and `op_offload` change nothing. */
GGML_API ggml_backend_sched_t ggml_backend_sched_new(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts,
                                                     int n_backends, size_t graph_size, bool parallel, bool op_offload);

/* Also frees the plans that remain. */
GGML_API void ggml_backend_sched_free(ggml_backend_sched_t sched);

GGML_API int ggml_backend_sched_get_n_backends(ggml_backend_sched_t sched);
GGML_API ggml_backend_t ggml_backend_sched_get_backend(ggml_backend_sched_t sched, int i);
GGML_API ggml_backend_buffer_type_t ggml_backend_sched_get_buffer_type(ggml_backend_sched_t sched,
                                                                       ggml_backend_t backend);
GGML_API size_t ggml_backend_sched_get_buffer_size(ggml_backend_sched_t sched, ggml_backend_t backend);

/* With one device there is one copy of each input, and one split once a graph is allocated. */
GGML_API int ggml_backend_sched_get_n_copies(ggml_backend_sched_t sched);
GGML_API int ggml_backend_sched_get_n_splits(ggml_backend_sched_t sched);

/* Every node runs on the first backend. Asking for one that the scheduler lacks fails the compute. */
GGML_API void ggml_backend_sched_set_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node,
                                                    ggml_backend_t backend);
GGML_API ggml_backend_t ggml_backend_sched_get_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node);

/* Grows the compute buffer to fit a graph, or only writes the size that it needs for each backend. */
GGML_API bool ggml_backend_sched_reserve(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph);
GGML_API void ggml_backend_sched_reserve_size(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph,
                                              size_t *sizes);

/* Asked about each node (`ask` is true), it returns whether it wants to see it. It is called again for such a node as
 * soon as that is computed, and then returns false to end the compute with GGML_STATUS_ABORTED. */
typedef bool (*ggml_backend_sched_eval_callback)(struct ggml_tensor *t, bool ask, void *user_data);

/* While a callback is set, every compute plans anew. */
GGML_API void ggml_backend_sched_set_eval_callback(ggml_backend_sched_t sched,
                                                   ggml_backend_sched_eval_callback callback, void *user_data);

/* One graph at a time: allocate it, set its inputs, compute it, read its outputs. */

GGML_API bool ggml_backend_sched_alloc_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
/* Allocates the graph first, unless it is the one that is allocated. */
GGML_API enum ggml_status ggml_backend_sched_graph_compute(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API void ggml_backend_sched_synchronize(ggml_backend_sched_t sched);
/* Forgets the allocated graph. Plans stay. */
GGML_API void ggml_backend_sched_reset(ggml_backend_sched_t sched);

/* Plans: a graph that is allocated and planned once, and replayed without allocating.
 *
 * All graphs and plans of a scheduler share its compute buffer. So set a plan's inputs, compute it and read its outputs
 * before you use or make another. When the buffer grows the plans move with it: read a tensor's `data` anew each time.
 */
typedef struct ggml_backend_sched_plan *ggml_backend_sched_plan_t;

/* The graph and its tensors must outlive the plan. The tensors that it places must belong to no other plan. */
GGML_API ggml_backend_sched_plan_t ggml_backend_sched_plan_new(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API enum ggml_status ggml_backend_sched_plan_compute(ggml_backend_sched_plan_t plan);
GGML_API void ggml_backend_sched_plan_free(ggml_backend_sched_plan_t plan);

GGML_END_DECLS

#endif
