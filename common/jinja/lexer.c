#include "jinja/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

struct lexer {
    jinja_run *run;
    jinja_str source; /* followed by a NUL, so that looking one byte ahead is safe */
    size_t at;
    size_t counted; /* run->line is the line of this offset */
    struct jinja_token *tokens;
    size_t n_tokens, capacity;
};

/* Checks the encoding, makes every line end with LF, and drops a byte-order mark and one final newline. */
static jinja_str clean_source(jinja_run *run, jinja_str source) {
    char *clean = jinja_alloc(run, source.size + 1, 1);
    size_t size = 0;
    for (size_t i = jinja_has_at(source, 0, jinja_literal("\xEF\xBB\xBF")) ? 3 : 0; i < source.size;) {
        int32_t c;
        const ssize_t length = utf8proc_iterate((const uint8_t *)source.bytes + i, source.size - i, &c);
        if (length <= 0) jinja_fail(run, "the template is not valid UTF-8");
        memcpy(clean + size, c == '\r' ? "\n" : source.bytes + i, length);
        size += length;
        run->line += c == '\r' || c == '\n';
        i += jinja_has_at(source, i, jinja_literal("\r\n")) ? 2 : length;
    }
    if (size && clean[size - 1] == '\n') clean[--size] = '\0';
    run->line = 1;
    return (jinja_str){.bytes = clean, .size = size};
}

static void count_lines(struct lexer *l) {
    for (; l->counted < l->at; l->counted++) l->run->line += l->source.bytes[l->counted] == '\n';
}

static void emit(struct lexer *l, enum jinja_token_kind kind, jinja_value value) {
    if (l->n_tokens == l->capacity) {
        l->capacity = 2 * l->capacity + 64;
        l->tokens = jinja_regrow(l->run, l->tokens, l->n_tokens, l->capacity, sizeof(*l->tokens));
    }
    l->tokens[l->n_tokens++] = (struct jinja_token){kind, l->run->line, value};
}

static void emit_symbol(struct lexer *l, const char *symbol) {
    emit(l, JINJA_TOKEN_SYMBOL, jinja_string(l->run, jinja_literal(symbol)));
}

static bool take(struct lexer *l, const char *text) {
    const bool found = jinja_has_at(l->source, l->at, jinja_literal(text));
    if (found) l->at += strlen(text);
    return found;
}

static void skip_space(struct lexer *l) {
    l->at = l->source.size - jinja_strip(jinja_substring(l->source, l->at, l->source.size), NULL, JINJA_LEFT).size;
}

/* Takes `delimiter`, and the white space that goes with it. */
static bool take_closing(struct lexer *l, const char *delimiter) {
    const size_t start = l->at;
    const bool is_output = delimiter[0] == '}';
    const bool strips = take(l, "-"), keeps = !strips && !is_output && take(l, "+");
    if (!take(l, delimiter)) {
        l->at = start;
        return false;
    }
    if (strips) skip_space(l);
    if (!strips && !keeps && !is_output) take(l, "\n");
    return true;
}

/* Emits the text from `start` to the tag at `tag`, less the white space that goes with that tag. */
static void emit_text(struct lexer *l, size_t start, size_t tag) {
    jinja_str text = jinja_substring(l->source, start, tag);
    if (tag < l->source.size) {
        const char *opening = l->source.bytes + tag;
        const jinja_str stripped = jinja_strip(text, NULL, JINJA_RIGHT);
        const char *newline = memrchr(text.bytes + stripped.size, '\n', text.size - stripped.size);
        if (opening[2] == '-') {
            text = stripped;
        } else if (opening[2] != '+' && opening[1] != '{') {
            if (newline) text.size = newline + 1 - text.bytes;
            if (!newline && !stripped.size && (!start || l->source.bytes[start - 1] == '\n')) text.size = 0;
        }
    }
    if (text.size) emit(l, JINJA_TOKEN_TEXT, jinja_string(l->run, text));
}

static int32_t take_digits(struct lexer *l, int base, int min_count, int max_count) {
    char digits[9] = "";
    int n = 0;
    for (; n < max_count && l->source.bytes[l->at]; n++, l->at++) {
        if (!strchr(base == 8 ? "01234567" : "0123456789abcdefABCDEF", l->source.bytes[l->at])) break;
        digits[n] = l->source.bytes[l->at];
    }
    const long long c = strtoll(digits, NULL, base);
    if (n < min_count || c > 0x10FFFF) jinja_fail(l->run, "malformed escape in a string");
    return (int32_t)c;
}

static void take_escape(struct lexer *l, jinja_builder *out) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char letter = l->source.bytes[l->at];
    const char *simple = letter ? strchr(letters, letter) : NULL;
    const int n_hex_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (simple || n_hex_digits) {
        l->at++;
        jinja_put_char(out, simple ? meanings[simple - letters] : take_digits(l, 16, n_hex_digits, n_hex_digits),
                       false);
    } else if (letter >= '0' && letter <= '7') {
        jinja_put_char(out, take_digits(l, 8, 1, 3), false);
    } else if (!take(l, "\n")) {
        jinja_put_text(out, "\\");
    }
}

static void lex_string(struct lexer *l) {
    const char quote = l->source.bytes[l->at++];
    jinja_builder *out = jinja_build(l->run);
    for (;;) {
        if (l->at == l->source.size) jinja_fail(l->run, "a string is not closed");
        const char *byte = l->source.bytes + l->at++;
        if (*byte == quote) break;
        if (*byte == '\\') {
            take_escape(l, out);
        } else {
            jinja_put_marked(out, byte, 1, false);
        }
    }
    emit(l, JINJA_TOKEN_LITERAL, jinja_string(l->run, (jinja_str){.bytes = out->bytes, .size = out->size}));
}

/* Copies a run of digits, without the underscores between them. */
static void copy_digits(struct lexer *l, jinja_builder *out, int (*is_digit)(int)) {
    for (const char *s = l->source.bytes; is_digit((uint8_t)s[l->at + (s[l->at] == '_')]); l->at++) {
        if (s[l->at] != '_') jinja_put_marked(out, s + l->at, 1, false);
    }
}

/* Copies `marker` and digits, if both follow. */
static bool copy_part(struct lexer *l, jinja_builder *out, const char *marker) {
    const char *s = l->source.bytes + l->at;
    if (strncasecmp(s, marker, strlen(marker)) != 0 || !isdigit((uint8_t)s[strlen(marker)])) return false;
    l->at += strlen(marker);
    jinja_put_text(out, marker);
    copy_digits(l, out, isdigit);
    return true;
}

static void lex_number(struct lexer *l) {
    const bool is_index = l->source.bytes[l->at - 1] == '.'; /* as in pairs.0.1 */
    const int base = take(l, "0x") ? 16 : take(l, "0o") ? 8 : take(l, "0b") ? 2 : 10;
    jinja_builder *out = jinja_build(l->run);
    copy_digits(l, out, base == 16 ? isxdigit : isdigit);
    bool is_float = false;
    if (base == 10 && !is_index) {
        is_float = copy_part(l, out, ".");
        is_float |= copy_part(l, out, "e") || copy_part(l, out, "e-") || copy_part(l, out, "e+");
    }
    const char *text = jinja_c_string(l->run, jinja_built(out));
    char *end;
    errno = 0;
    const jinja_value value = is_float ? jinja_float(strtod(text, &end)) : jinja_int(strtoll(text, &end, base));
    if (*end || end == text || (errno && !is_float)) jinja_fail(l->run, "malformed or too large a number: %s", text);
    emit(l, JINJA_TOKEN_LITERAL, value);
}

static bool is_name_byte(char byte) { return isalnum((uint8_t)byte) || byte == '_' || byte & 0x80; }

static void lex_name(struct lexer *l) {
    const size_t start = l->at;
    for (size_t next = start;
         is_name_byte(l->source.bytes[next]) && !jinja_is_space(jinja_next_char(l->source, &next));)
        l->at = next;
    emit(l, JINJA_TOKEN_NAME, jinja_string(l->run, jinja_substring(l->source, start, l->at)));
}

static void lex_symbol(struct lexer *l) {
    static const char *const symbols[] = {"**", "//", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "~", "<",
                                          ">",  "=",  ".",  ",",  ":",  "|",  "(", ")", "[", "]", "{", "}"};
    for (size_t i = 0; i < GGML_COUNTOF(symbols); i++) {
        if (!take(l, symbols[i])) continue;
        emit_symbol(l, symbols[i]);
        return;
    }
    jinja_fail(l->run, "unexpected character '%c'", l->source.bytes[l->at]);
}

static void lex_tag(struct lexer *l, const char *opening, const char *closing) {
    emit_symbol(l, opening);
    /* Within braces, as in {'a': {'b': 1}}, nothing ends the tag. */
    for (int n_open_braces = 0;;) {
        skip_space(l);
        count_lines(l);
        if (n_open_braces <= 0 && take_closing(l, closing)) break;
        if (l->at == l->source.size) jinja_fail(l->run, "expected '%s', but the template ends", closing);
        const char byte = l->source.bytes[l->at];
        n_open_braces += (byte == '{') - (byte == '}');
        (byte == '\'' || byte == '"' ? lex_string
         : isdigit((uint8_t)byte)    ? lex_number
         : is_name_byte(byte)        ? lex_name
                                     : lex_symbol)(l);
    }
    emit_symbol(l, closing);
}

static void enter_tag(struct lexer *l, size_t tag) {
    l->at = tag + 2;
    if (!take(l, "-")) take(l, "+");
}

/* Takes the rest of a tag that holds only `word`. */
static bool take_word_tag(struct lexer *l, const char *word) {
    const size_t start = l->at;
    skip_space(l);
    if (take(l, word)) {
        skip_space(l);
        if (take_closing(l, "%}")) return true;
    }
    l->at = start;
    return false;
}

static void lex_raw(struct lexer *l) {
    /* Unlike other tags, {% raw %} keeps the newline after it. */
    const size_t start = l->at - (l->at >= 4 && jinja_has_at(l->source, l->at - 3, jinja_literal("%}\n")) &&
                                  l->source.bytes[l->at - 4] != '-');
    size_t tag;
    do {
        tag = jinja_find(l->source, jinja_literal("{%"), l->at);
        if (tag == JINJA_NOT_FOUND) jinja_fail(l->run, "expected 'endraw', but the template ends");
        enter_tag(l, tag);
    } while (!take_word_tag(l, "endraw"));
    emit_text(l, start, tag);
}

static void skip_comment(struct lexer *l) {
    while (!take_closing(l, "#}")) {
        if (l->at++ == l->source.size) jinja_fail(l->run, "a comment is not closed");
    }
}

static size_t find_tag(const struct lexer *l) {
    size_t i = l->at;
    for (const char *s = l->source.bytes; i < l->source.size; i++) {
        if (s[i] == '{' && s[i + 1] && strchr("{%#", s[i + 1])) break;
    }
    return i;
}

const struct jinja_token *jinja_tokenize(jinja_run *run, jinja_str source) {
    run->line = 1;
    struct lexer l = {.run = run, .source = clean_source(run, source)};
    for (;;) {
        const size_t tag = find_tag(&l);
        emit_text(&l, l.at, tag);
        if (tag == l.source.size) break;
        const char kind = l.source.bytes[tag + 1];
        enter_tag(&l, tag);
        count_lines(&l);
        if (kind == '#') {
            skip_comment(&l);
        } else if (kind == '{') {
            lex_tag(&l, "{{", "}}");
        } else if (take_word_tag(&l, "raw")) {
            lex_raw(&l);
        } else {
            lex_tag(&l, "{%", "%}");
        }
    }
    emit(&l, JINJA_TOKEN_END, jinja_string(run, jinja_literal("the end of the template")));
    return l.tokens;
}
