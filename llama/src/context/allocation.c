#include "context/allocation.h"

#include "model/model.h"

static bool build_trial(struct graph *graph, struct llama_context *ctx) {
    struct micro_batch *micro = &ctx->micro_batch;
    micro->has_ids = true;
    micro->tokens.count = (int32_t)ctx->params.n_ubatch;
    micro->outputs.count = 1;
    ctx->outputs.kind = gives_embeddings(ctx) ? OUTPUT_HIDDEN_STATES : OUTPUT_LOGITS;
    return graph_build(graph, ctx);
}

static bool uses(const struct ggml_tensor *node, const struct ggml_tensor *pool) {
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        if (node->src[k] && (node->src[k] == pool || node->src[k]->view_src == pool)) return true;
    }
    return false;
}

/* The order of a pool's bytes belongs to its backend, so one backend has to do every op on it. */
static void keep_refused_pools_on_host(struct residents *pools, struct ggml_cgraph *graph) {
    for (struct resident *pool = pools->items; pool < pools->items + pools->count; pool++) {
        ggml_backend_dev_t device = device_of(pool->type);
        for (int i = 0; device && i < ggml_graph_n_nodes(graph); i++) {
            const struct ggml_tensor *node = ggml_graph_node(graph, i);
            if (uses(node, pool->tensor) && !ggml_backend_dev_supports_op(device, node))
                pool->type = ggml_backend_cpu_buffer_type();
        }
    }
}

static bool allocate_pools(struct llama_context *ctx) {
    return residents_allocate(&ctx->memory.residents, GGML_BACKEND_BUFFER_USAGE_ANY) ||
           ggml_prefix_error("memory for %u tokens", ctx->params.n_ctx);
}

static bool try_encoder(struct llama_context *ctx) {
    struct graph trial;
    ctx->is_encoding = true;
    const bool ok = build_trial(&trial, ctx);
    ctx->is_encoding = false;
    if (ok) keep_refused_pools_on_host(&ctx->memory.residents, trial.nodes);
    graph_release(&trial);
    return ok;
}

bool context_allocate(struct llama_context *ctx) {
    if (!runner_has_devices(&ctx->runner)) return allocate_pools(ctx);
    if (ctx->memory.sources && !try_encoder(ctx)) return false;
    struct graph trial;
    bool ok = build_trial(&trial, ctx);
    if (ok) keep_refused_pools_on_host(&ctx->memory.residents, trial.nodes);
    ok = ok && allocate_pools(ctx) && ggml_backend_sched_reserve(ctx->runner.sched, trial.nodes);
    /* A kernel may read unused slots of a page and give them no weight, which would not hide a NaN. */
    if (ok) residents_clear(&ctx->memory.residents);
    graph_release(&trial);
    return ok;
}
