#include "convert/json_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/file.h"

enum { MAX_JSON_FILE = 256 << 20 };

json_t *json_parse_object(const char *text, size_t size) {
    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_ALLOW_NUL, &error);
    if (json_is_object(root)) return root;
    ggml_set_error(GGML_ERROR_INVALID, "line %d: %s", root ? 1 : error.line, root ? "'{' expected" : error.text);
    json_decref(root);
    return NULL;
}

/* Python writes numbers that are not finite as bare words, which JSON lacks. Newer transformers wraps them like this.
 */
static bool wrap_bare_numbers(const char *text, struct text *out) {
    static const char *const words[] = {"Infinity", "-Infinity", "NaN"};
    const char *copied = text;
    bool is_quoted = false;
    for (const char *at = text; *at; at++) {
        if (*at == '"') is_quoted = !is_quoted;
        if (*at == '\\' && at[1]) at++;
        for (size_t i = 0; !is_quoted && i < GGML_COUNTOF(words); i++) {
            if (*at != *words[i] || strncmp(at, words[i], strlen(words[i])) != 0) continue;
            if (!text_append(out, copied, at - copied) || !text_printf(out, "{\"__float__\": \"%s\"}", words[i]))
                return false;
            copied = at + strlen(words[i]);
            at = copied - 1;
            break;
        }
    }
    return text_append_string(out, copied);
}

json_t *json_read_object(const char *folder, const char *name) {
    char *path = ggml_heap_printf("%s/%s", folder, name);
    struct text text = {0}, strict = {0};
    json_t *root = NULL;
    if (path && file_read_text(path, MAX_JSON_FILE, &text) && wrap_bare_numbers(text_string(&text), &strict)) {
        root = json_parse_object(text_string(&strict), strict.size);
        if (!root) ggml_prefix_error("%s", path);
    }
    text_free(&text);
    text_free(&strict);
    free(path);
    return root;
}

json_int_t json_whole_or(const json_t *value, json_int_t fallback) {
    if (json_is_integer(value)) return json_integer_value(value);
    const double real = json_real_value(value);
    return json_is_real(value) && fabs(real) < 0x1p53 && real == floor(real) ? (json_int_t)real : fallback;
}
