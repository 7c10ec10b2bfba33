/* Adding, replacing and removing metadata. */
#include <stdlib.h>
#include <string.h>

#include "gguf/store.h"

bool gguf_check_value_size(uint64_t count, size_t item_size) {
    if (count <= GGUF_MAX_VALUE_SIZE / item_size) return true;
    return ggml_set_error(GGML_ERROR_LIMIT, "the value is larger than the limit of %d bytes", GGUF_MAX_VALUE_SIZE);
}

static bool is_alignment_key(const char *key) { return strcmp(key, GGUF_KEY_GENERAL_ALIGNMENT) == 0; }

static bool read_alignment(const struct gguf_value *value, uint32_t *alignment) {
    if (value->type != GGUF_TYPE_UINT32 || value->is_array) return ggml_set_error(GGML_ERROR_INVALID, "must be a u32");
    memcpy(alignment, value->bytes, sizeof *alignment);
    if (__builtin_popcount(*alignment) == 1 && *alignment <= GGUF_MAX_ALIGNMENT) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "%u is not a power of two up to %d", *alignment, GGUF_MAX_ALIGNMENT);
}

bool gguf_store_entry(struct gguf_context *ctx, const char *key, struct gguf_value *value) {
    if (!*key) return ggml_set_error(GGML_ERROR_INVALID, "the name is empty");
    if (strlen(key) > GGUF_MAX_KEY_SIZE) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the name is longer than the limit of %d bytes", GGUF_MAX_KEY_SIZE);
    }
    if (ctx->entries.count == GGUF_MAX_KEYS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "there are more keys than the limit of %d", GGUF_MAX_KEYS);
    }
    uint32_t alignment = (uint32_t)ctx->alignment;
    if (is_alignment_key(key) && !read_alignment(value, &alignment)) return false;

    struct gguf_entry *entry = named_list_add(&ctx->entries, key, sizeof *entry);
    if (!entry) return false;
    if (value->type == GGUF_TYPE_BOOL) {
        /* Any other byte in a C bool is undefined behaviour. */
        for (size_t i = 0; i < value->count; i++) value->bytes[i] = (char)(value->bytes[i] != 0);
    }
    entry->value = *value;
    *value = (struct gguf_value){0};
    if (alignment != ctx->alignment) gguf_lay_out(ctx, alignment);
    return true;
}

static int64_t remove_entry(struct gguf_context *ctx, const char *key) {
    struct gguf_entry *entry = named_list_find(&ctx->entries, key);
    if (!entry) return -1;
    const int64_t id = entry->key.id;
    gguf_value_free(&entry->value);
    named_list_remove(&ctx->entries, &entry->key);
    return id;
}

int64_t gguf_remove_key(struct gguf_context *ctx, const char *key) {
    if (!ctx || !key) return -1;
    if (is_alignment_key(key) && ctx->alignment != GGUF_DEFAULT_ALIGNMENT) gguf_lay_out(ctx, GGUF_DEFAULT_ALIGNMENT);
    return remove_entry(ctx, key);
}

/* Ends every setter. `filled` says whether making the value succeeded; the value is consumed either way. */
static void replace(struct gguf_context *ctx, const char *key, struct gguf_value *value, bool filled) {
    /* `key` may be the very name that is about to be freed. */
    char *name = ggml_heap_strdup(key ? key : "");
    if (ctx && name && filled) remove_entry(ctx, name);
    if (ctx && !(name && filled && gguf_store_entry(ctx, name, value))) gguf_mark_failed(ctx, "key", name);
    gguf_value_free(value);
    free(name);
}

static bool fill_numbers(struct gguf_value *value, const void *data) {
    const size_t size = gguf_number_size(value->type);
    if (size == 0) return ggml_set_error(GGML_ERROR_INVALID, "%s is not a type of number", gguf_type_name(value->type));
    if (!data && value->count > 0) return ggml_set_error(GGML_ERROR_INVALID, "the data is NULL");
    if (!gguf_check_value_size(value->count, size)) return false;
    value->bytes = ggml_heap_copy(data ? data : "", value->count * size);
    return value->bytes != NULL;
}

static bool fill_strings(struct gguf_value *value, const char *const *strings, const size_t *sizes) {
    if (!gguf_check_value_size(value->count, sizeof(uint64_t))) return false;
    value->starts = ggml_heap_alloc(value->count + 1, sizeof(size_t));
    if (!value->starts) return false;
    for (size_t i = 0; i < value->count; i++) {
        if (!strings || !strings[i]) return ggml_set_error(GGML_ERROR_INVALID, "string %zu is NULL", i);
        const size_t size = sizes ? sizes[i] : strlen(strings[i]);
        if (!gguf_check_value_size(size, 1) || !gguf_check_value_size(value->starts[i] + size, 1)) return false;
        value->starts[i + 1] = value->starts[i] + size + 1;
    }
    value->bytes = ggml_heap_alloc(value->starts[value->count], 1);
    for (size_t i = 0; value->bytes && i < value->count; i++) {
        memcpy(value->bytes + value->starts[i], strings[i], gguf_string_size(value, i));
    }
    return value->bytes != NULL;
}

#define NUMBER_SETTER(suffix, number, number_type)                                                                     \
    void gguf_set_val_##suffix(struct gguf_context *ctx, const char *key, number val) {                                \
        struct gguf_value value = {.type = (number_type), .count = 1};                                                 \
        replace(ctx, key, &value, fill_numbers(&value, &val));                                                         \
    }

NUMBER_SETTER(u8, uint8_t, GGUF_TYPE_UINT8)
NUMBER_SETTER(i8, int8_t, GGUF_TYPE_INT8)
NUMBER_SETTER(u16, uint16_t, GGUF_TYPE_UINT16)
NUMBER_SETTER(i16, int16_t, GGUF_TYPE_INT16)
NUMBER_SETTER(u32, uint32_t, GGUF_TYPE_UINT32)
NUMBER_SETTER(i32, int32_t, GGUF_TYPE_INT32)
NUMBER_SETTER(f32, float, GGUF_TYPE_FLOAT32)
NUMBER_SETTER(u64, uint64_t, GGUF_TYPE_UINT64)
NUMBER_SETTER(i64, int64_t, GGUF_TYPE_INT64)
NUMBER_SETTER(f64, double, GGUF_TYPE_FLOAT64)
NUMBER_SETTER(bool, bool, GGUF_TYPE_BOOL)

void gguf_set_val_str(struct gguf_context *ctx, const char *key, const char *val) {
    struct gguf_value value = {.type = GGUF_TYPE_STRING, .count = 1};
    replace(ctx, key, &value, fill_strings(&value, &val, NULL));
}

void gguf_set_arr_data(struct gguf_context *ctx, const char *key, enum gguf_type type, const void *data, size_t n) {
    struct gguf_value value = {.type = type, .is_array = true, .count = n};
    replace(ctx, key, &value, fill_numbers(&value, data));
}

void gguf_set_arr_str_sized(struct gguf_context *ctx, const char *key, const char *const *data, const size_t *sizes,
                            size_t n) {
    struct gguf_value value = {.type = GGUF_TYPE_STRING, .is_array = true, .count = n};
    replace(ctx, key, &value, fill_strings(&value, data, sizes));
}

void gguf_set_arr_str(struct gguf_context *ctx, const char *key, const char **data, size_t n) {
    gguf_set_arr_str_sized(ctx, key, data, NULL, n);
}

static bool fill_copy(struct gguf_value *value, const struct gguf_value *source) {
    if (source->type != GGUF_TYPE_STRING) return fill_numbers(value, source->bytes);
    value->starts = ggml_heap_copy(source->starts, (source->count + 1) * sizeof(size_t));
    value->bytes = ggml_heap_copy(source->bytes, source->starts[source->count]);
    return value->starts && value->bytes;
}

void gguf_set_kv(struct gguf_context *ctx, const struct gguf_context *src) {
    for (int64_t i = 0; ctx != src && i < gguf_get_n_kv(src); i++) {
        const struct gguf_entry *entry = gguf_entry_at(src, i);
        const struct gguf_value *source = &entry->value;
        struct gguf_value value = {.type = source->type, .is_array = source->is_array, .count = source->count};
        replace(ctx, entry->key.name, &value, fill_copy(&value, source));
    }
}
