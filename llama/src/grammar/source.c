#include "grammar/source.h"

#include "grammar/characters.h"
#include "vocab/bytes.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

term_id source_fail(struct gbnf_source *source, const char *where, const char *format, ...) {
    if (source->terms->failed) return TERM_NOTHING;
    size_t line = 1, column = 1;
    for (const char *at = source->start; at < where; at++) {
        const bool ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + !is_continuation_byte(*at);
    }
    char message[GGML_MAX_ERROR_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ggml_set_error(GGML_ERROR_INVALID, "line %zu, column %zu: %s", line, column, message);
    source->terms->failed = true;
    return TERM_NOTHING;
}

void source_skip_space(struct gbnf_source *source, bool line_ends) {
    do {
        if (*source->at == '#') source->at += strcspn(source->at, "\r\n");
        source->at += strspn(source->at, line_ends ? " \t\r\n" : " \t");
    } while (*source->at == '#');
}

bool source_take(struct gbnf_source *source, const char *text) {
    if (strncmp(source->at, text, strlen(text)) != 0) return false;
    source->at += strlen(text);
    return true;
}

bool source_take_number(struct gbnf_source *source, uint32_t *number) {
    if (!isdigit((uint8_t)*source->at)) return false;
    char *end;
    const unsigned long long value = strtoull(source->at, &end, 10);
    if (value > INT32_MAX) source_fail(source, source->at, "the number is over %d", INT32_MAX);
    source->at = end;
    *number = (uint32_t)value;
    return true;
}

static uint32_t read_escape(struct gbnf_source *source) {
    const char *start = source->at++;
    const char letter = *source->at;
    source->at += letter != '\0';
    if (letter == 'n' || letter == 'r' || letter == 't') return letter == 'n' ? '\n' : letter == 'r' ? '\r' : '\t';
    if (ispunct((uint8_t)letter)) return (uint32_t)letter;

    const size_t n_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (!n_digits) return source_fail(source, start, "unknown escape");
    char digits[9] = {0};
    for (size_t i = 0; i < n_digits && isxdigit((uint8_t)*source->at); i++) digits[i] = *source->at++;
    if (strlen(digits) < n_digits) return source_fail(source, start, "\\%c needs %zu hex digits", letter, n_digits);
    const unsigned long code = strtoul(digits, NULL, 16);
    return code <= LAST_CHARACTER ? (uint32_t)code : source_fail(source, start, "no character is above U+10FFFF");
}

static uint32_t read_character(struct gbnf_source *source, const char *opening) {
    if (*source->at == '\0') return source_fail(source, opening, "this %c is never closed", *opening);
    if (*source->at == '\\') return read_escape(source);
    const struct text_char character = read_char(source->at, strnlen(source->at, MAX_CHAR_SIZE));
    if (character.code == INVALID_CHAR) return source_fail(source, source->at, "invalid UTF-8");
    source->at += character.size;
    return (uint32_t)character.code;
}

/* Where a literal spells a control token, the token may stand for that text. */
static term_id literal_term(struct gbnf_source *source, const char *text, size_t size) {
    struct terms *terms = source->terms;
    term_id term = TERM_EMPTY;
    size_t end = size;
    for (size_t at = size, length; at-- > 0;) {
        const llama_token token = vocab_control_token_at(source->vocab, text + at, end - at, &length);
        if (token == LLAMA_TOKEN_NULL) continue;
        const term_id spelled = term_of_bytes(terms, text + at, length);
        const term_id either = term_either(terms, spelled, term_leaf(terms, KIND_TOKEN, (uint32_t)token, 0));
        term = term_sequence(terms, term_of_bytes(terms, text + at + length, end - at - length), term);
        term = term_sequence(terms, either, term);
        end = at;
    }
    return term_sequence(terms, term_of_bytes(terms, text, end), term);
}

term_id source_read_literal(struct gbnf_source *source) {
    const char *opening = source->at++;
    struct byte_buffer text = {0};
    while (!source->terms->failed && !source_take(source, "\"")) {
        const char *start = source->at;
        const int32_t code = (int32_t)read_character(source, opening);
        if (!utf8proc_codepoint_valid(code)) source_fail(source, start, "a surrogate is no character");
        if (!buffer_append_char(&text, code)) source->terms->failed = true;
    }
    const term_id term = literal_term(source, text.data, text.size);
    free(text.data);
    return term;
}

term_id source_read_class(struct gbnf_source *source) {
    const char *opening = source->at++;
    const bool negated = source_take(source, "^");
    struct character_range *ranges = NULL;
    size_t count = 0, capacity = 0;
    while (!source->terms->failed && !source_take(source, "]")) {
        const char *start = source->at;
        const uint32_t low = read_character(source, opening);
        const bool is_range = strncmp(source->at, "-]", 2) != 0 && source_take(source, "-");
        const uint32_t high = is_range ? read_character(source, opening) : low;
        if (high < low) source_fail(source, start, "the range ends before it starts");
        if (GGML_RESERVE(ranges, capacity, count + 1)) {
            ranges[count++] = (struct character_range){low, high};
        } else {
            source->terms->failed = true;
        }
    }
    const term_id term = term_of_characters(source->terms, ranges, count, negated);
    free(ranges);
    return term;
}

term_id source_read_token(struct gbnf_source *source) {
    const enum term_kind kind = source_take(source, "!") ? KIND_OTHER_TOKEN : KIND_TOKEN;
    const char *start = source->at;
    uint32_t id;
    if (source_take(source, "<[")) {
        if (!source_take_number(source, &id) || !source_take(source, "]>"))
            return source_fail(source, start, "expected a token's number, as in <[42]>");
        if (id >= (uint32_t)llama_vocab_n_tokens(source->vocab))
            return source_fail(source, start, "the vocabulary has no token %u", id);
        return term_leaf(source->terms, kind, id, 0);
    }
    const size_t length = strcspn(start, ">\n") + 1;
    if (*start != '<' || start[length - 1] != '>') return source_fail(source, start, "expected a token, as in <think>");
    source->at += length;
    const llama_token token = vocab_find_token(source->vocab, start, length);
    if (token == LLAMA_TOKEN_NULL)
        return source_fail(source, start, "the vocabulary has no token %.*s", (int)length, start);
    return term_leaf(source->terms, kind, (uint32_t)token, 0);
}
