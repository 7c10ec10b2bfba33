#include "util/tokens.h"

#include <stdlib.h>
#include <string.h>

/* A token per byte, a prefixed space and the framing: only a normaliser that expands the text needs a second try. */
enum { TOKENS_BEYOND_TEXT_SIZE = 8 };

bool tokens_append(struct tokens *tokens, const llama_token *ids, size_t count) {
    if (!GGML_RESERVE(tokens->data, tokens->capacity, tokens->size + count)) return false;
    if (count) memcpy(tokens->data + tokens->size, ids, count * sizeof *ids);
    tokens->size += count;
    return true;
}

bool tokens_push(struct tokens *tokens, llama_token id) { return tokens_append(tokens, &id, 1); }

void tokens_free(struct tokens *tokens) {
    free(tokens->data);
    *tokens = (struct tokens){0};
}

bool tokens_append_text(struct tokens *tokens, const struct llama_vocab *vocab, const char *text, size_t size,
                        bool add_special, bool parse_special) {
    const struct llama_text_span everything = {0, (int32_t)GGML_MIN(size, INT32_MAX)};
    return tokens_append_text_with_plain_spans(tokens, vocab, text, size, &everything, !parse_special, add_special);
}

bool tokens_append_text_with_plain_spans(struct tokens *tokens, const struct llama_vocab *vocab, const char *text,
                                         size_t size, const struct llama_text_span *spans, size_t n_spans,
                                         bool add_special) {
    if (size > INT32_MAX - TOKENS_BEYOND_TEXT_SIZE) {
        return ggml_set_error(GGML_ERROR_LIMIT, "a text of %zu bytes is over the tokenizer's limit of 2 GiB", size);
    }
    int32_t count = -(int32_t)(size + TOKENS_BEYOND_TEXT_SIZE);
    while (count < 0) {
        const int32_t room = -count;
        if (!GGML_RESERVE(tokens->data, tokens->capacity, tokens->size + room)) return false;
        count = llama_tokenize_with_plain_spans(vocab, text, (int32_t)size, spans, n_spans, tokens->data + tokens->size,
                                                room, add_special);
        if (count == INT32_MIN) return false;
    }
    tokens->size += count;
    return true;
}

bool text_append_piece(struct text *text, const struct llama_vocab *vocab, llama_token token, bool special) {
    const int32_t shortfall = llama_token_to_piece(vocab, token, NULL, 0, 0, special);
    if (shortfall == INT32_MIN || !GGML_RESERVE(text->data, text->capacity, text->size + -shortfall + 1)) return false;
    text->size += llama_token_to_piece(vocab, token, text->data + text->size, -shortfall, 0, special);
    text->data[text->size] = '\0';
    return true;
}
