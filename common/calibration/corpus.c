#include "calibration/corpus.h"

#include "util/batch.h"
#include "util/file.h"
#include "util/interrupt.h"

/* Logits are the largest buffer by far, and a smaller step changes no result. */
enum { MAX_STEP = 512 };

bool corpus_read(struct corpus *corpus, const struct llama_vocab *vocab, const char *path, int32_t chunk_size,
                 int32_t max_chunks, bool parse_special) {
    struct text text = {0};
    bool ok = file_read_text(path, CORPUS_MAX_BYTES, &text);
    /* A final newline ends the last line, and is no part of the text. */
    if (ok && text.size > 0 && text.data[text.size - 1] == '\n') text.size--;
    ok = ok && tokens_append_text(&corpus->tokens, vocab, text_string(&text), text.size, true, parse_special);
    text_free(&text);
    if (!ok) return false;
    corpus->chunk_size = chunk_size;
    corpus->n_chunks = (int32_t)(corpus->tokens.size / chunk_size);
    if (max_chunks > 0) corpus->n_chunks = GGML_MIN(corpus->n_chunks, max_chunks);
    return corpus->n_chunks > 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "%s has %zu tokens, but a chunk takes %d; give more text or a smaller -c",
                          path, corpus->tokens.size, chunk_size);
}

struct llama_context *corpus_create_context(const struct model_options *options, struct llama_model *model,
                                            int32_t chunk_size) {
    struct model_options sized = *options;
    sized.context.n_ctx = chunk_size;
    sized.context.n_batch = GGML_MIN(sized.context.n_batch, MAX_STEP);
    sized.context.abort_callback = interrupt_abort_callback;
    return model_options_create_context(&sized, model);
}

bool corpus_decode(struct llama_context *context, const llama_token *tokens, int32_t size, int32_t first_output,
                   logits_visitor *visit, void *user_data) {
    const struct llama_vocab *vocab = llama_model_get_vocab(llama_get_model(context));
    const int32_t step = (int32_t)llama_n_batch(context);
    struct llama_batch batch = llama_batch_init(step, 0, 1);
    bool ok = batch.token != NULL;
    llama_memory_clear(llama_get_memory(context), false);
    for (int32_t first = 0; ok && first < size; first += step) {
        const int32_t end = GGML_MIN(size, first + step);
        batch.n_tokens = 0;
        for (int32_t i = first; i < end; i++) {
            const bool is_bos = i == 0 && llama_vocab_get_add_bos(vocab);
            batch_add(&batch, is_bos ? llama_vocab_bos(vocab) : tokens[i], i, 0, i >= first_output);
        }
        ok = llama_decode(context, batch) == 0;
        if (interrupt_pending()) ok = ggml_set_error(GGML_ERROR_CANCELLED, "interrupted");
        for (int32_t i = GGML_MAX(first, first_output); ok && visit && i < end; i++) {
            const float *logits = llama_get_logits_ith(context, i - first);
            ok = logits && visit(user_data, i, logits);
        }
    }
    llama_batch_free(batch);
    return ok;
}
