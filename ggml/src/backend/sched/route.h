/* A graph cut into splits, which are runs of nodes on one backend, with the transfers between them.
 *
 * The caller's tensors are not changed. The splits consist of twins of its nodes, whose operands are on their own
 * backend: the tensor itself, or a copy that a transfer fills. */
#pragma once

#include "backend/memory_plan.h"
#include "backend/sched/placement.h"

struct twin {
    struct ggml_tensor tensor;
    struct ggml_tensor *original; /* of a node that computes */
    int backend;
};

enum { AT_START = -1 };

enum transfer_path {
    PATH_STAGED,   /* through its own part of the staging memory */
    PATH_DIRECT,   /* straight into the caller's host memory, because it is large */
    PATH_STREAMED, /* weights, piece by piece just before they are needed */
};

struct transfer {
    const struct ggml_tensor *from;
    struct ggml_tensor *to; /* a node whose operand is `from`, so that the memory plan sees the transfer */
    int sent_after;         /* a split, or AT_START for host memory */
    int received_before;
    enum transfer_path path;
    size_t staging_offset;
};

struct split {
    int backend;
    int n_nodes;
    bool only_delivers; /* results, into host memory that is the caller's */
    struct ggml_cgraph *graph;
    struct ggml_context *ctx;        /* of the graph, unless that is the caller's */
    ggml_backend_graph_plan_t steps; /* made when first needed */
    uint64_t marks[MAX_BACKENDS];    /* for each place in the pipeline */
};

struct route {
    struct split *splits;
    size_t n_splits, split_capacity;
    struct transfer *transfers; /* in the order of their receipt */
    size_t n_transfers, transfer_capacity;
    size_t staging_size;
    bool streams;

    struct twin **twins;
    size_t n_twins, twin_capacity;
    struct ggml_context *ctx;
    struct ggml_cgraph *whole; /* transfers and twins in the order of the work; NULL with one device */

    struct memory_plan memory, twin_memory; /* for the caller's graph, and for `whole` */
};

/* Release the route even after a failure. `placement` is NULL with one device. */
bool route_make(struct route *route, struct ggml_cgraph *graph, const struct team *team,
                const struct placement *placement);
void route_release(struct route *route, const struct team *team);

int route_count_computing(const struct route *route);

/* What the compute buffers must hold, and pointing the graph's tensors and their twins into them. */
const struct memory_plan *route_needs(const struct route *route);
bool route_place(const struct route *route, const struct ggml_cgraph *graph, const struct arenas *arenas);

/* The backends' own plans, which hold only while the tensors stay where they are. */
bool route_plan_steps(struct route *route, const struct team *team);
void route_drop_steps(struct route *route, const struct team *team);
