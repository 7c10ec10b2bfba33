/* Looking up metadata. */
#include <inttypes.h>

#include "gguf/store.h"

static const struct {
    const char *name;
    size_t size;
} value_types[GGUF_TYPE_COUNT] = {
    [GGUF_TYPE_UINT8] = {"u8", sizeof(uint8_t)},
    [GGUF_TYPE_INT8] = {"i8", sizeof(int8_t)},
    [GGUF_TYPE_UINT16] = {"u16", sizeof(uint16_t)},
    [GGUF_TYPE_INT16] = {"i16", sizeof(int16_t)},
    [GGUF_TYPE_UINT32] = {"u32", sizeof(uint32_t)},
    [GGUF_TYPE_INT32] = {"i32", sizeof(int32_t)},
    [GGUF_TYPE_FLOAT32] = {"f32", sizeof(float)},
    [GGUF_TYPE_UINT64] = {"u64", sizeof(uint64_t)},
    [GGUF_TYPE_INT64] = {"i64", sizeof(int64_t)},
    [GGUF_TYPE_FLOAT64] = {"f64", sizeof(double)},
    [GGUF_TYPE_BOOL] = {"bool", sizeof(bool)},
    [GGUF_TYPE_STRING] = {"str", 0},
    [GGUF_TYPE_ARRAY] = {"arr", 0},
};

const char *gguf_type_name(enum gguf_type type) {
    return (unsigned)type < GGUF_TYPE_COUNT ? value_types[type].name : "unknown";
}

size_t gguf_number_size(enum gguf_type type) { return (unsigned)type < GGUF_TYPE_COUNT ? value_types[type].size : 0; }

int64_t gguf_get_n_kv(const struct gguf_context *ctx) { return ctx ? (int64_t)ctx->entries.count : 0; }

int64_t gguf_find_key(const struct gguf_context *ctx, const char *key) {
    const struct named *found = ctx ? named_list_find(&ctx->entries, key) : NULL;
    return found ? found->id : -1;
}

static const struct gguf_entry *any_entry(const struct gguf_context *ctx, int64_t key_id) {
    if (key_id >= 0 && key_id < gguf_get_n_kv(ctx)) return gguf_entry_at(ctx, key_id);
    ggml_set_error(GGML_ERROR_INVALID, "there is no key number %" PRId64, key_id);
    return NULL;
}

/* Besides one type, a getter may ask for one of these. */
enum { ANY_TYPE = GGUF_TYPE_COUNT, ANY_NUMBER };

static const struct gguf_value *typed_value(const struct gguf_context *ctx, int64_t key_id, bool is_array, int type) {
    const struct gguf_entry *entry = any_entry(ctx, key_id);
    if (!entry) return NULL;
    const struct gguf_value *value = &entry->value;
    const bool type_fits =
        type == (int)value->type || type == ANY_TYPE || (type == ANY_NUMBER && value->type != GGUF_TYPE_STRING);
    if (type_fits && value->is_array == is_array) return value;

    const char *wanted = type == ANY_TYPE ? "any type" : type == ANY_NUMBER ? "numbers" : gguf_type_name(type);
    ggml_set_error(GGML_ERROR_INVALID, "key '%.100s' holds %s%s, not %s%s", entry->key.name,
                   value->is_array ? "an array of " : "", gguf_type_name(value->type), is_array ? "an array of " : "",
                   wanted);
    return NULL;
}

static const void *typed_bytes(const struct gguf_context *ctx, int64_t key_id, bool is_array, int type) {
    const struct gguf_value *value = typed_value(ctx, key_id, is_array, type);
    return value ? value->bytes : NULL;
}

const char *gguf_get_key(const struct gguf_context *ctx, int64_t key_id) {
    const struct gguf_entry *entry = any_entry(ctx, key_id);
    return entry ? entry->key.name : NULL;
}

enum gguf_type gguf_get_kv_type(const struct gguf_context *ctx, int64_t key_id) {
    const struct gguf_entry *entry = any_entry(ctx, key_id);
    if (!entry) return GGUF_TYPE_COUNT;
    return entry->value.is_array ? GGUF_TYPE_ARRAY : entry->value.type;
}

#define NUMBER_GETTER(suffix, number, type)                                                                            \
    number gguf_get_val_##suffix(const struct gguf_context *ctx, int64_t key_id) {                                     \
        const void *bytes = typed_bytes(ctx, key_id, false, type);                                                     \
        return bytes ? *(const number *)bytes : 0;                                                                     \
    }

NUMBER_GETTER(u8, uint8_t, GGUF_TYPE_UINT8)
NUMBER_GETTER(i8, int8_t, GGUF_TYPE_INT8)
NUMBER_GETTER(u16, uint16_t, GGUF_TYPE_UINT16)
NUMBER_GETTER(i16, int16_t, GGUF_TYPE_INT16)
NUMBER_GETTER(u32, uint32_t, GGUF_TYPE_UINT32)
NUMBER_GETTER(i32, int32_t, GGUF_TYPE_INT32)
NUMBER_GETTER(f32, float, GGUF_TYPE_FLOAT32)
NUMBER_GETTER(u64, uint64_t, GGUF_TYPE_UINT64)
NUMBER_GETTER(i64, int64_t, GGUF_TYPE_INT64)
NUMBER_GETTER(f64, double, GGUF_TYPE_FLOAT64)
NUMBER_GETTER(bool, bool, GGUF_TYPE_BOOL)

const char *gguf_get_val_str(const struct gguf_context *ctx, int64_t key_id) {
    return typed_bytes(ctx, key_id, false, GGUF_TYPE_STRING);
}

const void *gguf_get_val_data(const struct gguf_context *ctx, int64_t key_id) {
    const bool is_array = gguf_get_kv_type(ctx, key_id) == GGUF_TYPE_ARRAY;
    return typed_bytes(ctx, key_id, is_array, ANY_NUMBER);
}

enum gguf_type gguf_get_arr_type(const struct gguf_context *ctx, int64_t key_id) {
    const struct gguf_value *value = typed_value(ctx, key_id, true, ANY_TYPE);
    return value ? value->type : GGUF_TYPE_COUNT;
}

size_t gguf_get_arr_n(const struct gguf_context *ctx, int64_t key_id) {
    const struct gguf_entry *entry = any_entry(ctx, key_id);
    return entry ? entry->value.count : 0;
}

const void *gguf_get_arr_data(const struct gguf_context *ctx, int64_t key_id) { return gguf_get_val_data(ctx, key_id); }

static const struct gguf_value *strings_with(const struct gguf_context *ctx, int64_t key_id, size_t i) {
    const struct gguf_value *value = typed_value(ctx, key_id, true, GGUF_TYPE_STRING);
    if (!value || i < value->count) return value;
    ggml_set_error(GGML_ERROR_INVALID, "key '%.100s' has %zu strings, so no number %zu", gguf_get_key(ctx, key_id),
                   value->count, i);
    return NULL;
}

const char *gguf_get_arr_str(const struct gguf_context *ctx, int64_t key_id, size_t i) {
    const struct gguf_value *value = strings_with(ctx, key_id, i);
    return value ? value->bytes + value->starts[i] : NULL;
}

size_t gguf_get_arr_str_size(const struct gguf_context *ctx, int64_t key_id, size_t i) {
    const struct gguf_value *value = strings_with(ctx, key_id, i);
    return value ? gguf_string_size(value, i) : 0;
}
