/* Planned graphs, kept for replay. Lengths, positions and pages are inputs, so one graph serves every micro-batch of
 * the same counts. */
#pragma once

#include "blocks/builder.h"

enum { GRAPH_CACHE_SIZE = 16 };

struct graph_key {
    int32_t n_tokens, n_outputs;
    const float *destination;
    bool has_ids, is_encoding;
    enum output_kind output_kind;
};

struct cached_graph {
    struct graph_key key;
    struct graph graph;
    uint64_t last_use;
};

struct graph_cache {
    struct cached_graph entries[GRAPH_CACHE_SIZE];
    uint64_t clock;
};

/* Builds a graph for the context's current micro-batch. Release it even after a failure. */
bool graph_build(struct graph *graph, const struct llama_context *ctx);

/* The graph of the context's current micro-batch, built in place of the least recently used if it is new. */
struct graph *graph_for_micro_batch(struct llama_context *ctx);
void graph_cache_release(struct graph_cache *cache);
