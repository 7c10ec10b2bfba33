/* Fusion on a GPU: the elementwise ops that follow a node become steps of its result. */
#pragma once

#include "gpu/arguments.h"

GGML_BEGIN_DECLS

/* A node and those that were fused with it. Only `out`, the last of them, is written. */
struct gpu_chain {
    const struct ggml_tensor *node, *out;
    struct ggml_tensor *const *nodes;
    size_t n_nodes;
    struct gpu_result result;
};

/* What a kernel allows. */
enum gpu_fusion {
    GPU_FUSES_NOTHING,
    GPU_FUSES_APART,    /* the result must lie apart from the node's operands */
    GPU_FUSES_IN_PLACE, /* or be exactly the first of them */
    GPU_FUSES_ITSELF,   /* as that, and the node is elementwise: it begins the steps */
};

/* The chain that starts at nodes[0]. The list holds only nodes that have work to do, and ends with NULL. */
struct gpu_chain gpu_chain_at(const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes,
                              enum gpu_fusion fusion);

/* Whether one of the chains writes memory that the other reads or writes. */
bool gpu_chains_conflict(const struct gpu_chain *a, const struct gpu_chain *b);

/* In these a tensor may be NULL. */
bool gpu_chain_writes(const struct gpu_chain *chain, const struct ggml_tensor *tensor);
bool gpu_tensors_overlap(const struct ggml_tensor *a, const struct ggml_tensor *b);

GGML_END_DECLS
