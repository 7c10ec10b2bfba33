#include "convert/metadata.h"

#include <stdlib.h>

struct key_writer {
    struct gguf_context *out;
    const char *arch;
    char key[128];
};

static const char *full_key(struct key_writer *writer, const char *name) {
    snprintf(writer->key, sizeof writer->key, "%s.%s", writer->arch, name);
    return writer->key;
}

/* A count of zero means that the model has no such thing. */
static void set_count(struct key_writer *writer, const char *name, uint32_t count) {
    if (count > 0) gguf_set_val_u32(writer->out, full_key(writer, name), count);
}

static void set_float(struct key_writer *writer, const char *name, double value) {
    gguf_set_val_f32(writer->out, full_key(writer, name), (float)value);
}

/* One value if all blocks agree, or else an array. */
static void set_block_sizes(struct key_writer *writer, const char *name, const struct model_config *config,
                            enum model_dim dim) {
    int32_t sizes[CONFIG_MAX_BLOCKS] = {0};
    bool agree = true;
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        sizes[i] = (int32_t)config_size(config, (int)i, dim);
        agree = agree && sizes[i] == sizes[0];
    }
    if (agree) {
        gguf_set_val_u32(writer->out, full_key(writer, name), sizes[0]);
    } else {
        gguf_set_arr_data(writer->out, full_key(writer, name), GGUF_TYPE_INT32, sizes, config->n_blocks);
    }
}

/* The first item decides the type. */
static bool set_array(struct gguf_context *out, const char *key, const json_t *items) {
    const size_t count = json_array_size(items);
    const json_t *first = json_array_get(items, 0);
    void *values = ggml_heap_alloc(count, sizeof(const char *));
    if (!values) return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(items, i);
        if (json_is_string(first)) ((const char **)values)[i] = json_string_value(item);
        if (json_is_boolean(first)) ((bool *)values)[i] = json_is_true(item);
        if (json_is_integer(first)) ((int32_t *)values)[i] = (int32_t)json_integer_value(item);
    }
    if (json_is_string(first)) {
        gguf_set_arr_str(out, key, values, count);
    } else {
        gguf_set_arr_data(out, key, json_is_boolean(first) ? GGUF_TYPE_BOOL : GGUF_TYPE_INT32, values, count);
    }
    free(values);
    return true;
}

static bool set_value(struct gguf_context *out, const char *key, const json_t *value) {
    switch (json_typeof(value)) {
    case JSON_ARRAY: return set_array(out, key, value);
    case JSON_STRING: gguf_set_val_str(out, key, json_string_value(value)); return true;
    case JSON_INTEGER: gguf_set_val_u32(out, key, (uint32_t)json_integer_value(value)); return true;
    case JSON_REAL: gguf_set_val_f32(out, key, (float)json_real_value(value)); return true;
    default: gguf_set_val_bool(out, key, json_is_true(value)); return true;
    }
}

static void set_rope(struct key_writer *writer, const struct rope_config *rope) {
    const float correction = (float)(rope->magnitude / rope->implied_magnitude);
    set_count(writer, "rope.dimension_count", rope->n_dims);
    set_float(writer, "rope.freq_base", rope->base);
    if (correction != 1) set_float(writer, "rope.scaling.attn_factor", correction);
}

bool metadata_set_model(const struct model_config *config, struct gguf_context *out) {
    const uint32_t *sizes = config->sizes;
    struct key_writer writer = {.out = out, .arch = config->arch->name};

    set_count(&writer, "block_count", config->n_blocks);
    set_count(&writer, "context_length", sizes[DIM_CONTEXT]);
    set_count(&writer, "vocab_size", sizes[DIM_VOCAB]);
    set_count(&writer, "embedding_length", sizes[DIM_WIDTH]);
    set_block_sizes(&writer, "feed_forward_length", config, DIM_FFN);
    set_block_sizes(&writer, "attention.head_count", config, DIM_HEADS);
    set_block_sizes(&writer, "attention.head_count_kv", config, DIM_KV_HEADS);
    set_count(&writer, "attention.key_length", sizes[DIM_HEAD]);
    set_count(&writer, "attention.value_length", sizes[DIM_HEAD]);
    set_count(&writer, "expert_count", sizes[DIM_EXPERTS]);
    set_count(&writer, "expert_feed_forward_length", sizes[DIM_EXPERT_FFN]);
    set_count(&writer, "expert_shared_feed_forward_length", sizes[DIM_SHARED_FFN]);
    if (config->arch->rotary != ROTARY_NONE) set_rope(&writer, &config->rope);
    if (config->arch->is_encoder) gguf_set_val_u32(out, "tokenizer.ggml.token_type_count", sizes[DIM_TOKEN_TYPES]);

    bool ok = true;
    const char *name;
    json_t *value;
    json_object_foreach(config->keys, name, value) ok = ok && set_value(out, full_key(&writer, name), value);
    return ok;
}
