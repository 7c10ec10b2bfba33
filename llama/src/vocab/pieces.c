/* Works out, once, the bytes that each token stands for. */
#include <ctype.h>
#include <stdlib.h>

#include "vocab/state.h"

enum { NO_BYTE = -1 };

static int read_hex_byte(const char *text, size_t size) {
    if (size < 2 || !isxdigit((uint8_t)text[0]) || !isxdigit((uint8_t)text[1])) return NO_BYTE;
    return (int)strtol((const char[]){text[0], text[1], '\0'}, NULL, 16);
}

static int read_byte_token(struct vocab_bytes text) {
    const bool has_shape = text.size == strlen("<0x00>") && memcmp(text.data, "<0x", 3) == 0 && text.data[5] == '>';
    return has_shape ? read_hex_byte(text.data + 3, 2) : NO_BYTE;
}

static size_t decode_space_marks(struct vocab_bytes text, char *out) {
    size_t size = 0;
    for (size_t i = 0; i < text.size;) {
        const bool is_mark = starts_with_space_mark(text.data + i, text.size - i);
        out[size++] = (char)(is_mark ? ' ' : text.data[i]);
        i += is_mark ? SPACE_MARK_SIZE : 1;
    }
    return size;
}

static size_t decode_escapes(struct vocab_bytes text, char *out) {
    size_t size = 0;
    for (size_t i = 0; i < text.size;) {
        char byte = text.data[i++];
        if (byte == '\\' && i < text.size) {
            byte = text.data[i++];
            const int hex = byte == 'x' ? read_hex_byte(text.data + i, text.size - i) : NO_BYTE;
            i += hex == NO_BYTE ? 0 : 2;
            byte = (char)(hex != NO_BYTE ? hex : byte == 't' ? '\t' : byte == 'n' ? '\n' : byte == 'r' ? '\r' : byte);
        }
        out[size++] = byte;
    }
    return size;
}

/* No piece is longer than its token's text. */
static size_t decode_token(struct llama_vocab *vocab, llama_token token, char *out) {
    const struct token_table *tokens = &vocab->tokens;
    const struct vocab_bytes text = token_text(tokens, token);
    const enum token_spelling spelling = vocab->model->spelling;
    if (token_has(tokens, token, TOKEN_ADDED_ATTRS)) {
        memcpy(out, text.data, text.size);
        return text.size;
    }
    if (!token_has(tokens, token, LLAMA_TOKEN_ATTR_NORMAL | LLAMA_TOKEN_ATTR_BYTE)) return 0;
    if (spelling == SPELLING_BYTE_ALPHABET) return byte_alphabet_decode(&vocab->alphabet, text, out);
    if (spelling == SPELLING_ESCAPES) return decode_escapes(text, out);

    const int byte = read_byte_token(text);
    if (byte == NO_BYTE) return decode_space_marks(text, out);
    vocab->byte_tokens[byte] = token;
    *out = (char)byte;
    return 1;
}

bool pieces_build(struct llama_vocab *vocab) {
    const struct token_table *tokens = &vocab->tokens;
    vocab->piece_offsets = ggml_heap_alloc(tokens->size + 1, sizeof *vocab->piece_offsets);
    if (!vocab->piece_offsets || !buffer_make_room(&vocab->pieces, tokens->texts.size)) return false;
    for (size_t byte = 0; byte < N_BYTE_VALUES; byte++) vocab->byte_tokens[byte] = LLAMA_TOKEN_NULL;
    byte_alphabet_init(&vocab->alphabet, tokens);

    vocab->newline = LLAMA_TOKEN_NULL;
    for (llama_token token = 0; token < tokens->size; token++) {
        char *piece = vocab->pieces.data + vocab->pieces.size;
        const size_t size = decode_token(vocab, token, piece);
        vocab->pieces.size += size;
        vocab->piece_offsets[token + 1] = vocab->pieces.size;
        /* The byte token is the line feed only where there is no other. */
        const bool has_better = vocab->newline != LLAMA_TOKEN_NULL && token == vocab->byte_tokens['\n'];
        if (size == 1 && *piece == '\n' && !has_better) vocab->newline = token;
    }
    return true;
}

struct vocab_bytes vocab_token_bytes(const struct llama_vocab *vocab, llama_token token) {
    const uint32_t *offsets = &vocab->piece_offsets[token];
    return (struct vocab_bytes){vocab->pieces.data + offsets[0], offsets[1] - offsets[0]};
}
