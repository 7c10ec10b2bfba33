#include "context/context.h"

#include <stdlib.h>

#include "context/allocation.h"
#include "context/pooling.h"
#include "model/model.h"
#include "runtime/limits.h"

struct llama_context_params llama_context_default_params(void) {
    return (struct llama_context_params){
        .n_ctx = 512,
        .n_batch = 2048,
        .n_ubatch = 512,
        .n_seq_max = 1,
        .n_threads = ggml_cpu_default_threads(),
        .n_threads_batch = ggml_cpu_default_threads(),
        .rope_scaling_type = LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED,
        .pooling_type = LLAMA_POOLING_TYPE_UNSPECIFIED,
        .attention_type = LLAMA_ATTENTION_TYPE_UNSPECIFIED,
        .flash_attn_type = LLAMA_FLASH_ATTN_TYPE_AUTO,
        .yarn_ext_factor = -1.0f,
        .yarn_attn_factor = -1.0f,
        .yarn_beta_fast = -1.0f,
        .yarn_beta_slow = -1.0f,
        .defrag_thold = -1.0f,
        .type_k = GGML_TYPE_F16,
        .type_v = GGML_TYPE_F16,
        .offload_kqv = true,
        .no_perf = true,
        .op_offload = true,
        .swa_full = true,
    };
}

const char *llama_flash_attn_type_name(enum llama_flash_attn_type flash_attn_type) {
    switch (flash_attn_type) {
    case LLAMA_FLASH_ATTN_TYPE_AUTO: return "auto";
    case LLAMA_FLASH_ATTN_TYPE_DISABLED: return "disabled";
    case LLAMA_FLASH_ATTN_TYPE_ENABLED: return "enabled";
    }
    return NULL;
}

static bool check_supported(const struct llama_model *model, const struct llama_context_params *params) {
    if (!model || !model->arch) return ggml_set_error(GGML_ERROR_INVALID, "a context needs a model with weights");
    const char *refused = NULL;
    if (params->ctx_type != LLAMA_CONTEXT_TYPE_DEFAULT) refused = "multi-token prediction";
    if (params->n_samplers > 0) refused = "sampling inside the graph";
    return !refused || ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s is not supported", refused);
}

static bool resolve_sizes(const struct llama_model *model, struct llama_context_params *params) {
    if (params->n_ctx == 0) params->n_ctx = model->offload.n_ctx;
    if (params->n_seq_max == 0) params->n_seq_max = 1;
    if (params->n_ctx > MAX_CONTEXT) {
        return ggml_set_error(GGML_ERROR_LIMIT, "a context of %u tokens is over the limit of %d", params->n_ctx,
                              MAX_CONTEXT);
    }
    if (params->n_seq_max > MAX_SEQUENCES) {
        return ggml_set_error(GGML_ERROR_LIMIT, "%u sequences are over the limit of %d", params->n_seq_max,
                              MAX_SEQUENCES);
    }
    if (params->n_batch == 0) return ggml_set_error(GGML_ERROR_INVALID, "n_batch must be at least 1");
    params->n_ctx = GGML_PAD(params->n_ctx, GGML_PAGE_SLOTS);
    params->n_batch = GGML_MIN(params->n_batch, params->n_ctx);
    params->n_ubatch = params->n_ubatch == 0 ? params->n_batch : GGML_MIN(params->n_ubatch, params->n_batch);
    return true;
}

static bool init_parts(struct llama_context *ctx) {
    const struct llama_context_params *params = &ctx->params;
    return rope_configure(&ctx->rope, ctx->model, params) &&
           runner_init(&ctx->runner, &ctx->model->offload.devices, params->op_offload) &&
           memory_init(&ctx->memory, ctx->model, params, &ctx->runner, &ctx->rope) &&
           micro_batch_init(&ctx->micro_batch, (int32_t)params->n_batch) &&
           outputs_init(&ctx->outputs, (int32_t)params->n_batch) && context_allocate(ctx);
}

struct llama_context *llama_init_from_model(struct llama_model *model, struct llama_context_params params) {
    if (!check_supported(model, &params) || !resolve_sizes(model, &params) ||
        !pooling_resolve(model, &params.pooling_type))
        return NULL;
    struct llama_context *ctx = ggml_heap_alloc(1, sizeof *ctx);
    if (!ctx) return NULL;
    ctx->model = model;
    ctx->params = params;
    if (!init_parts(ctx)) {
        llama_free(ctx);
        return NULL;
    }
    ggml_backend_sched_set_eval_callback(ctx->runner.sched, params.cb_eval, params.cb_eval_user_data);
    llama_set_causal_attn(ctx, params.attention_type == LLAMA_ATTENTION_TYPE_UNSPECIFIED
                                   ? model->shape.is_causal
                                   : params.attention_type == LLAMA_ATTENTION_TYPE_CAUSAL);
    llama_set_n_threads(ctx, params.n_threads, params.n_threads_batch);
    llama_set_abort_callback(ctx, params.abort_callback, params.abort_callback_data);
    llama_perf_context_reset(ctx);
    return ctx;
}

void llama_free(struct llama_context *ctx) {
    if (!ctx) return;
    graph_cache_release(&ctx->graphs);
    outputs_release(&ctx->outputs);
    micro_batch_release(&ctx->micro_batch);
    memory_release(&ctx->memory);
    runner_release(&ctx->runner);
    adapters_release(&ctx->adapters);
    rope_release(&ctx->rope);
    free(ctx);
}

const struct llama_model *llama_get_model(const struct llama_context *ctx) { return ctx ? ctx->model : NULL; }

llama_memory_t llama_get_memory(const struct llama_context *ctx) { return ctx ? (llama_memory_t)&ctx->memory : NULL; }

uint32_t llama_n_ctx(const struct llama_context *ctx) { return ctx ? ctx->params.n_ctx : 0; }

uint32_t llama_n_ctx_seq(const struct llama_context *ctx) { return llama_n_ctx(ctx); }

uint32_t llama_n_batch(const struct llama_context *ctx) { return ctx ? ctx->params.n_batch : 0; }

uint32_t llama_n_ubatch(const struct llama_context *ctx) { return ctx ? ctx->params.n_ubatch : 0; }

uint32_t llama_n_seq_max(const struct llama_context *ctx) { return ctx ? ctx->params.n_seq_max : 0; }

uint32_t llama_n_rs_seq(const struct llama_context *ctx) {
    GGML_UNUSED(ctx);
    return 0;
}

enum llama_pooling_type llama_pooling_type(const struct llama_context *ctx) {
    return ctx ? ctx->params.pooling_type : LLAMA_POOLING_TYPE_NONE;
}

static int32_t resolve_threads(int32_t count) {
    return count > 0 ? GGML_MIN(count, GGML_MAX_N_THREADS) : ggml_cpu_default_threads();
}

void llama_set_n_threads(struct llama_context *ctx, int32_t n_threads, int32_t n_threads_batch) {
    if (!ctx) return;
    ctx->runner.single.count = resolve_threads(n_threads);
    ctx->runner.batch.count = resolve_threads(n_threads_batch);
}

int32_t llama_n_threads(struct llama_context *ctx) { return ctx ? ctx->runner.single.count : 0; }

int32_t llama_n_threads_batch(struct llama_context *ctx) { return ctx ? ctx->runner.batch.count : 0; }

void llama_attach_threadpool(struct llama_context *ctx, ggml_threadpool_t threadpool,
                             ggml_threadpool_t threadpool_batch) {
    if (!ctx) return;
    ctx->runner.single.pool = threadpool;
    ctx->runner.batch.pool = threadpool_batch ? threadpool_batch : threadpool;
    ggml_backend_cpu_set_threadpool(ctx->runner.cpu, threadpool); /* the caller may now free the old pools */
}

void llama_detach_threadpool(struct llama_context *ctx) { llama_attach_threadpool(ctx, NULL, NULL); }

void llama_set_abort_callback(struct llama_context *ctx, ggml_abort_callback abort_callback,
                              void *abort_callback_data) {
    if (!ctx) return;
    ctx->runner.abort_callback = abort_callback;
    ctx->runner.abort_callback_data = abort_callback_data;
}

void llama_set_embeddings(struct llama_context *ctx, bool embeddings) {
    if (ctx) ctx->params.embeddings = embeddings;
}

bool llama_get_causal_attn(const struct llama_context *ctx) { return ctx && ctx->is_causal; }

void llama_set_causal_attn(struct llama_context *ctx, bool causal_attn) {
    if (ctx) ctx->is_causal = (causal_attn && !ctx->model->arch->is_encoder) || ctx->model->shape.state_size > 0;
}

int32_t llama_n_splits(const struct llama_context *ctx) { return ctx ? ctx->perf.n_splits : 0; }

void llama_synchronize(struct llama_context *ctx) { GGML_UNUSED(ctx); }

void llama_set_warmup(struct llama_context *ctx, bool warmup) { GGML_UNUSED(ctx), GGML_UNUSED(warmup); }
