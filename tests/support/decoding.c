#include "support/decoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void random_tokens(uint64_t seed, llama_token *tokens, int32_t count) {
    struct test_rng rng = {seed};
    for (int32_t i = 0; i < count; i++) tokens[i] = (llama_token)test_random_below(&rng, TINY_N_VOCAB);
}

struct llama_context_params tiny_context_params(void) {
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = 1024;
    params.n_seq_max = 4;
    params.n_threads = params.n_threads_batch = 1;
    return params;
}

void encode_source(struct llama_context *ctx) {
    enum { N_TOKENS = 19, N_VOCAB = 64 };
    const struct llama_model *model = llama_get_model(ctx);
    if (!llama_model_has_encoder(model) || !llama_model_has_decoder(model)) return;
    const int32_t n_sequences = (int32_t)llama_n_seq_max(ctx);
    struct llama_batch batch = llama_batch_init(N_TOKENS, 0, n_sequences);
    for (int32_t i = 0; i < N_TOKENS; i++) {
        batch_add(&batch, (5 * i + 1) % N_VOCAB, i, 0, false);
        for (llama_seq_id id = 1; id < n_sequences; id++) batch.seq_id[i][batch.n_seq_id[i]++] = id;
    }
    assert_ok(llama_encode(ctx, batch) == 0);
    llama_batch_free(batch);
}

struct llama_context *context_new(struct llama_model *model, struct llama_context_params params) {
    struct llama_context *ctx = llama_init_from_model(model, params);
    assert_ok(ctx);
    encode_source(ctx);
    return ctx;
}

void batch_add(struct llama_batch *batch, llama_token token, llama_pos position, llama_seq_id sequence, bool output) {
    const int32_t i = batch->n_tokens++;
    batch->token[i] = token;
    batch->pos[i] = position;
    batch->n_seq_id[i] = 1;
    batch->seq_id[i][0] = sequence;
    batch->logits[i] = (int8_t)output;
}

void decode_tokens(struct llama_context *ctx, llama_seq_id sequence, const llama_token *tokens, int32_t count,
                   tiny_logits *logits) {
    const llama_pos first = llama_memory_seq_pos_max(llama_get_memory(ctx), sequence) + 1;
    struct llama_batch batch = llama_batch_init(count, 0, 1);
    assert_ok(batch.token);
    for (int32_t i = 0; i < count; i++) batch_add(&batch, tokens[i], first + i, sequence, logits != NULL);
    assert_ok(llama_decode(ctx, batch) == 0);
    if (logits) memcpy(logits, llama_get_logits(ctx), count * sizeof *logits);
    llama_batch_free(batch);
}

void assert_continues(struct llama_context *ctx, llama_seq_id sequence, const llama_token *tokens, int32_t count,
                      tiny_logits *expected) {
    tiny_logits *logits = ggml_heap_alloc(count, sizeof *logits);
    assert_ok(logits);
    decode_tokens(ctx, sequence, tokens, count, logits);
    int32_t same = 0;
    while (same < count && memcmp((const char *)logits[same], (const char *)expected[same], sizeof *logits) == 0)
        same++;
    free(logits);
    if (same < count) test_fail("the logits of token %d of %d differ", same, count);
}

tiny_logits *logits_of(struct llama_model *model, struct llama_context_params params, const llama_token *tokens,
                       int32_t count) {
    tiny_logits *logits = ggml_heap_alloc(count, sizeof *logits);
    assert_ok(logits);
    struct llama_context *ctx = context_new(model, params);
    decode_tokens(ctx, 0, tokens, count, logits);
    llama_free(ctx);
    return logits;
}

double relative_error(const float *got, const float *want, size_t count) {
    double difference = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        difference += ((double)got[i] - want[i]) * ((double)got[i] - want[i]);
        size += (double)want[i] * want[i];
    }
    return sqrt(difference / size);
}
