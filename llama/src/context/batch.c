#include "context/batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "context/context.h"
#include "model/model.h"
#include "runtime/limits.h"

struct llama_batch llama_batch_get_one(llama_token *tokens, int32_t n_tokens) {
    return (struct llama_batch){.n_tokens = n_tokens, .token = tokens};
}

struct llama_batch llama_batch_init(int32_t n_tokens, int32_t embd, int32_t n_seq_max) {
    if (n_tokens < 0 || embd < 0 || n_seq_max < 0) {
        ggml_set_error(GGML_ERROR_INVALID, "the sizes of a batch cannot be negative");
        return (struct llama_batch){0};
    }
    const size_t count = n_tokens;
    const struct llama_batch batch = {
        .token = embd ? NULL : ggml_heap_alloc(count, sizeof *batch.token),
        .embd = embd ? ggml_heap_alloc(count * embd, sizeof *batch.embd) : NULL,
        .pos = ggml_heap_alloc(count, sizeof *batch.pos),
        .n_seq_id = ggml_heap_alloc(count, sizeof *batch.n_seq_id),
        .seq_id = ggml_heap_alloc(count + 1, sizeof(llama_seq_id *)), /* a final NULL tells llama_batch_free the end */
        .logits = ggml_heap_alloc(count, sizeof *batch.logits),
    };
    bool ok = (batch.token || batch.embd) && batch.pos && batch.n_seq_id && batch.seq_id && batch.logits;
    for (size_t i = 0; ok && i < count; i++) {
        batch.seq_id[i] = ggml_heap_alloc(n_seq_max, sizeof(llama_seq_id));
        ok = batch.seq_id[i] != NULL;
    }
    if (ok) return batch;
    llama_batch_free(batch);
    return (struct llama_batch){0};
}

void llama_batch_free(struct llama_batch batch) {
    for (size_t i = 0; batch.seq_id && batch.seq_id[i]; i++) free(batch.seq_id[i]);
    free(batch.token);
    free(batch.embd);
    free(batch.pos);
    free(batch.n_seq_id);
    free(batch.seq_id);
    free(batch.logits);
}

struct token_sequences batch_sequences(const struct llama_batch *batch, int32_t token) {
    static const llama_seq_id first_sequence = 0;
    if (!batch->seq_id) return (struct token_sequences){&first_sequence, 1};
    return (struct token_sequences){batch->seq_id[token], batch->n_seq_id ? batch->n_seq_id[token] : 1};
}

void batch_find_spans(const struct llama_batch *batch, struct token_span *spans) {
    for (int32_t token = 0, mirrored = batch->n_tokens - 1; mirrored >= 0; token++, mirrored--) {
        const struct token_sequences rising = batch_sequences(batch, token), falling = batch_sequences(batch, mirrored);
        for (int32_t i = 0; i < rising.count; i++) spans[rising.ids[i]].last = token;
        for (int32_t i = 0; i < falling.count; i++) spans[falling.ids[i]].first = mirrored;
    }
}

static bool check_position(const struct llama_model *model, llama_seq_id id, int64_t position, int64_t last) {
    const int64_t limit = model->embedding.positions ? model->shape.n_ctx_train : INT32_MAX;
    if (position < 0 || position >= limit) {
        return ggml_set_error(GGML_ERROR_INVALID, "position %" PRId64 " is outside the model's %" PRId64 " positions",
                              position, limit);
    }
    if (last >= 0 && position != last + 1) {
        return ggml_set_error(GGML_ERROR_INVALID, "sequence %d continues at position %" PRId64 ", not %" PRId64, id,
                              last + 1, position);
    }
    return true;
}

static bool shares_all_or_none(const struct llama_batch *batch, struct token_sequences own) {
    const struct token_sequences first = batch_sequences(batch, 0);
    return own.count == first.count &&
           (own.count == 1 || (first.ids && memcmp(own.ids, first.ids, own.count * sizeof *own.ids) == 0));
}

/* `last` holds each sequence's highest position so far. A sequence named twice fails as a repeated position. */
static bool check_token(const struct llama_batch *batch, int32_t token, struct llama_context *ctx, llama_pos *last) {
    const int32_t n_vocab = ctx->model->shape.n_vocab;
    if (batch->token && (batch->token[token] < 0 || batch->token[token] >= n_vocab)) {
        return ggml_set_error(GGML_ERROR_INVALID, "id %d is outside the vocabulary of %d", batch->token[token],
                              n_vocab);
    }
    const struct token_sequences sequences = batch_sequences(batch, token);
    if (!sequences.ids || sequences.count < 1) return ggml_set_error(GGML_ERROR_INVALID, "it is in no sequence");
    if (ctx->is_encoding && !shares_all_or_none(batch, sequences))
        return ggml_set_error(GGML_ERROR_INVALID, "sequences that share a source must share the whole batch");
    if (sequences.count > 1 && !ctx->is_causal && !ctx->is_encoding)
        return ggml_set_error(GGML_ERROR_INVALID, "sequences that attend both ways cannot share it");
    int64_t position = 0;
    for (int32_t i = 0; i < sequences.count; i++) {
        const llama_seq_id id = sequences.ids[i];
        if (!memory_sequence(&ctx->memory, id)) return false;
        if (ctx->memory.sources && !ctx->is_encoding && ctx->memory.sources->map.sequences[id].length == 0)
            return ggml_set_error(GGML_ERROR_INVALID, "sequence %d has no source; give it one with llama_encode", id);
        if (i == 0) position = batch->pos ? batch->pos[token] : (int64_t)last[id] + 1;
        if (!check_position(ctx->model, id, position, last[id])) return false;
        last[id] = (llama_pos)position;
    }
    return true;
}

bool batch_check(const struct llama_batch *batch, struct llama_context *ctx) {
    if (batch->n_tokens < 1) return ggml_set_error(GGML_ERROR_INVALID, "the batch is empty");
    if ((uint32_t)batch->n_tokens > ctx->params.n_batch) {
        return ggml_set_error(GGML_ERROR_INVALID, "the batch has %d tokens, but n_batch is %u", batch->n_tokens,
                              ctx->params.n_batch);
    }
    if (!batch->token == !batch->embd) {
        return ggml_set_error(GGML_ERROR_INVALID, "a batch needs either token ids or embeddings");
    }
    llama_pos last[MAX_SEQUENCES] = {0};
    for (int32_t id = 0; id < ctx->memory.map.n_sequences; id++)
        last[id] = ctx->is_encoding ? -1 : ctx->memory.map.sequences[id].last;
    for (int32_t token = 0; token < batch->n_tokens; token++) {
        if (!check_token(batch, token, ctx, last)) return ggml_prefix_error("token %d of the batch", token);
    }
    return true;
}
