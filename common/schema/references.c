/* JSON pointers: following the one in a $ref, and finding the one that leads to a fault. */
#include "schema/compiler.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool find_path(const json_t *from, const json_t *target, struct text *path) {
    if (from == target) return true;
    const size_t size = path->size;
    for (size_t i = 0; i < json_array_size(from); i++) {
        if (text_printf(path, "/%zu", i) && find_path(json_array_get(from, i), target, path)) return true;
        text_truncate(path, size);
    }
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)from, key, value) {
        if (text_printf(path, "/%s", key) && find_path(value, target, path)) return true;
        text_truncate(path, size);
    }
    return false;
}

void compiler_blame(struct compiler *compiler, const json_t *schema, const char *keyword) {
    compiler->rules.failed = true;
    if (ggml_last_error()->message[0] == '#') return;
    struct text path = {0};
    find_path(compiler->root, schema, &path);
    ggml_prefix_error("#%s: %s", text_string(&path), keyword);
    text_free(&path);
}

void compiler_refuse(struct compiler *compiler, const json_t *schema, const char *keyword, enum ggml_error_kind kind,
                     const char *reason) {
    if (compiler->rules.failed) return;
    ggml_set_error(kind, "%s", reason);
    compiler_blame(compiler, schema, keyword);
}

static void decode_percents(char *text) {
    char *out = text;
    for (; *text; text++) {
        const bool escaped = *text == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);
        *out++ = (char)(escaped ? strtol((const char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
        text += escaped ? 2 : 0;
    }
    *out = '\0';
}

/* Follows the step after the slash at `*at`, decoding it in place. */
static const json_t *follow_step(const json_t *from, char **at) {
    char *name = ++*at, *end = name;
    for (; **at && **at != '/'; ++*at) {
        const bool escaped = **at == '~' && ((*at)[1] == '0' || (*at)[1] == '1');
        *at += escaped;
        *end++ = (char)(!escaped ? **at : **at == '0' ? '~' : '/');
    }
    if (json_is_object(from)) return json_object_getn(from, name, end - name);
    char *after_digits;
    const unsigned long index = strtoul(name, &after_digits, 10);
    return isdigit((uint8_t)*name) && after_digits == end ? json_array_get(from, index) : NULL;
}

static const json_t *follow_pointer(struct compiler *compiler, const char *fragment) {
    char *pointer = ggml_heap_strdup(fragment);
    if (!rules_check(&compiler->rules, pointer) || !pointer) return NULL;
    decode_percents(pointer);
    const json_t *target = compiler->root;
    for (char *at = pointer; target && *at;) {
        compiler->has_inner_id |= target != compiler->root && json_is_string(json_object_get(target, "$id"));
        target = *at == '/' ? follow_step(target, &at) : NULL;
    }
    free(pointer);
    return target;
}

const json_t *reference_resolve(struct compiler *compiler, const json_t *schema) {
    const char *uri = json_string_value(json_object_get(schema, "$ref"));
    const char *own = json_string_value(json_object_get(compiler->root, "$id"));
    const size_t base = strcspn(uri, "#");
    const char *fragment = uri + base + (uri[base] == '#');
    const bool is_local = base == 0 || (own && strcspn(own, "#") == base && strncmp(own, uri, base) == 0);
    const bool is_pointer = is_local && (!*fragment || *fragment == '/');
    const json_t *target = is_pointer ? follow_pointer(compiler, fragment) : NULL;
    if (!is_pointer || compiler->has_inner_id) {
        compiler_refuse(compiler, schema, "$ref", GGML_ERROR_UNSUPPORTED,
                        "only a JSON pointer into this schema, with no inner $id, is supported");
        return NULL;
    }
    if (json_is_object(target) || json_is_boolean(target)) return target;
    compiler_refuse(compiler, schema, "$ref", GGML_ERROR_INVALID, "it points to no schema");
    return NULL;
}
