/* The scheduler: it divides graphs among backends, allocates them as ggml_gallocr does, and computes them. One thread
 * at a time may use it.
 *
 * A node runs where its weights are: a buffer that is a device's, or has GGML_BACKEND_BUFFER_USAGE_WEIGHTS. One that
 * writes in place runs where that memory is, and the others run with their neighbours. What a backend does not support
 * goes to the CPU, and operands are copied as needed. Pools and recurrent states are never copied: an op on them that
 * their backend lacks is an error. */
#ifndef GGML_SCHED_H
#define GGML_SCHED_H

#include "backend.h"

GGML_BEGIN_DECLS

typedef struct ggml_backend_sched *ggml_backend_sched_t;

/* Takes 1 to 32 backends, the most preferred first, which must outlive the scheduler. Of several with one device, the
 * first does the work. NULL `bufts` means their own types. Graphs may be of any size. `parallel` lets started plans
 * overlap. With `op_offload`, large products whose weights are the CPU's go to a device that asks for them. */
GGML_API ggml_backend_sched_t ggml_backend_sched_new(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts,
                                                     int n_backends, size_t graph_size, bool parallel, bool op_offload);

/* Also frees the plans that remain. */
GGML_API void ggml_backend_sched_free(ggml_backend_sched_t sched);

GGML_API int ggml_backend_sched_get_n_backends(ggml_backend_sched_t sched);
GGML_API ggml_backend_t ggml_backend_sched_get_backend(ggml_backend_sched_t sched, int i);
GGML_API ggml_backend_buffer_type_t ggml_backend_sched_get_buffer_type(ggml_backend_sched_t sched,
                                                                       ggml_backend_t backend);
GGML_API size_t ggml_backend_sched_get_buffer_size(ggml_backend_sched_t sched, ggml_backend_t backend);

/* How many plans may be under way at once, and into how many runs of nodes the allocated graph was cut. */
GGML_API int ggml_backend_sched_get_n_copies(ggml_backend_sched_t sched);
GGML_API int ggml_backend_sched_get_n_splits(ggml_backend_sched_t sched);

/* Holds until the next reset, if the backend supports the node. Asking for one that the scheduler lacks fails the
 * compute. */
GGML_API void ggml_backend_sched_set_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node,
                                                    ggml_backend_t backend);
/* What was chosen for the allocated graph, or else asked for; NULL if neither. */
GGML_API ggml_backend_t ggml_backend_sched_get_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node);

/* Grows the compute buffers to fit a graph, or only writes the size that it needs for each backend. */
GGML_API bool ggml_backend_sched_reserve(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph);
GGML_API void ggml_backend_sched_reserve_size(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph,
                                              size_t *sizes);

/* Asked about each node (`ask` is true), it returns whether it wants to see it. It is called again for such a node as
 * soon as that is computed, and then returns false to end the compute with GGML_STATUS_ABORTED. */
typedef bool (*ggml_backend_sched_eval_callback)(struct ggml_tensor *t, bool ask, void *user_data);

/* While a callback is set, every compute plans anew. With several devices it is not asked about views. */
GGML_API void ggml_backend_sched_set_eval_callback(ggml_backend_sched_t sched,
                                                   ggml_backend_sched_eval_callback callback, void *user_data);

/* One graph at a time: allocate it, set its inputs, compute it, read its outputs. */

/* Only divides the graph, so that its splits and its tensors' backends can be asked for. */
GGML_API void ggml_backend_sched_split_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API bool ggml_backend_sched_alloc_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
/* Allocates the graph first, unless it is the one that is allocated. */
GGML_API enum ggml_status ggml_backend_sched_graph_compute(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API void ggml_backend_sched_synchronize(ggml_backend_sched_t sched);
/* Forgets the allocated graph and the backends that were asked for. Plans stay. */
GGML_API void ggml_backend_sched_reset(ggml_backend_sched_t sched);

/* Plans: a graph that is allocated and planned once, and replayed without allocating.
 *
 * All graphs and plans of a scheduler share its compute buffers. So set a plan's inputs, compute it and read its
 * outputs before you use or make another. When a buffer grows the plans move with it: read a tensor's `data` anew each
 * time.
 */
typedef struct ggml_backend_sched_plan *ggml_backend_sched_plan_t;

/* The graph and its tensors must outlive the plan. The tensors that it places must belong to no other plan. */
GGML_API ggml_backend_sched_plan_t ggml_backend_sched_plan_new(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API enum ggml_status ggml_backend_sched_plan_compute(ggml_backend_sched_plan_t plan);
GGML_API void ggml_backend_sched_plan_free(ggml_backend_sched_plan_t plan);
GGML_API int ggml_backend_sched_plan_n_splits(ggml_backend_sched_plan_t plan);

/* A pipeline. Starting a plan returns once its inputs in host memory may change, and a device then takes up this start
 * while later devices finish earlier ones. Give the outputs host memory of their own, and read them after the finish.
 * A failure, which any later start or the finish may report, ends all that were started. */
GGML_API enum ggml_status ggml_backend_sched_plan_start(ggml_backend_sched_plan_t plan);
GGML_API enum ggml_status ggml_backend_sched_finish(ggml_backend_sched_t sched);

GGML_END_DECLS

#endif
