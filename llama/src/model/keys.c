#include "model/keys.h"

#include <math.h>

enum { MAX_KEY_SIZE = 256 };

bool gguf_number(enum gguf_type type, const void *data, size_t index, double *value) {
    switch (type) {
    case GGUF_TYPE_BOOL:
    case GGUF_TYPE_UINT8: *value = ((const uint8_t *)data)[index]; return true;
    case GGUF_TYPE_INT8: *value = ((const int8_t *)data)[index]; return true;
    case GGUF_TYPE_UINT16: *value = ((const uint16_t *)data)[index]; return true;
    case GGUF_TYPE_INT16: *value = ((const int16_t *)data)[index]; return true;
    case GGUF_TYPE_UINT32: *value = ((const uint32_t *)data)[index]; return true;
    case GGUF_TYPE_INT32: *value = ((const int32_t *)data)[index]; return true;
    case GGUF_TYPE_UINT64: *value = (double)((const uint64_t *)data)[index]; return true;
    case GGUF_TYPE_INT64: *value = (double)((const int64_t *)data)[index]; return true;
    case GGUF_TYPE_FLOAT32: *value = ((const float *)data)[index]; return true;
    case GGUF_TYPE_FLOAT64: *value = ((const double *)data)[index]; return true;
    default: return false;
    }
}

/* Names the key in front of the error that was just set. */
static void blame(struct keys *keys, const char *name) {
    ggml_prefix_error("metadata key %s.%s", keys->prefix, name);
    keys->failed = true;
}

static int64_t find(struct keys *keys, const char *name, bool required) {
    if (keys->failed) return -1;
    char key[MAX_KEY_SIZE];
    snprintf(key, sizeof key, "%s.%s", keys->prefix, name);
    const int64_t id = gguf_find_key(keys->gguf, key);
    if (id < 0 && required) keys->failed = !ggml_set_error(GGML_ERROR_INVALID, "metadata key %s is missing", key);
    return id;
}

/* With a `block` of 0 or more, an array is accepted too. */
static bool read_number(const struct gguf_context *gguf, int64_t id, int32_t block, double *value) {
    enum gguf_type type = gguf_get_kv_type(gguf, id);
    if (type == GGUF_TYPE_ARRAY && block >= 0) {
        if ((size_t)block >= gguf_get_arr_n(gguf, id)) {
            return ggml_set_error(GGML_ERROR_INVALID, "no entry for block %d", block);
        }
        type = gguf_get_arr_type(gguf, id);
        if (gguf_number(type, gguf_get_arr_data(gguf, id), block, value)) return true;
    } else if (gguf_number(type, gguf_get_val_data(gguf, id), 0, value)) {
        return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "expected a number, found %s", gguf_type_name(type));
}

static int32_t read_int(struct keys *keys, const char *name, int64_t id, int32_t block, int32_t min, int32_t max) {
    double value = 0;
    if (read_number(keys->gguf, id, block, &value)) {
        if (value >= min && value <= max && value == floor(value)) return (int32_t)value;
        ggml_set_error(GGML_ERROR_INVALID, "expected an integer from %d to %d, found %.15g", min, max, value);
    }
    blame(keys, name);
    return min;
}

int32_t keys_int(struct keys *keys, const char *name, int32_t min, int32_t max) {
    const int64_t id = find(keys, name, true);
    return id < 0 ? min : read_int(keys, name, id, -1, min, max);
}

int32_t keys_int_or(struct keys *keys, const char *name, int32_t min, int32_t max, int32_t fallback) {
    return find(keys, name, false) < 0 ? fallback : keys_int(keys, name, min, max);
}

int32_t keys_per_block(struct keys *keys, const char *name, int32_t block, int32_t min, int32_t max, int32_t fallback) {
    const int64_t id = find(keys, name, fallback < min);
    return id < 0 ? GGML_MAX(fallback, min) : read_int(keys, name, id, block, min, max);
}

bool keys_has(struct keys *keys, const char *name) { return find(keys, name, false) >= 0; }

bool keys_is_array(struct keys *keys, const char *name) {
    const int64_t id = find(keys, name, false);
    return id >= 0 && gguf_get_kv_type(keys->gguf, id) == GGUF_TYPE_ARRAY;
}

bool keys_bool_or(struct keys *keys, const char *name, bool fallback) {
    return keys_int_or(keys, name, 0, 1, fallback);
}

float keys_float(struct keys *keys, const char *name) {
    const int64_t id = find(keys, name, true);
    double value = 0;
    if (id < 0) return 0;
    if (read_number(keys->gguf, id, -1, &value)) {
        if (value >= 0 && isfinite((float)value)) return (float)value;
        ggml_set_error(GGML_ERROR_INVALID, "expected a finite number that is not negative, found %g", value);
    }
    blame(keys, name);
    return 0;
}

float keys_float_or(struct keys *keys, const char *name, float fallback) {
    return find(keys, name, false) < 0 ? fallback : keys_float(keys, name);
}

const char *keys_string(struct keys *keys, const char *name) {
    const int64_t id = find(keys, name, true);
    if (id < 0) return "";
    const enum gguf_type type = gguf_get_kv_type(keys->gguf, id);
    if (type == GGUF_TYPE_STRING) return gguf_get_val_str(keys->gguf, id);
    ggml_set_error(GGML_ERROR_INVALID, "expected a string, found %s", gguf_type_name(type));
    blame(keys, name);
    return "";
}

const char *keys_string_or(struct keys *keys, const char *name, const char *fallback) {
    return find(keys, name, false) < 0 ? fallback : keys_string(keys, name);
}
