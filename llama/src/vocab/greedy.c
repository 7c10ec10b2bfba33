/* The models that always take the longest token: WordPiece within a word, and RWKV on the bytes of the whole text. */
#include <stdlib.h>

#include "vocab/keys.h"
#include "vocab/state.h"

enum { BERT_MAX_WORD_CHARS = 100 };

/* A word's first token is stored after a space mark. In the trie a byte that no UTF-8 has takes the mark's place,
 * because the text may have marks of its own. */
#define WORD_START '\xFF'

bool wordpiece_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const struct token_table *tokens = &vocab->tokens;
    struct byte_buffer key = {0};
    bool ok = true;
    for (llama_token token = 0; ok && token < tokens->size; token++) {
        if (!token_has(tokens, token, LLAMA_TOKEN_ATTR_NORMAL)) continue;
        struct vocab_bytes text = token_text(tokens, token);
        if (text.size > SPACE_MARK_SIZE && starts_with_space_mark(text.data, text.size)) {
            key.size = 0;
            ok = buffer_append(&key, &(char){WORD_START}, 1) &&
                 buffer_append(&key, text.data + SPACE_MARK_SIZE, text.size - SPACE_MARK_SIZE);
            text = (struct vocab_bytes){key.data, key.size};
        }
        ok = ok && token_trie_add(&vocab->words, text, token);
    }
    free(key.data);
    vocab->max_word_chars = BERT_MAX_WORD_CHARS;
    return ok && vocab_key_number(gguf, OWN_KEY("max_word_chars"), &vocab->max_word_chars);
}

static bool replace_with_unknown(struct encoder *encoder, size_t first_token) {
    const llama_token unknown = encoder->vocab->roles[ROLE_UNKNOWN];
    encoder->n_tokens = first_token;
    return unknown == LLAMA_TOKEN_NULL || encoder_emit(encoder, unknown);
}

bool wordpiece_encode(struct encoder *encoder, const char *word, size_t size) {
    const size_t first_token = encoder->n_tokens;
    size_t n_chars = 0;
    for (size_t i = 0; i < size; i++) n_chars += !is_continuation_byte(word[i]);
    if ((double)n_chars > encoder->vocab->max_word_chars) return replace_with_unknown(encoder, first_token);

    /* Most words are tokens, and the table finds those with fewer cache misses than the trie. */
    char *text = encoder_scratch(encoder, SPACE_MARK_SIZE + size);
    if (!text) return false;
    memcpy(mempcpy(text, SPACE_MARK, SPACE_MARK_SIZE), word, size);
    const llama_token whole = token_find(&encoder->vocab->tokens, text, SPACE_MARK_SIZE + size);
    if (token_has(&encoder->vocab->tokens, whole, LLAMA_TOKEN_ATTR_NORMAL)) return encoder_emit(encoder, whole);

    text += SPACE_MARK_SIZE - 1;
    text[0] = WORD_START;
    for (size_t start = 0; start <= size;) {
        struct trie_walk walk = {.text = text + start, .size = size + 1 - start};
        const llama_token token = token_trie_longest(&encoder->vocab->words, &walk);
        if (token == LLAMA_TOKEN_NULL) return replace_with_unknown(encoder, first_token);
        if (!encoder_emit(encoder, token)) return false;
        start += walk.length;
    }
    return true;
}

bool rwkv_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    GGML_UNUSED(gguf);
    for (llama_token token = 0; token < vocab->tokens.size; token++) {
        if (!token_has(&vocab->tokens, token, TOKEN_TEXT_ATTRS)) continue;
        if (!token_trie_add(&vocab->words, vocab_token_bytes(vocab, token), token)) return false;
    }
    return true;
}

bool rwkv_encode(struct encoder *encoder, const char *word, size_t size) {
    for (size_t start = 0; start < size;) {
        struct trie_walk walk = {.text = word + start, .size = size - start};
        const llama_token token = token_trie_longest(&encoder->vocab->words, &walk);
        const bool ok =
            token != LLAMA_TOKEN_NULL ? encoder_emit(encoder, token) : replace_with_unknown(encoder, encoder->n_tokens);
        if (!ok) return false;
        start += GGML_MAX(walk.length, 1);
    }
    return true;
}
