/* Tokens to text. */
#include <stdlib.h>

#include "vocab/state.h"

static struct vocab_bytes visible_bytes(const struct llama_vocab *vocab, llama_token token, int32_t lstrip,
                                        bool special) {
    struct vocab_bytes bytes = vocab_token_bytes(vocab, token);
    if (!special && token_has(&vocab->tokens, token, TOKEN_HIDDEN_ATTRS)) bytes.size = 0;
    for (; lstrip > 0 && bytes.size && bytes.data[0] == ' '; lstrip--) {
        bytes.data++;
        bytes.size--;
    }
    return bytes;
}

static int32_t copy_out(struct vocab_bytes bytes, char *out, int32_t room) {
    const int32_t size = (int32_t)bytes.size;
    if (!out || size > room) return -size;
    if (size) memcpy(out, bytes.data, size);
    return size;
}

int32_t llama_token_to_piece(const struct llama_vocab *vocab, llama_token token, char *buf, int32_t length,
                             int32_t lstrip, bool special) {
    if (!vocab_check_token(vocab, token)) return INT32_MIN;
    return copy_out(visible_bytes(vocab, token, lstrip, special), buf, length);
}

/* Closes the gaps that splitting at punctuation leaves. Each rule is one pass over the text. */
static void clean_up_spaces(struct byte_buffer *text) {
    static const char *const rules[] = {" .", " ?", " !", " ,", " ' ", " 'm", " 's", " 've", " 're"};
    for (size_t rule = 0; rule < GGML_COUNTOF(rules); rule++) {
        const size_t rule_size = strlen(rules[rule]);
        size_t size = 0;
        for (size_t i = 0; i < text->size;) {
            const bool applies = text->data[i] == ' ' && text->size - i >= rule_size &&
                                 memcmp(text->data + i, rules[rule], rule_size) == 0;
            for (const size_t end = i + (applies ? rule_size : 1); i < end; i++) {
                if (!applies || text->data[i] != ' ') text->data[size++] = text->data[i];
            }
        }
        text->size = size;
    }
}

static bool is_frame(const struct frame *frame, const llama_token *tokens) {
    return memcmp(tokens, frame->tokens, frame->size * sizeof *tokens) == 0;
}

static bool join_pieces(const struct llama_vocab *vocab, const llama_token *tokens, size_t count, bool remove_special,
                        bool unparse_special, struct byte_buffer *text) {
    size_t start = 0, end = count;
    const struct frame *before = &vocab->before_text, *after = &vocab->after_text;
    if (remove_special && count && before->size <= count && is_frame(before, tokens)) start = before->size;
    if (remove_special && count && after->size <= count - start && is_frame(after, tokens + count - after->size)) {
        end -= after->size;
    }
    bool drop_space = vocab->flags & VOCAB_SPACE_PREFIX;
    for (size_t i = start; i < end; i++) {
        if (!vocab_check_token(vocab, tokens[i])) return false;
        const struct vocab_bytes bytes = visible_bytes(vocab, tokens[i], drop_space, unparse_special);
        if (!buffer_append(text, bytes.data, bytes.size)) return false;
        drop_space = drop_space && !visible_bytes(vocab, tokens[i], 0, unparse_special).size;
    }
    if (vocab->flags & VOCAB_CLEAN_UP_SPACES) clean_up_spaces(text);
    return true;
}

int32_t llama_detokenize(const struct llama_vocab *vocab, const llama_token *tokens, int32_t n_tokens, char *text,
                         int32_t text_len_max, bool remove_special, bool unparse_special) {
    if (!vocab || n_tokens < 0 || (n_tokens && !tokens)) {
        ggml_set_error(GGML_ERROR_INVALID, "detokenizing needs a vocabulary and 0 or more tokens");
        return INT32_MIN;
    }
    struct byte_buffer joined = {0};
    const int32_t result = join_pieces(vocab, tokens, n_tokens, remove_special, unparse_special, &joined)
                               ? copy_out((struct vocab_bytes){joined.data, joined.size}, text, text_len_max)
                               : INT32_MIN;
    free(joined.data);
    return result;
}
