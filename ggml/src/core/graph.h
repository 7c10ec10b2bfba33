/* A graph's insides, for allocators and backends. */
#pragma once

#include "ggml.h"

/* What a graph knows of one of its nodes or leaves. */
struct cgraph_entry {
    struct ggml_tensor *tensor;
    int32_t n_uses;
    int32_t reached_from; /* these two make the walk's stack, so that a deep graph needs no recursion */
    int32_t next_operand;
};

struct cgraph_gradient {
    struct ggml_tensor *value, *accumulator;
};

struct ggml_cgraph {
    int size;
    int n_nodes;
    int n_leafs;
    struct ggml_tensor **nodes; /* each after its operands; views are nodes too */
    struct ggml_tensor **leafs;

    int n_entries;
    struct cgraph_entry *entries; /* a tensor's index here is its id */
    int32_t *id_table;            /* hashed by address: id + 1, or 0 if free */
    size_t id_table_size;
    struct cgraph_gradient *gradients; /* by id; NULL if the graph was made without */

    bool marks_all_outputs; /* set where a graph stands for another, whose buffers it does not know */

    const struct ggml_context *ctx;
    struct ggml_error error; /* the first failure to build it */
};

/* A number below n_entries, or -1 if the tensor is not in the graph. */
int cgraph_id(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor);

/* How many operands of the graph's nodes are `tensor`. A view of it counts once, however often the view is used. */
int cgraph_use_count(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor);

/* Whether `tensor` owns its memory, one node reads it and the caller does not, so that a fused kernel need not write
 * it. The caller may read any tensor whose memory is not a graph allocator's. */
bool cgraph_is_private(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor);

/* Nodes [first, end) as a graph that shares the arrays and the use counts of the whole. */
struct ggml_cgraph cgraph_slice(const struct ggml_cgraph *graph, int first, int end);

/* The same nodes as a graph of their own in a new context, which `*ctx` receives. Their other operands, and the owners
 * of their memory, become its leaves. Use counts stay those of the whole. */
struct ggml_cgraph *cgraph_extract(const struct ggml_cgraph *graph, int first, int end, struct ggml_context **ctx);

/* Fails with the error of the graph or of its context, if there is one. Accepts NULL. */
bool cgraph_check_built(const struct ggml_cgraph *graph);

/* Also fails if a tensor bears the mark of a failed write. It is cheap enough for every replay. */
bool cgraph_check_written(const struct ggml_cgraph *graph);

/* Also fails if a tensor has no memory. */
bool cgraph_check_ready(const struct ggml_cgraph *graph);
