#include "schema/regex_class.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { NOT_ONE_CODE = -1 };

static const struct code_range digits[] = {{'0', '9'}};
static const struct code_range word[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
static const struct code_range line_ends[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
static const struct code_range spaces[] = {{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680},
                                           {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F},
                                           {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};

static bool read_hex(const char **at, size_t n_digits, int32_t *code) {
    char hex[8] = {0};
    for (size_t i = 0; i < n_digits; i++) {
        if (i + 1 == sizeof hex || !isxdigit((uint8_t) * *at))
            return ggml_set_error(GGML_ERROR_INVALID, "a hexadecimal escape is malformed");
        hex[i] = *(*at)++;
    }
    *code = (int32_t)strtol(hex, NULL, 16);
    return (n_digits && *code <= LAST_CODE) || ggml_set_error(GGML_ERROR_INVALID, "an escape names no character");
}

static bool read_unicode_escape(const char **at, int32_t *code) {
    if (**at == '{') {
        const size_t n_digits = strcspn(++*at, "}");
        return read_hex(at, n_digits, code) &&
               (*(*at)++ == '}' || ggml_set_error(GGML_ERROR_INVALID, "a \\u{ is never closed"));
    }
    if (!read_hex(at, 4, code)) return false;
    if (*code < HIGH_SURROGATES || *code >= LOW_SURROGATES || strncmp(*at, "\\u", 2) != 0) return true;
    const char *after = *at + 2;
    int32_t low;
    if (!read_hex(&after, 4, &low) || low < LOW_SURROGATES || low >= AFTER_SURROGATES) return true;
    *code = FIRST_PAIRED_CODE + ((*code - HIGH_SURROGATES) << SURROGATE_BITS) + (low - LOW_SURROGATES);
    *at = after;
    return true;
}

/* Gives one character as `code`, or adds a whole class to `set`. */
static bool read_member(const char **at, bool in_brackets, struct charset *set, int32_t *code) {
    static const char letters[] = "tnvfr", controls[] = "\t\n\v\f\r";
    const bool escaped = **at == '\\';
    *at += escaped;
    const char letter = **at;
    if (!letter)
        return ggml_set_error(GGML_ERROR_INVALID, escaped ? "it ends with a backslash" : "a [ is never closed");
    *at += utf8proc_iterate((const uint8_t *)*at, -1, code);
    if (!escaped || !isalnum((uint8_t)letter)) return true;

    *code = NOT_ONE_CODE;
    const bool outside = isupper((uint8_t)letter);
    if (strchr("dD", letter)) return charset_add_all(set, digits, GGML_COUNTOF(digits), outside);
    if (strchr("wW", letter)) return charset_add_all(set, word, GGML_COUNTOF(word), outside);
    if (strchr("sS", letter)) return charset_add_all(set, spaces, GGML_COUNTOF(spaces), outside);
    if (letter == 'x') return read_hex(at, 2, code);
    if (letter == 'u') return read_unicode_escape(at, code);
    if (strchr(letters, letter)) *code = (uint8_t)controls[strchr(letters, letter) - letters];
    if (letter == 'b' && in_brackets) *code = '\b';
    if (letter == '0' && !isdigit((uint8_t) * *at)) *code = 0;
    return *code != NOT_ONE_CODE || ggml_set_error(GGML_ERROR_UNSUPPORTED, "\\%c is not supported", letter);
}

static bool read_members(const char **at, struct charset *set) {
    while (**at != ']') {
        int32_t low = NOT_ONE_CODE;
        if (!read_member(at, true, set, &low)) return false;
        if (low == NOT_ONE_CODE) continue;
        int32_t high = low;
        if (**at == '-' && (*at)[1] != ']') {
            ++*at;
            if (!read_member(at, true, set, &high)) return false;
        }
        if (high < low) return ggml_set_error(GGML_ERROR_INVALID, "a range needs two characters in rising order");
        if (!charset_add(set, (uint32_t)low, (uint32_t)high)) return false;
    }
    ++*at;
    return true;
}

bool regex_read_class(const char **at, struct charset *set) {
    if (**at == '.') {
        ++*at;
        return charset_add_all(set, line_ends, GGML_COUNTOF(line_ends), true);
    }
    if (**at != '[') {
        int32_t code = NOT_ONE_CODE;
        return read_member(at, false, set, &code) &&
               (code == NOT_ONE_CODE || charset_add(set, (uint32_t)code, (uint32_t)code));
    }
    const bool negated = *++*at == '^';
    *at += negated;
    struct charset members = {0};
    const bool ok = read_members(at, &members) && charset_add_all(set, members.ranges, members.count, negated);
    free(members.ranges);
    return ok;
}
