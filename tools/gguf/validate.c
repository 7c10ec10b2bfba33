/* The checks that opening a file leaves out, since they need all of it. */
#include <math.h>
#include <string.h>
#include <utf8proc.h>

#include "actions.h"

enum { PIECE = 1 << 14 }; /* values; a multiple of every block */

static bool is_utf8(const char *text, size_t size) {
    utf8proc_int32_t character;
    for (utf8proc_ssize_t step; size > 0; text += step, size -= step) {
        step = utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, &character);
        if (step < 0) return false;
    }
    return true;
}

static bool check_strings(const struct gguf_context *gguf, int64_t id) {
    const enum gguf_type type = gguf_get_kv_type(gguf, id);
    if ((type == GGUF_TYPE_ARRAY ? gguf_get_arr_type(gguf, id) : type) != GGUF_TYPE_STRING) return true;
    for (size_t i = 0; i < gguf_get_arr_n(gguf, id); i++) {
        const char *text = type == GGUF_TYPE_ARRAY ? gguf_get_arr_str(gguf, id, i) : gguf_get_val_str(gguf, id);
        if (is_utf8(text, type == GGUF_TYPE_ARRAY ? gguf_get_arr_str_size(gguf, id, i) : strlen(text))) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "key '%.100s': string %zu is not UTF-8", gguf_get_key(gguf, id), i);
    }
    return true;
}

static bool check_values(const struct gguf_source *source, int64_t id) {
    static float stored[PIECE], values[PIECE];
    const enum ggml_type type = gguf_get_tensor_type(source->gguf, id);
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    const size_t total = gguf_get_tensor_size(source->gguf, id) / traits->type_size * traits->blck_size;
    for (size_t done = 0; traits->to_float && done < total; done += PIECE) {
        const int64_t count = (int64_t)GGML_MIN(PIECE, total - done);
        if (!gguf_source_read(source, id, ggml_row_size(type, (int64_t)done), ggml_row_size(type, count), stored))
            return false;
        traits->to_float(stored, values, count);
        for (int64_t i = 0; i < count; i++) {
            if (isfinite(values[i])) continue;
            return ggml_set_error(GGML_ERROR_INVALID, "tensor '%s': value %zu is %s",
                                  gguf_get_tensor_name(source->gguf, id), done + i,
                                  isnan(values[i]) ? "NaN" : "infinite");
        }
    }
    return true;
}

bool validate(const struct gguf_source *source) {
    bool ok = true;
    for (int64_t id = 0; ok && id < gguf_get_n_kv(source->gguf); id++) ok = check_strings(source->gguf, id);
    for (int64_t id = 0; ok && id < gguf_get_n_tensors(source->gguf); id++) ok = check_values(source, id);
    return ok || ggml_prefix_error("%s", source->path);
}
