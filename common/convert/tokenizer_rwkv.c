/* Reads the vocabulary of RWKV's World models. A line is an id, a Python string or bytes literal, and its length. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "convert/tokenizer_draft.h"

/* GGUF spells these tokens in ASCII, with escapes. */
static bool append_escaped(struct text *out, uint8_t byte) {
    if (byte == '\\') return text_append_string(out, "\\\\");
    return byte >= ' ' && byte <= '~' ? text_append(out, &byte, 1) : text_printf(out, "\\x%02x", byte);
}

/* What follows a backslash: a character, or -1. */
static int32_t read_escape(const char **next) {
    const char kind = *(*next)++;
    const size_t n_digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
    if (n_digits == 0)
        return kind == 't' ? '\t' : kind == 'n' ? '\n' : kind == 'r' ? '\r' : ispunct((uint8_t)kind) ? kind : -1;
    char digits[9] = "";
    if (strspn(*next, "0123456789abcdefABCDEF") < n_digits) return -1;
    memcpy(digits, *next, n_digits);
    *next += n_digits;
    return (int32_t)strtoul(digits, NULL, 16);
}

static bool refuse_line(void) { return ggml_set_error(GGML_ERROR_INVALID, "expected an id and a quoted token"); }

static bool read_literal(const char *next, struct text *out) {
    const bool is_bytes = *next == 'b';
    next += is_bytes;
    const char quote = *next++;
    if (quote != '\'' && quote != '"') return refuse_line();
    while (*next != quote) {
        if (*next == '\0' || *next == '\n') return refuse_line();
        uint8_t bytes[4] = {*next++};
        utf8proc_ssize_t size = 1;
        if (bytes[0] == '\\') {
            const int32_t value = read_escape(&next);
            if (!utf8proc_codepoint_valid(value)) return refuse_line();
            bytes[0] = (uint8_t)value;
            if (!is_bytes) size = utf8proc_encode_char(value, bytes);
        }
        for (utf8proc_ssize_t i = 0; i < size; i++) {
            if (!append_escaped(out, bytes[i])) return false;
        }
    }
    return true;
}

static bool read_line(struct tokenizer_draft *draft, const char *line) {
    char *rest;
    const long long id = strtoll(line, &rest, 10);
    struct text token = {0};
    const bool ok = (rest != line && *rest == ' ' ? read_literal(rest + 1, &token) : refuse_line()) &&
                    draft_set_token(draft, id, text_string(&token), token.size, LLAMA_TOKEN_TYPE_NORMAL);
    text_free(&token);
    return ok;
}

bool draft_from_rwkv_list(struct tokenizer_draft *draft, const struct text *file) {
    draft->family = FAMILY_RWKV;
    /* The list leaves out token 0, which separates texts. */
    draft->roles[DRAFT_BOS] = draft->roles[DRAFT_EOS] = 0;
    return draft_set_token(draft, 0, "<s>", strlen("<s>"), LLAMA_TOKEN_TYPE_CONTROL) &&
           draft_read_lines(draft, file, read_line);
}
