#include "model/overrides.h"

#include <stdlib.h>
#include <string.h>

#include "flags/value.h"

static const struct flag_choice types[] = {
    {"int", LLAMA_KV_OVERRIDE_TYPE_INT},
    {"float", LLAMA_KV_OVERRIDE_TYPE_FLOAT},
    {"bool", LLAMA_KV_OVERRIDE_TYPE_BOOL},
    {"str", LLAMA_KV_OVERRIDE_TYPE_STR},
    {NULL, 0},
};

static bool read_value(const char *text, size_t size, struct llama_model_kv_override *override) {
    char *end = NULL;
    switch (override->tag) {
    case LLAMA_KV_OVERRIDE_TYPE_INT: override->val_i64 = strtoll(text, &end, 10); break;
    case LLAMA_KV_OVERRIDE_TYPE_FLOAT: override->val_f64 = strtod(text, &end); break;
    case LLAMA_KV_OVERRIDE_TYPE_BOOL:
        override->val_bool = size == strlen("true") && memcmp(text, "true", size) == 0;
        return override->val_bool || (size == strlen("false") && memcmp(text, "false", size) == 0);
    case LLAMA_KV_OVERRIDE_TYPE_STR:
        snprintf(override->val_str, sizeof override->val_str, "%.*s", (int)size, text);
        return size < sizeof override->val_str;
    }
    return size && end == text + size;
}

static bool read_override(const char *text, size_t size, struct llama_model_kv_override *override) {
    const char *end = text + size, *equals = memchr(text, '=', size);
    const char *colon = equals ? memchr(equals, ':', end - equals) : NULL;
    const struct flag_choice *type = colon ? flag_find_choice(types, equals + 1, colon - equals - 1) : NULL;
    if (type && equals > text && (size_t)(equals - text) < sizeof override->key) {
        memcpy(override->key, text, equals - text);
        override->tag = type->value;
        if (read_value(colon + 1, end - colon - 1, override)) return true;
    }
    return ggml_set_error(
        GGML_ERROR_INVALID,
        "--override-kv: expected KEY=int|float|bool|str:VALUE, each part under %zu bytes, found '%.*s'",
        sizeof override->key, (int)size, text);
}

struct llama_model_kv_override *model_overrides_parse(const struct flag_strings *texts) {
    size_t count = texts->count;
    for (size_t i = 0; i < texts->count; i++) {
        for (const char *c = texts->values[i]; *c; c++) count += *c == ',';
    }
    struct llama_model_kv_override *overrides = ggml_heap_alloc(count + 1, sizeof *overrides), *next = overrides;
    for (size_t i = 0; overrides && i < texts->count; i++) {
        const char *text = texts->values[i];
        do {
            const size_t size = strcspn(text, ",");
            if (!read_override(text, size, next++)) {
                free(overrides);
                return NULL;
            }
            text += size;
        } while (*text++);
    }
    return overrides;
}
