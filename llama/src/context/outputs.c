#include "context/outputs.h"

#include <stdlib.h>
#include <string.h>

#include "context/context.h"
#include "context/pooling.h"
#include "model/model.h"

bool outputs_init(struct outputs *outputs, int32_t n_batch) {
    outputs->row_of_token = ggml_heap_alloc(n_batch, sizeof *outputs->row_of_token);
    return outputs->row_of_token != NULL;
}

void outputs_release(struct outputs *outputs) {
    ggml_backend_buffer_free(outputs->buffer);
    free(outputs->row_of_token);
    free(outputs->pooled);
}

static bool reserve(struct outputs *outputs, size_t size) {
    const size_t capacity = outputs->buffer ? ggml_backend_buffer_get_size(outputs->buffer) : 0;
    if (size <= capacity) return true;
    /* Moving outdates the planned graphs, so double; what is never written takes no RAM. */
    ggml_backend_buffer_free(outputs->buffer);
    outputs->buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), GGML_MAX(size, 2 * capacity));
    outputs->rows = outputs->buffer ? ggml_backend_buffer_get_base(outputs->buffer) : NULL;
    return outputs->buffer != NULL;
}

bool outputs_prepare(struct outputs *outputs, const struct llama_batch *batch, const struct llama_context *ctx) {
    const struct llama_model *model = ctx->model;
    const bool embeds = gives_embeddings(ctx);
    outputs_discard(outputs);
    outputs->pooling = embeds ? ctx->params.pooling_type : LLAMA_POOLING_TYPE_NONE;
    const bool pools = outputs->pooling != LLAMA_POOLING_TYPE_NONE, ranks = outputs->pooling == LLAMA_POOLING_TYPE_RANK;
    outputs->kind = ranks ? OUTPUT_CLASS_SCORES : embeds ? OUTPUT_HIDDEN_STATES : OUTPUT_LOGITS;
    outputs->row_size =
        ranks ? llama_model_n_cls_out(model) : (size_t)(embeds ? model->shape.n_embd : model->shape.n_vocab);
    outputs->n_tokens = batch->n_tokens;

    if (pools) pooling_mark_tokens(outputs, batch, model);
    for (int32_t i = 0; i < batch->n_tokens; i++) {
        const bool asks = batch->logits ? batch->logits[i] != 0 : i == batch->n_tokens - 1;
        const bool wanted = pools ? outputs->row_of_token[i] == 0 : embeds || asks;
        outputs->row_of_token[i] = wanted ? outputs->n_rows++ : -1;
    }
    return reserve(outputs, outputs->n_rows * outputs->row_size * sizeof(float)) &&
           (!pools ||
            GGML_RESERVE(outputs->pooled, outputs->pooled_capacity, ctx->params.n_seq_max * outputs->row_size));
}

void outputs_discard(struct outputs *outputs) {
    outputs->n_rows = outputs->n_tokens = 0;
    memset(outputs->n_pooled, 0, sizeof outputs->n_pooled);
}

static float *all_rows(struct llama_context *ctx, bool logits) {
    if (ctx && ctx->outputs.n_rows > 0 && ctx->outputs.kind == (logits ? OUTPUT_LOGITS : OUTPUT_HIDDEN_STATES))
        return ctx->outputs.rows;
    ggml_set_error(GGML_ERROR_INVALID, "the latest decode gave no %s", logits ? "logits" : "embeddings");
    return NULL;
}

static float *one_row(struct llama_context *ctx, bool logits, int32_t i) {
    float *rows = all_rows(ctx, logits);
    if (!rows) return NULL;
    const struct outputs *outputs = &ctx->outputs;
    const int32_t row = i < 0 ? outputs->n_rows + i : i < outputs->n_tokens ? outputs->row_of_token[i] : -1;
    if (row >= 0) return rows + row * outputs->row_size;
    ggml_set_error(GGML_ERROR_INVALID, "there is no output %d: the batch had %d tokens, of which %d asked for one", i,
                   outputs->n_tokens, outputs->n_rows);
    return NULL;
}

float *llama_get_logits(struct llama_context *ctx) { return all_rows(ctx, true); }

float *llama_get_logits_ith(struct llama_context *ctx, int32_t i) { return one_row(ctx, true, i); }

float *llama_get_embeddings(struct llama_context *ctx) { return all_rows(ctx, false); }

float *llama_get_embeddings_ith(struct llama_context *ctx, int32_t i) { return one_row(ctx, false, i); }

float *llama_get_embeddings_seq(struct llama_context *ctx, llama_seq_id seq_id) {
    if (ctx && seq_id >= 0 && seq_id < MAX_SEQUENCES && ctx->outputs.n_pooled[seq_id] > 0)
        return ctx->outputs.pooled + seq_id * ctx->outputs.row_size;
    ggml_set_error(GGML_ERROR_INVALID, "the latest decode pooled nothing for sequence %d", seq_id);
    return NULL;
}
