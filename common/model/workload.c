#include "model/workload.h"

#include <stdlib.h>

#include "util/batch.h"

struct workload {
    struct llama_context *ctx;
    struct llama_batch batch;
    int32_t n_batch, n_vocab;
};

static bool flush(struct workload *work) {
    const bool ok = work->batch.n_tokens == 0 || llama_decode(work->ctx, work->batch) == 0;
    work->batch.n_tokens = 0;
    return ok;
}

static bool add_sequence(struct workload *work, llama_seq_id sequence, int32_t n_tokens) {
    const llama_pos start = llama_memory_seq_pos_max(llama_get_memory(work->ctx), sequence) + 1;
    for (int32_t i = 0; i < n_tokens; i++) {
        batch_add(&work->batch, (llama_token)(random() % work->n_vocab), start + i, sequence, i == n_tokens - 1);
        if (work->batch.n_tokens == work->n_batch && !flush(work)) return false;
    }
    return true;
}

static bool run(struct llama_context *ctx, llama_seq_id first, llama_seq_id end, int32_t n_steps, int32_t n_tokens) {
    const int32_t n_batch = (int32_t)llama_n_batch(ctx);
    struct workload work = {
        .ctx = ctx,
        .batch = llama_batch_init(n_batch, 0, 1),
        .n_batch = n_batch,
        .n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(ctx))),
    };
    bool ok = work.batch.token && (work.n_vocab > 0 || ggml_set_error(GGML_ERROR_INVALID, "the model has no tokens"));
    for (int32_t step = 0; ok && step < n_steps; step++) {
        for (llama_seq_id sequence = first; ok && sequence < end; sequence++) {
            ok = add_sequence(&work, sequence, n_tokens);
        }
        ok = ok && flush(&work);
    }
    llama_batch_free(work.batch);
    return ok;
}

bool workload_prompts(struct llama_context *ctx, llama_seq_id first, llama_seq_id end, int32_t n_tokens) {
    return run(ctx, first, end, 1, n_tokens);
}

bool workload_generate(struct llama_context *ctx, llama_seq_id first, llama_seq_id end, int32_t n_steps) {
    return run(ctx, first, end, n_steps, 1);
}
