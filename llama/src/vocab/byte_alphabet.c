#include "vocab/byte_alphabet.h"

#include "vocab/state.h"

enum { SOFT_HYPHEN = 0xAD, FIRST_VISIBLE_LATIN1 = 0xA1 };

static bool is_visible(int byte) {
    return (byte >= '!' && byte <= '~') || (byte >= FIRST_VISIBLE_LATIN1 && byte != SOFT_HYPHEN);
}

void byte_alphabet_init(struct byte_alphabet *alphabet, const struct token_table *tokens) {
    for (size_t code = 0; code < N_ALPHABET_CODES; code++) alphabet->bytes[code] = NOT_IN_ALPHABET;
    int32_t next_substitute = N_BYTE_VALUES;
    for (int byte = 0; byte < N_BYTE_VALUES; byte++) {
        const int32_t code = is_visible(byte) ? byte : next_substitute++;
        struct byte_letter *letter = &alphabet->letters[byte];
        alphabet->bytes[code] = (int16_t)byte;
        letter->size = utf8proc_encode_char(code, (utf8proc_uint8_t *)letter->utf8);
        if (token_find(tokens, letter->utf8, letter->size) == LLAMA_TOKEN_NULL) letter->size = 0;
    }
}

size_t byte_alphabet_decode(const struct byte_alphabet *alphabet, struct vocab_bytes text, char *out) {
    size_t size = 0;
    for (size_t offset = 0; offset < text.size;) {
        const struct text_char next = read_char(text.data + offset, text.size - offset);
        if ((uint32_t)next.code >= N_ALPHABET_CODES || alphabet->bytes[next.code] == NOT_IN_ALPHABET) {
            memcpy(out, text.data, text.size);
            return text.size;
        }
        out[size++] = (char)alphabet->bytes[next.code];
        offset += next.size;
    }
    return size;
}

bool step_byte_alphabet(struct encoder *encoder, const struct step *step, struct piece piece) {
    const struct byte_letter *letters = encoder->vocab->alphabet.letters;
    struct byte_buffer *out = step_output(encoder, step);
    if (!buffer_make_room(out, 2 * (size_t)piece.size)) return false;
    char *next = out->data;
    for (size_t i = 0; i < piece.size; i++) {
        const struct byte_letter *letter = &letters[(uint8_t)piece.data[i]];
        memcpy(next, letter->utf8, 2);
        next += letter->size;
    }
    out->size = next - out->data;
    return step_pass_output(encoder, step, piece);
}
