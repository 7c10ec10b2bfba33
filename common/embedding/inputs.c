#include "embedding/inputs.h"

#include <string.h>

enum { MAX_PLACEHOLDERS = 16 };

bool embedding_text_tokens(const struct llama_model *model, struct text_view text, struct tokens *out) {
    return tokens_append_text(out, llama_model_get_vocab(model), text.data, text.size, true, false);
}

static bool fill_template(const struct llama_vocab *vocab, const char *template, const struct text_view texts[2],
                          struct tokens *out) {
    static const char *const placeholders[] = {"{query}", "{document}"};
    struct llama_text_span spans[MAX_PLACEHOLDERS];
    size_t n_spans = 0;
    struct text prompt = {0};
    bool ok = true;
    while (ok && *template) {
        const int which = strncmp(template, placeholders[0], strlen(placeholders[0])) != 0;
        if (strncmp(template, placeholders[which], strlen(placeholders[which])) != 0) {
            ok = text_append(&prompt, template ++, 1);
        } else if (n_spans == MAX_PLACEHOLDERS || prompt.size + texts[which].size > INT32_MAX) {
            ok = ggml_set_error(GGML_ERROR_LIMIT, "the rerank template gives over %d placeholders or 2 GiB",
                                MAX_PLACEHOLDERS);
        } else {
            spans[n_spans++] =
                (struct llama_text_span){(int32_t)prompt.size, (int32_t)(prompt.size + texts[which].size)};
            ok = text_append(&prompt, texts[which].data, texts[which].size);
            template += strlen(placeholders[which]);
        }
    }
    ok = ok && tokens_append_text_with_plain_spans(out, vocab, text_string(&prompt), prompt.size, spans, n_spans, true);
    text_free(&prompt);
    return ok;
}

bool embedding_pair_tokens(const struct llama_model *model, struct text_view query, struct text_view document,
                           struct tokens *out) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    const char *template = llama_model_chat_template(model, "rerank");
    if (template) return fill_template(vocab, template, (struct text_view[]){query, document}, out);

    /* WordPiece ends each text with its separator; the others put one more between the two. */
    const bool separates =
        llama_vocab_type(vocab) != LLAMA_VOCAB_TYPE_WPM && llama_vocab_sep(vocab) != LLAMA_TOKEN_NULL;
    struct tokens second = {0};
    bool ok = embedding_text_tokens(model, query, out) && (!separates || tokens_push(out, llama_vocab_sep(vocab))) &&
              embedding_text_tokens(model, document, &second);
    const size_t n_skipped = second.size > 0 && second.data[0] == llama_vocab_bos(vocab);
    if (second.size > n_skipped) ok = ok && tokens_append(out, second.data + n_skipped, second.size - n_skipped);
    tokens_free(&second);
    return ok;
}
