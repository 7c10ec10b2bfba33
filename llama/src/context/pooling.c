#include "context/pooling.h"

#include <string.h>

#include "context/batch.h"
#include "model/model.h"

bool pooling_resolve(const struct llama_model *model, enum llama_pooling_type *type) {
    if (*type == LLAMA_POOLING_TYPE_UNSPECIFIED) *type = model->shape.pooling;
    if (*type < LLAMA_POOLING_TYPE_NONE || *type > LLAMA_POOLING_TYPE_RANK) {
        return ggml_set_error(GGML_ERROR_INVALID, "%d is no pooling type", *type);
    }
    return *type != LLAMA_POOLING_TYPE_RANK || llama_model_n_cls_out(model) > 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "the model cannot rank: it has no scoring head (cls or cls.output)");
}

static bool reads_token(const struct outputs *outputs, const struct llama_model *model, struct token_span span,
                        int32_t token) {
    if (outputs->pooling == LLAMA_POOLING_TYPE_MEAN) return true;
    const bool takes_last = outputs->pooling == LLAMA_POOLING_TYPE_RANK ? model->arch->ranks_last_token
                                                                        : outputs->pooling == LLAMA_POOLING_TYPE_LAST;
    return token == (takes_last ? span.last : span.first);
}

void pooling_mark_tokens(struct outputs *outputs, const struct llama_batch *batch, const struct llama_model *model) {
    struct token_span spans[MAX_SEQUENCES];
    batch_find_spans(batch, spans);
    for (int32_t token = 0; token < batch->n_tokens; token++) {
        const struct token_sequences sequences = batch_sequences(batch, token);
        outputs->row_of_token[token] = -1;
        for (int32_t i = 0; i < sequences.count; i++) {
            if (reads_token(outputs, model, spans[sequences.ids[i]], token)) outputs->row_of_token[token] = 0;
        }
    }
}

void pooling_reduce(struct outputs *outputs, const struct llama_batch *batch, const struct llama_model *model) {
    const size_t size = outputs->row_size;
    struct token_span spans[MAX_SEQUENCES];
    batch_find_spans(batch, spans);
    for (int32_t token = 0; token < batch->n_tokens; token++) {
        const struct token_sequences sequences = batch_sequences(batch, token);
        for (const llama_seq_id *id = sequences.ids; id < sequences.ids + sequences.count; id++) {
            if (!reads_token(outputs, model, spans[*id], token)) continue;
            const float *row = outputs->rows + outputs->row_of_token[token] * size;
            float *sum = outputs->pooled + *id * size;
            if (outputs->n_pooled[*id]++ == 0) memset(sum, 0, size * sizeof *sum);
            for (size_t i = 0; i < size; i++) sum[i] += row[i];
        }
    }
    for (size_t id = 0; id < MAX_SEQUENCES; id++) {
        for (size_t i = 0; outputs->n_pooled[id] > 1 && i < size; i++)
            outputs->pooled[id * size + i] /= (float)outputs->n_pooled[id];
    }
}
