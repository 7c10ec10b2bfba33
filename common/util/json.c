#include "util/json.h"

#include <string.h>

#include "util/utf8_stream.h"

static bool out_of_memory(void) { return ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory while building JSON"); }

static bool nests_within(const json_t *value, int levels) {
    if (!json_is_array(value) && !json_is_object(value)) return true;
    bool ok = levels > 0;
    for (size_t i = 0; ok && i < json_array_size(value); i++) ok = nests_within(json_array_get(value, i), levels - 1);
    for (void *at = json_object_iter((json_t *)value); ok && at; at = json_object_iter_next((json_t *)value, at)) {
        ok = nests_within(json_object_iter_value(at), levels - 1);
    }
    return ok;
}

json_t *json_parse(const char *text, size_t size) {
    json_error_t error;
    json_t *value = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!value) {
        ggml_set_error(GGML_ERROR_INVALID, "not JSON at line %d, column %d: %s", error.line, error.column, error.text);
        return NULL;
    }
    return json_keep_if(nests_within(value, JSON_MAX_NESTING) ||
                            ggml_set_error(GGML_ERROR_LIMIT, "JSON nests deeper than %d levels", JSON_MAX_NESTING),
                        value);
}

static int append_bytes(const char *bytes, size_t size, void *out) { return text_append(out, bytes, size) ? 0 : -1; }

bool text_append_json(struct text *out, const json_t *value, bool spaced) {
    /* 15 digits spell 0.1 as it was written. */
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) | (spaced ? 0 : JSON_COMPACT);
    return json_dump_callback(value, append_bytes, out, flags) == 0 || out_of_memory();
}

bool text_append_exact_json(struct text *out, const json_t *value) {
    const size_t start = out->size;
    if (!text_append_json(out, value, false)) return false;
    json_t *read_back = json_loadb(out->data + start, out->size - start, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    const bool is_exact = json_equal(value, read_back);
    json_decref(read_back);
    if (!is_exact) text_truncate(out, start);
    return is_exact || json_dump_callback(value, append_bytes, out, JSON_ENCODE_ANY | JSON_COMPACT) == 0 ||
           out_of_memory();
}

json_t *json_from_bytes(const char *bytes, size_t size) {
    struct text valid = {0};
    json_t *string = utf8_append_valid(&valid, bytes, size) ? json_stringn(text_string(&valid), valid.size) : NULL;
    text_free(&valid);
    return string;
}

json_t *json_member(const json_t *object, const char *key) {
    json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

bool json_member_is(const json_t *object, const char *key, const char *text) {
    const json_t *member = json_object_get(object, key);
    return json_is_string(member) && json_string_length(member) == strlen(text) &&
           strcmp(json_string_value(member), text) == 0;
}

bool json_put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0 || out_of_memory();
}

bool json_push(json_t *array, json_t *value) { return json_array_append_new(array, value) == 0 || out_of_memory(); }

json_t *json_keep_if(bool ok, json_t *value) {
    if (ok && !value) out_of_memory();
    if (ok) return value;
    json_decref(value);
    return NULL;
}
