/* Changing metadata. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actions.h"
#include "util/file.h"

static bool parse_signed(const char *text, int64_t highest, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return *text && !*end && !errno && *number <= highest && *number >= -highest - 1;
}

static bool parse_unsigned(const char *text, uint64_t highest, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return *text && !strchr(text, '-') && !*end && !errno && *number <= highest;
}

/* Sets the key even when it returns false, after which nothing is written. */
static bool set_typed(struct gguf_context *gguf, const char *key, enum gguf_type type, const char *text) {
    int64_t i;
    uint64_t u;
    char *end;
    const double real = strtod(text, &end);
    const bool is_real = *text && !*end;
    bool ok = true;
    switch (type) {
    case GGUF_TYPE_UINT8: ok = parse_unsigned(text, UINT8_MAX, &u), gguf_set_val_u8(gguf, key, u); break;
    case GGUF_TYPE_UINT16: ok = parse_unsigned(text, UINT16_MAX, &u), gguf_set_val_u16(gguf, key, u); break;
    case GGUF_TYPE_UINT32: ok = parse_unsigned(text, UINT32_MAX, &u), gguf_set_val_u32(gguf, key, u); break;
    case GGUF_TYPE_UINT64: ok = parse_unsigned(text, UINT64_MAX, &u), gguf_set_val_u64(gguf, key, u); break;
    case GGUF_TYPE_INT8: ok = parse_signed(text, INT8_MAX, &i), gguf_set_val_i8(gguf, key, i); break;
    case GGUF_TYPE_INT16: ok = parse_signed(text, INT16_MAX, &i), gguf_set_val_i16(gguf, key, i); break;
    case GGUF_TYPE_INT32: ok = parse_signed(text, INT32_MAX, &i), gguf_set_val_i32(gguf, key, i); break;
    case GGUF_TYPE_INT64: ok = parse_signed(text, INT64_MAX, &i), gguf_set_val_i64(gguf, key, i); break;
    case GGUF_TYPE_FLOAT32: ok = is_real && isfinite((float)real), gguf_set_val_f32(gguf, key, (float)real); break;
    case GGUF_TYPE_FLOAT64: ok = is_real && isfinite(real), gguf_set_val_f64(gguf, key, real); break;
    case GGUF_TYPE_BOOL:
        ok = strcmp(text, "true") == 0 || strcmp(text, "false") == 0;
        gguf_set_val_bool(gguf, key, *text == 't');
        break;
    default: gguf_set_val_str(gguf, key, text);
    }
    return ok || ggml_set_error(GGML_ERROR_INVALID, "%s: '%s' is no %s", key, text, gguf_type_name(type));
}

static bool set_value(struct gguf_context *gguf, const char *key, const char *text) {
    for (enum gguf_type type = 0; type < GGUF_TYPE_COUNT; type++) {
        const size_t size = strlen(gguf_type_name(type));
        if (type != GGUF_TYPE_ARRAY && strncmp(text, gguf_type_name(type), size) == 0 && text[size] == ':') {
            return set_typed(gguf, key, type, text + size + 1);
        }
    }
    const int64_t id = gguf_find_key(gguf, key);
    if (id >= 0 && gguf_get_kv_type(gguf, id) != GGUF_TYPE_ARRAY)
        return set_typed(gguf, key, gguf_get_kv_type(gguf, id), text);
    return ggml_set_error(GGML_ERROR_INVALID, "%s is %s, so give a type, as in %s=str:VALUE", key,
                          id < 0 ? "a new key" : "an array", key);
}

static bool set_from_file(struct gguf_context *gguf, const char *key, const char *path) {
    struct text text = {0};
    bool ok = file_read_text(path, GGUF_MAX_VALUE_SIZE, &text);
    if (ok && strlen(text_string(&text)) != text.size)
        ok = ggml_set_error(GGML_ERROR_INVALID, "%s holds a NUL byte", path);
    if (ok) gguf_set_val_str(gguf, key, text_string(&text));
    text_free(&text);
    return ok;
}

static bool set_all(struct gguf_context *gguf, const struct flag_strings *pairs,
                    bool (*set)(struct gguf_context *gguf, const char *key, const char *value)) {
    bool ok = true;
    for (size_t i = 0; ok && i < pairs->count; i++) {
        const char *pair = pairs->values[i], *equals = strchr(pair, '=');
        if (!equals || equals == pair)
            return ggml_set_error(GGML_ERROR_INVALID, "expected KEY=VALUE, found '%s'", pair);
        char *key = ggml_heap_copy(pair, equals - pair);
        ok = key && set(gguf, key, equals + 1);
        free(key);
    }
    return ok;
}

static bool remove_all(struct gguf_context *gguf, const struct flag_strings *keys) {
    for (size_t i = 0; i < keys->count; i++) {
        if (gguf_remove_key(gguf, keys->values[i]) < 0)
            return ggml_set_error(GGML_ERROR_INVALID, "there is no key '%s'", keys->values[i]);
    }
    return true;
}

static bool copy_tensor(struct gguf_output *output, int64_t id, void *source) {
    return gguf_source_copy(source, id, output);
}

bool write_edited(const struct gguf_source *source, const struct edits *edits, const char *path) {
    struct gguf_context *gguf = gguf_init_empty();
    if (!gguf) return false;
    gguf_set_kv(gguf, source->gguf);
    bool ok = remove_all(gguf, &edits->removals) && set_all(gguf, &edits->values, set_value) &&
              set_all(gguf, &edits->files, set_from_file);
    for (int64_t id = 0; ok && id < gguf_get_n_tensors(source->gguf); id++) gguf_source_declare(source, id, gguf);
    ok = ok && gguf_write_from_source(gguf, path, copy_tensor, (void *)source);
    gguf_free(gguf);
    return ok;
}
