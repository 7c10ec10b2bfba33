#include "context/outputs.h"

#include <stdlib.h>

#include "context/context.h"
#include "model/model.h"

bool outputs_init(struct outputs *outputs, int32_t n_batch) {
    outputs->row_of_token = ggml_heap_alloc(n_batch, sizeof *outputs->row_of_token);
    return outputs->row_of_token != NULL;
}

void outputs_release(struct outputs *outputs) {
    ggml_backend_buffer_free(outputs->buffer);
    free(outputs->row_of_token);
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

bool outputs_prepare(struct outputs *outputs, const struct llama_batch *batch, const struct llama_model *model,
                     bool embeddings) {
    outputs->are_logits = !embeddings;
    outputs->row_size = embeddings ? model->shape.n_embd : model->shape.n_vocab;
    outputs->n_tokens = batch->n_tokens;
    outputs->n_rows = 0;
    for (int32_t i = 0; i < batch->n_tokens; i++) {
        const bool wanted = embeddings || (batch->logits ? batch->logits[i] != 0 : i == batch->n_tokens - 1);
        outputs->row_of_token[i] = wanted ? outputs->n_rows++ : -1;
    }
    return reserve(outputs, outputs->n_rows * outputs->row_size * sizeof(float));
}

void outputs_discard(struct outputs *outputs) { outputs->n_rows = outputs->n_tokens = 0; }

static float *all_rows(struct llama_context *ctx, bool logits) {
    if (ctx && ctx->outputs.n_rows > 0 && ctx->outputs.are_logits == logits) return ctx->outputs.rows;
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
