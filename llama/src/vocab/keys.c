#include "vocab/keys.h"

static bool is_number(enum gguf_type type) {
    return type != GGUF_TYPE_STRING && type != GGUF_TYPE_ARRAY && type != GGUF_TYPE_BOOL;
}

static bool wrong_type(const char *key, const char *expected) {
    return ggml_set_error(GGML_ERROR_INVALID, "%s must be %s", key, expected);
}

bool vocab_key_string(const struct gguf_context *gguf, const char *key, const char **value) {
    const int64_t id = gguf_find_key(gguf, key);
    if (id < 0) return true;
    if (gguf_get_kv_type(gguf, id) != GGUF_TYPE_STRING) return wrong_type(key, "a string");
    *value = gguf_get_val_str(gguf, id);
    return true;
}

bool vocab_key_bool(const struct gguf_context *gguf, const char *key, bool *value) {
    const int64_t id = gguf_find_key(gguf, key);
    if (id < 0) return true;
    if (gguf_get_kv_type(gguf, id) != GGUF_TYPE_BOOL) return wrong_type(key, "a boolean");
    *value = gguf_get_val_bool(gguf, id);
    return true;
}

bool vocab_key_number(const struct gguf_context *gguf, const char *key, double *value) {
    const int64_t id = gguf_find_key(gguf, key);
    if (id < 0) return true;
    const enum gguf_type type = gguf_get_kv_type(gguf, id);
    if (!is_number(type)) return wrong_type(key, "a number");
    *value = vocab_number_at(&(struct key_array){.type = type, .data = gguf_get_val_data(gguf, id)}, 0);
    return true;
}

static bool read_array(const struct gguf_context *gguf, const char *key, bool of_strings, struct key_array *array) {
    const int64_t id = gguf_find_key(gguf, key);
    if (id < 0) return true;
    const enum gguf_type type =
        gguf_get_kv_type(gguf, id) == GGUF_TYPE_ARRAY ? gguf_get_arr_type(gguf, id) : GGUF_TYPE_ARRAY;
    if (of_strings && type != GGUF_TYPE_STRING) return wrong_type(key, "an array of strings");
    if (!of_strings && !is_number(type)) return wrong_type(key, "an array of numbers");
    *array = (struct key_array){gguf, id, gguf_get_arr_n(gguf, id), type, NULL};
    if (!of_strings) array->data = gguf_get_arr_data(gguf, id);
    return true;
}

bool vocab_key_strings(const struct gguf_context *gguf, const char *key, struct key_array *array) {
    return read_array(gguf, key, true, array);
}

bool vocab_key_numbers(const struct gguf_context *gguf, const char *key, struct key_array *array) {
    return read_array(gguf, key, false, array);
}

struct vocab_bytes vocab_string_at(const struct key_array *array, size_t i) {
    return (struct vocab_bytes){gguf_get_arr_str(array->gguf, array->key_id, i),
                                gguf_get_arr_str_size(array->gguf, array->key_id, i)};
}

double vocab_number_at(const struct key_array *array, size_t i) {
    switch (array->type) {
    case GGUF_TYPE_UINT8: return ((const uint8_t *)array->data)[i];
    case GGUF_TYPE_INT8: return ((const int8_t *)array->data)[i];
    case GGUF_TYPE_UINT16: return ((const uint16_t *)array->data)[i];
    case GGUF_TYPE_INT16: return ((const int16_t *)array->data)[i];
    case GGUF_TYPE_UINT32: return ((const uint32_t *)array->data)[i];
    case GGUF_TYPE_INT32: return ((const int32_t *)array->data)[i];
    case GGUF_TYPE_UINT64: return (double)((const uint64_t *)array->data)[i];
    case GGUF_TYPE_INT64: return (double)((const int64_t *)array->data)[i];
    case GGUF_TYPE_FLOAT32: return ((const float *)array->data)[i];
    default: return ((const double *)array->data)[i];
    }
}
