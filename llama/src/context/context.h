/* A context and its parts. */
#pragma once

#include "adapter/adapters.h"
#include "context/graph_cache.h"
#include "context/micro_batch.h"
#include "context/outputs.h"
#include "memory/memory.h"
#include "model/model.h"

struct counter {
    int64_t microseconds;
    int64_t tokens;
};

struct perf {
    int64_t start_us;
    struct counter prompt, generation;
    int64_t n_reused;
    int32_t n_splits; /* of the latest micro-batch */
};

struct llama_context {
    const struct llama_model *model;
    struct llama_context_params params; /* the values in effect */
    bool is_causal;
    bool is_encoding; /* an encoder-decoder is within llama_encode */
    struct rope rope;
    struct adapters adapters;
    struct runner runner;
    struct llama_memory_i memory;
    struct micro_batch micro_batch;
    struct graph_cache graphs;
    struct outputs outputs;
    struct perf perf;
};

/* Where the current batch goes. */
static inline struct llama_memory_i *memory_in_use(const struct llama_context *ctx) {
    return ctx->is_encoding ? ctx->memory.sources : (struct llama_memory_i *)&ctx->memory;
}

static inline bool attends_causally(const struct llama_context *ctx) { return ctx->is_causal && !ctx->is_encoding; }

static inline bool gives_embeddings(const struct llama_context *ctx) {
    return ctx->params.embeddings || ctx->model->arch->is_encoder || ctx->is_encoding;
}
