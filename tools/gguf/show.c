/* Printing a file's metadata and tensor table. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actions.h"

enum { SHOWN_ITEMS = 6, SHOWN_BYTES = 70, JSON_STYLE = JSON_ENCODE_ANY | JSON_REAL_PRECISION(17) };

static bool is_array(const struct gguf_context *gguf, int64_t id) {
    return gguf_get_kv_type(gguf, id) == GGUF_TYPE_ARRAY;
}

static enum gguf_type item_type(const struct gguf_context *gguf, int64_t id) {
    return is_array(gguf, id) ? gguf_get_arr_type(gguf, id) : gguf_get_kv_type(gguf, id);
}

/* Bytes that JSON cannot hold as a string become a list of numbers. */
static json_t *text_json(const char *text, size_t size) {
    json_t *json = json_stringn(text, size);
    if (json) return json;
    json = json_array();
    for (size_t i = 0; i < size; i++) json_array_append_new(json, json_integer((unsigned char)text[i]));
    return json;
}

static json_t *real_json(double value) { return isfinite(value) ? json_real(value) : json_sprintf("%g", value); }

static json_t *item_json(const struct gguf_context *gguf, int64_t id, size_t i) {
    const enum gguf_type type = item_type(gguf, id);
    if (gguf_get_kv_type(gguf, id) == GGUF_TYPE_STRING) {
        return text_json(gguf_get_val_str(gguf, id), strlen(gguf_get_val_str(gguf, id)));
    }
    if (type == GGUF_TYPE_STRING) return text_json(gguf_get_arr_str(gguf, id, i), gguf_get_arr_str_size(gguf, id, i));
    const void *data = gguf_get_arr_data(gguf, id);
#define AS(c_type) (((const c_type *)data)[i])
    switch (type) {
    case GGUF_TYPE_BOOL: return json_boolean(AS(uint8_t));
    case GGUF_TYPE_UINT8: return json_integer(AS(uint8_t));
    case GGUF_TYPE_INT8: return json_integer(AS(int8_t));
    case GGUF_TYPE_UINT16: return json_integer(AS(uint16_t));
    case GGUF_TYPE_INT16: return json_integer(AS(int16_t));
    case GGUF_TYPE_UINT32: return json_integer(AS(uint32_t));
    case GGUF_TYPE_INT32: return json_integer(AS(int32_t));
    case GGUF_TYPE_INT64: return json_integer(AS(int64_t));
    case GGUF_TYPE_UINT64:
        return AS(uint64_t) > INT64_MAX ? json_sprintf("%" PRIu64, AS(uint64_t)) : json_integer(AS(int64_t));
    case GGUF_TYPE_FLOAT32: return real_json(AS(float));
    default: return real_json(AS(double));
    }
#undef AS
}

static json_t *value_json(const struct gguf_context *gguf, int64_t id, size_t max_items) {
    if (!is_array(gguf, id)) return item_json(gguf, id, 0);
    json_t *list = json_array();
    for (size_t i = 0; i < GGML_MIN(max_items, gguf_get_arr_n(gguf, id)); i++) {
        if (json_array_append_new(list, item_json(gguf, id, i)) == 0) continue;
        json_decref(list);
        return NULL;
    }
    return list;
}

static int n_dims_of(const int64_t *shape) {
    int n_dims = GGML_MAX_DIMS;
    while (n_dims > 1 && shape[n_dims - 1] == 1) n_dims--;
    return n_dims;
}

static json_t *tensor_json(const struct gguf_context *gguf, int64_t id) {
    const int64_t *ne = gguf_get_tensor_shape(gguf, id);
    json_t *shape = json_array();
    for (int i = 0; i < n_dims_of(ne); i++) json_array_append_new(shape, json_integer(ne[i]));
    return json_pack("{ss so sI sI}", "type", ggml_type_name(gguf_get_tensor_type(gguf, id)), "shape", shape, "offset",
                     (json_int_t)gguf_get_data_offset(gguf) + (json_int_t)gguf_get_tensor_offset(gguf, id), "size",
                     (json_int_t)gguf_get_tensor_size(gguf, id));
}

static bool put(json_t *object, const char *name, json_t *value) {
    return json_object_set_new(object, name, value) == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "'%.100s' cannot be shown as JSON: its name must be UTF-8", name);
}

bool show_json(const struct gguf_context *gguf) {
    json_t *metadata = json_object(), *tensors = json_object();
    bool ok = true;
    for (int64_t id = 0; ok && id < gguf_get_n_kv(gguf); id++) {
        ok = put(
            metadata, gguf_get_key(gguf, id),
            json_pack("{ss so}", "type", gguf_type_name(item_type(gguf, id)), "value", value_json(gguf, id, SIZE_MAX)));
    }
    for (int64_t id = 0; ok && id < gguf_get_n_tensors(gguf); id++) {
        ok = put(tensors, gguf_get_tensor_name(gguf, id), tensor_json(gguf, id));
    }
    json_t *whole = json_pack("{si si si so so}", "schema", 1, "version", (int)gguf_get_version(gguf), "alignment",
                              (int)gguf_get_alignment(gguf), "metadata", metadata, "tensors", tensors);
    ok = ok && (json_dumpf(whole, stdout, JSON_STYLE) == 0 || ggml_set_error(GGML_ERROR_IO, "cannot write the JSON"));
    if (ok) putchar('\n');
    json_decref(whole);
    return ok;
}

/* Names come from the file, and must not steer the terminal. */
static void print_name(const char *name) {
    int size = 0;
    for (; name[size]; size++) putchar((unsigned char)name[size] < ' ' ? '?' : name[size]);
    printf("%*s", GGML_MAX(44 - size, 1), "");
}

static bool print_key(const struct gguf_context *gguf, int64_t id) {
    json_t *value = value_json(gguf, id, SHOWN_ITEMS);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7)), type[32];
    json_decref(value);
    if (!text) return ggml_set_error(GGML_ERROR_NO_MEMORY, "no memory to show a value");
    const size_t count = gguf_get_arr_n(gguf, id);
    const int type_size = snprintf(type, sizeof type, "%s", gguf_type_name(item_type(gguf, id)));
    if (is_array(gguf, id)) snprintf(type + type_size, sizeof type - type_size, "[%zu]", count);
    int size = 0;
    while (text[size] && (size < SHOWN_BYTES || (text[size] & 0xc0) == 0x80)) size++;
    print_name(gguf_get_key(gguf, id));
    printf("%-12s %.*s%s\n", type, size, text, text[size] || count > SHOWN_ITEMS ? " ..." : "");
    free(text);
    return true;
}

bool show_table(const struct gguf_context *gguf) {
    printf("GGUF version %u, %" PRId64 " keys, %" PRId64 " tensors\n\n", gguf_get_version(gguf), gguf_get_n_kv(gguf),
           gguf_get_n_tensors(gguf));
    for (int64_t id = 0; id < gguf_get_n_kv(gguf); id++) {
        if (!print_key(gguf, id)) return false;
    }
    putchar('\n');
    for (int64_t id = 0; id < gguf_get_n_tensors(gguf); id++) {
        const int64_t *shape = gguf_get_tensor_shape(gguf, id);
        print_name(gguf_get_tensor_name(gguf, id));
        printf("%-8s %12zu bytes  ", ggml_type_name(gguf_get_tensor_type(gguf, id)), gguf_get_tensor_size(gguf, id));
        for (int i = 0; i < n_dims_of(shape); i++) printf("%s%" PRId64, i ? " x " : "", shape[i]);
        putchar('\n');
    }
    return true;
}
