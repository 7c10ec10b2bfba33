#include "model/metadata.h"

#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "model/keys.h"

static bool apply_override(struct gguf_context *gguf, const struct llama_model_kv_override *override) {
    const char *key = override->key;
    if (!memchr(key, 0, sizeof override->key)) {
        return ggml_set_error(GGML_ERROR_INVALID, "the key of a metadata override is not terminated");
    }
    switch (override->tag) {
    case LLAMA_KV_OVERRIDE_TYPE_INT:
        /* Files store counts and token ids in 32 bits. */
        if (override->val_i64 >= 0 && override->val_i64 <= UINT32_MAX) {
            gguf_set_val_u32(gguf, key, (uint32_t) override->val_i64);
        } else {
            gguf_set_val_i64(gguf, key, override->val_i64);
        }
        return true;
    case LLAMA_KV_OVERRIDE_TYPE_FLOAT: gguf_set_val_f32(gguf, key, (float) override->val_f64); return true;
    case LLAMA_KV_OVERRIDE_TYPE_BOOL: gguf_set_val_bool(gguf, key, override->val_bool); return true;
    case LLAMA_KV_OVERRIDE_TYPE_STR:
        if (!memchr(override->val_str, 0, sizeof override->val_str)) break;
        gguf_set_val_str(gguf, key, override->val_str);
        return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "the override of %s has an unknown type or unterminated text", key);
}

bool metadata_override(struct gguf_context *gguf, const struct llama_model_kv_override *overrides) {
    for (; overrides && overrides->key[0]; overrides++) {
        if (!apply_override(gguf, overrides)) return false;
    }
    return gguf_check(gguf);
}

/* With a point, whatever the host program's locale. */
static char *real_text(double number) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), outer = uselocale(plain);
    char *text = ggml_heap_printf("%f", number);
    uselocale(outer);
    if (plain) freelocale(plain);
    return text;
}

static char *value_text(const struct gguf_context *gguf, int64_t id) {
    const enum gguf_type type = gguf_get_kv_type(gguf, id);
    double number = 0;
    switch (type) {
    case GGUF_TYPE_STRING: return ggml_heap_strdup(gguf_get_val_str(gguf, id));
    case GGUF_TYPE_BOOL: return ggml_heap_strdup(gguf_get_val_bool(gguf, id) ? "true" : "false");
    case GGUF_TYPE_UINT64: return ggml_heap_printf("%" PRIu64, gguf_get_val_u64(gguf, id));
    case GGUF_TYPE_INT64: return ggml_heap_printf("%" PRId64, gguf_get_val_i64(gguf, id));
    default:
        gguf_number(type, gguf_get_val_data(gguf, id), 0, &number);
        return type == GGUF_TYPE_FLOAT32 || type == GGUF_TYPE_FLOAT64 ? real_text(number)
                                                                      : ggml_heap_printf("%.0f", number);
    }
}

bool metadata_copy(struct metadata *metadata, const struct gguf_context *gguf) {
    metadata->entries = ggml_heap_alloc(gguf_get_n_kv(gguf), sizeof *metadata->entries);
    if (!metadata->entries) return false;
    for (int64_t id = 0; id < gguf_get_n_kv(gguf); id++) {
        if (gguf_get_kv_type(gguf, id) == GGUF_TYPE_ARRAY) continue;
        struct metadata_entry *entry = &metadata->entries[metadata->count++];
        entry->key = ggml_heap_strdup(gguf_get_key(gguf, id));
        entry->value = value_text(gguf, id);
        if (!entry->key || !entry->value) return false;
    }
    return true;
}

bool metadata_copy_strings(struct metadata *metadata, const struct gguf_context *gguf, const char *key) {
    const int64_t id = gguf_find_key(gguf, key);
    if (id < 0 || gguf_get_kv_type(gguf, id) != GGUF_TYPE_ARRAY || gguf_get_arr_type(gguf, id) != GGUF_TYPE_STRING)
        return true;
    metadata->entries = ggml_heap_alloc(gguf_get_arr_n(gguf, id), sizeof *metadata->entries);
    for (size_t i = 0; metadata->entries && i < gguf_get_arr_n(gguf, id); i++) {
        metadata->entries[metadata->count++].value = ggml_heap_strdup(gguf_get_arr_str(gguf, id, i));
        if (!metadata->entries[i].value) return false;
    }
    return metadata->entries != NULL;
}

void metadata_release(struct metadata *metadata) {
    for (int32_t i = 0; i < metadata->count; i++) {
        free(metadata->entries[i].key);
        free(metadata->entries[i].value);
    }
    free(metadata->entries);
}

const char *metadata_find(const struct metadata *metadata, const char *key) {
    for (int32_t i = 0; i < metadata->count; i++) {
        if (strcmp(metadata->entries[i].key, key) == 0) return metadata->entries[i].value;
    }
    return NULL;
}

struct metadata_entry metadata_at(const struct metadata *metadata, int32_t i) {
    return i >= 0 && i < metadata->count ? metadata->entries[i] : (struct metadata_entry){0};
}

int32_t metadata_print(const char *text, char *buf, size_t buf_size) {
    const int length = snprintf(buf, buf_size, "%s", text ? text : "");
    return text ? length : -1;
}
