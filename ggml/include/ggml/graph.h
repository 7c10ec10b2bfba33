/* Graphs: the ops behind some results, each after its operands. A graph lives in a context. */
#ifndef GGML_GRAPH_H
#define GGML_GRAPH_H

#include "context.h"

GGML_BEGIN_DECLS

#define GGML_DEFAULT_GRAPH_SIZE 2048
#define GGML_MAX_GRAPH_SIZE (1 << 24)

struct ggml_cgraph;

/* A graph has room for `size` nodes (ops) and as many leaves (other tensors). `grads` must be false. */
GGML_API struct ggml_cgraph *ggml_new_graph(struct ggml_context *ctx);
GGML_API struct ggml_cgraph *ggml_new_graph_custom(struct ggml_context *ctx, size_t size, bool grads);

/* What such a graph takes from a context. */
GGML_API size_t ggml_graph_overhead(void);
GGML_API size_t ggml_graph_overhead_custom(size_t size, bool grads);

/* Appends the ops behind `tensor` that the graph lacks, operands from first to last. If `tensor` is NULL or the graph
 * is full, the graph keeps the error, and allocating or computing it fails. */
GGML_API void ggml_build_forward_expand(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor);

/* Drops every node and leaf, and the graph's own error. */
GGML_API void ggml_graph_clear(struct ggml_cgraph *cgraph);

GGML_API int ggml_graph_size(struct ggml_cgraph *cgraph);
GGML_API int ggml_graph_n_nodes(struct ggml_cgraph *cgraph);
GGML_API struct ggml_tensor **ggml_graph_nodes(struct ggml_cgraph *cgraph);
/* A negative `i` counts from the end. */
GGML_API struct ggml_tensor *ggml_graph_node(struct ggml_cgraph *cgraph, int i);
GGML_API struct ggml_tensor *ggml_graph_get_tensor(const struct ggml_cgraph *cgraph, const char *name);

GGML_END_DECLS

#endif
