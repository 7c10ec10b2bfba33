/* Graphs: the ops behind some results, each after its operands. A graph lives in a context. */
#ifndef GGML_GRAPH_H
#define GGML_GRAPH_H

#include "context.h"

GGML_BEGIN_DECLS

#define GGML_DEFAULT_GRAPH_SIZE 2048
#define GGML_MAX_GRAPH_SIZE (1 << 24)

struct ggml_cgraph;

/* A graph has room for `size` nodes (ops) and as many leaves (other tensors). With `grads` it can hold gradients. */
GGML_API struct ggml_cgraph *ggml_new_graph(struct ggml_context *ctx);
GGML_API struct ggml_cgraph *ggml_new_graph_custom(struct ggml_context *ctx, size_t size, bool grads);

/* What such a graph takes from a context. */
GGML_API size_t ggml_graph_overhead(void);
GGML_API size_t ggml_graph_overhead_custom(size_t size, bool grads);

/* Appends the ops behind `tensor` that the graph lacks, operands from first to last. If `tensor` is NULL or the graph
 * is full, the graph keeps the error, and allocating or computing it fails. */
GGML_API void ggml_build_forward_expand(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor);

/* ggml_build_forward_expand for `tensors[idx]`, which it returns. Of the other tensors only the leaves join the graph,
 * so that the program may write the inputs of every choice. A wrong `idx` leaves its error in the graph. */
GGML_API struct ggml_tensor *ggml_build_forward_select(struct ggml_cgraph *cgraph, struct ggml_tensor **tensors,
                                                       int n_tensors, int idx);

/* Appends one node, whose operands must have their values from elsewhere. */
GGML_API void ggml_graph_add_node(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor);

/* Gives `dst` the nodes, leaves and gradients of `src`; the tensors are shared. If they do not fit, `dst` keeps the
 * error. ggml_graph_dup makes such a copy of the same size, with room for gradients if asked or if `cgraph` has it. */
GGML_API void ggml_graph_cpy(struct ggml_cgraph *src, struct ggml_cgraph *dst);
GGML_API struct ggml_cgraph *ggml_graph_dup(struct ggml_context *ctx, struct ggml_cgraph *cgraph, bool force_grads);

/* Drops every node and leaf, and the graph's own error. */
GGML_API void ggml_graph_clear(struct ggml_cgraph *cgraph);

GGML_API int ggml_graph_size(struct ggml_cgraph *cgraph);
GGML_API int ggml_graph_n_nodes(struct ggml_cgraph *cgraph);
GGML_API struct ggml_tensor **ggml_graph_nodes(struct ggml_cgraph *cgraph);
/* A negative `i` counts from the end. */
GGML_API struct ggml_tensor *ggml_graph_node(struct ggml_cgraph *cgraph, int i);
GGML_API struct ggml_tensor *ggml_graph_get_tensor(const struct ggml_cgraph *cgraph, const char *name);

/* Logs a line for each node and leaf. */
GGML_API void ggml_graph_print(const struct ggml_cgraph *cgraph);

/* Writes `gb` for Graphviz. Nodes that are not in `cgraph`, the forward graph or NULL, are grey. A failure sets the
 * error and leaves the file as it was. */
GGML_API void ggml_graph_dump_dot(const struct ggml_cgraph *gb, const struct ggml_cgraph *cgraph, const char *filename);

/* Gradients. Mark the F32 leaves to train and the scalar to minimize before they join a graph. */

GGML_API void ggml_set_param(struct ggml_tensor *tensor);
GGML_API void ggml_set_loss(struct ggml_tensor *tensor);

/* Appends the gradient of the loss for each parameter to a graph made with `grads`. Parameters count as nodes.
 * `grad_accs` is NULL or has an entry for each node: NULL, or a tensor to which that node's gradient is added.
 * An op without a gradient, or one that works in place, leaves its error in the graph. */
GGML_API void ggml_build_backward_expand(struct ggml_context *ctx, struct ggml_cgraph *cgraph,
                                         struct ggml_tensor **grad_accs);

/* Sets the gradient of the loss to 1, and other accumulators and AdamW's moments to 0. Call it once the graph has its
 * memory, before it is computed. */
GGML_API void ggml_graph_reset(struct ggml_cgraph *cgraph);

/* NULL if the node has none. */
GGML_API struct ggml_tensor *ggml_graph_get_grad(const struct ggml_cgraph *cgraph, const struct ggml_tensor *node);
GGML_API struct ggml_tensor *ggml_graph_get_grad_acc(const struct ggml_cgraph *cgraph, const struct ggml_tensor *node);

GGML_END_DECLS

#endif
