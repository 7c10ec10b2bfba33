#include "support/seeded_model.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "convert/adapter.h"
#include "util/file.h"
#include "util/folder.h"

json_t *seeded_fixture(const char *name) {
    char path[512];
    snprintf(path, sizeof path, TEST_FIXTURE_DIR "/architectures/%s.json", name);
    json_t *fixture = json_load_file(path, 0, NULL);
    if (!fixture) test_fail("cannot read %s", path);
    return fixture;
}

void seeded_tokens(llama_token *tokens) {
    for (int i = 0; i < SEEDED_N_TOKENS; i++) tokens[i] = (7 * i + 3) % SEEDED_N_VOCAB;
}

static void append_weights(struct text *data, const char *name, const json_t *shape) {
    uint32_t seed = 0, count = 1;
    for (const char *c = name; *c; c++) seed = seed * 131 + (unsigned char)*c;
    for (size_t dim = 0; dim < json_array_size(shape); dim++) count *= json_integer_value(json_array_get(shape, dim));
    const float centre = json_array_size(shape) == 1 && fnmatch("*bias", name, 0) != 0 ? 1 : 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t x = (i + seed) * 0x9E3779B1;
        for (int round = 0; round < 2; round++) x = (x ^ x >> 15) * 0x85EBCA77;
        const float value = ((float)(x >> 16) / 32768 - 1) * 5 / 16 + centre;
        assert_ok(text_append(data, &value, sizeof value));
    }
}

static void write_safetensors(const char *name, json_t *tensors) {
    json_t *header = json_object(), *shape;
    struct text data = {0}, file = {0};
    const char *key;
    json_object_foreach(tensors, key, shape) {
        const json_int_t begin = (json_int_t)data.size;
        append_weights(&data, key, shape);
        json_object_set_new(
            header, key,
            json_pack("{ss sO s[II]}", "dtype", "F32", "shape", shape, "data_offsets", begin, (json_int_t)data.size));
    }
    char *text = json_dumps(header, 0);
    const uint64_t size = strlen(text);
    assert_ok(text_append(&file, &size, sizeof size) && text_append(&file, text, size) &&
              text_append(&file, data.data, data.size));
    test_write_file(name, file.data, file.size);
    free(text);
    text_free(&file);
    text_free(&data);
    json_decref(header);
}

static void write_config(const char *name, const json_t *fixture) {
    const char *path = test_scratch_path(name);
    assert_ok(folder_create_parents(path));
    assert_int_equal(json_dump_file(json_object_get(fixture, "config"), path, 0), 0);
}

const char *seeded_checkpoint(const json_t *fixture) {
    struct text tokenizer = {0};
    write_config("checkpoint/config.json", fixture);
    write_safetensors("checkpoint/model.safetensors", json_object_get(fixture, "tensors"));
    assert_ok(file_read(TEST_FIXTURE_DIR "/checkpoints/llama/tokenizer.json", 1 << 20, &tokenizer));
    test_write_file("checkpoint/tokenizer.json", tokenizer.data, tokenizer.size);
    text_free(&tokenizer);
    return test_scratch_path("checkpoint");
}

const char *seeded_adapter(const json_t *fixture) {
    const json_t *adapter = json_object_get(fixture, "adapter");
    write_config("adapter/adapter_config.json", adapter);
    write_safetensors("adapter/adapter_model.safetensors", json_object_get(adapter, "tensors"));
    return test_scratch_path("adapter");
}

static bool write_seeded_tensor(struct gguf_output *output, int64_t tensor_id, void *tensors) {
    void *entry = json_object_iter(tensors);
    for (int64_t i = 0; i < tensor_id; i++) entry = json_object_iter_next(tensors, entry);
    struct text data = {0};
    append_weights(&data, json_object_iter_key(entry), json_object_iter_value(entry));
    const bool ok = gguf_output_append(output, data.data, data.size);
    text_free(&data);
    return ok;
}

static void write_gguf(json_t *keys, json_t *tensors, const char *path) {
    struct gguf_context *file = gguf_init_empty();
    const char *name;
    json_t *value;
    json_object_foreach(keys, name, value) {
        if (json_is_string(value)) gguf_set_val_str(file, name, json_string_value(value));
        if (json_is_integer(value)) gguf_set_val_u32(file, name, json_integer_value(value));
        if (json_is_real(value)) gguf_set_val_f32(file, name, (float)json_real_value(value));
        if (json_is_boolean(value)) gguf_set_val_bool(file, name, json_is_true(value));
    }
    json_object_foreach(tensors, name, value) {
        int64_t ne[GGML_MAX_DIMS] = {0};
        const int n_dims = (int)json_array_size(value);
        for (int dim = 0; dim < n_dims; dim++) ne[dim] = json_integer_value(json_array_get(value, n_dims - 1 - dim));
        gguf_declare_tensor(file, name, GGML_TYPE_F32, n_dims, ne);
    }
    assert_ok(gguf_write_from_source(file, path, write_seeded_tensor, tensors));
    gguf_free(file);
}

const char *seeded_gguf(const json_t *fixture) {
    const char *path = test_scratch_path("seeded.gguf");
    if (json_object_get(fixture, "keys")) {
        write_gguf(json_object_get(fixture, "keys"), json_object_get(fixture, "tensors"), path);
    } else {
        assert_ok(
            convert_checkpoint(seeded_checkpoint(fixture), path, &(struct convert_options){.type = GGML_TYPE_F32}));
    }
    return path;
}

struct llama_model *seeded_model_load(const char *name) {
    json_t *fixture = seeded_fixture(name);
    struct llama_model *model = llama_model_load_from_file(seeded_gguf(fixture), llama_model_default_params());
    json_decref(fixture);
    assert_ok(model);
    return model;
}

struct llama_adapter_lora *seeded_adapter_load(const json_t *fixture, struct llama_model *model) {
    const char *path = test_scratch_path("adapter.gguf");
    assert_ok(convert_adapter(seeded_adapter(fixture), model, path, &(struct convert_options){.type = GGML_TYPE_F32}));
    struct llama_adapter_lora *lora = llama_adapter_lora_init(model, path);
    assert_ok(lora);
    return lora;
}

struct llama_context_params seeded_context_params(void) {
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = 512;
    params.type_k = params.type_v = GGML_TYPE_F32;
    return params;
}

double seeded_error(const json_t *fixture, const float *row) {
    const json_t *expected = json_object_get(fixture, "expected");
    float want[SEEDED_N_VOCAB] = {0};
    assert_ok(row);
    for (size_t i = 0; i < json_array_size(expected); i++)
        want[i] = (float)json_number_value(json_array_get(expected, i));
    return relative_error(row, want, json_array_size(expected));
}

/* Room for another order of summation, and for llama.cpp's table of GELU in halves. */
double seeded_tolerance(const json_t *fixture) {
    const bool follows_peer = json_object_get(fixture, "keys") || json_object_get(fixture, "reference");
    return follows_peer ? 1e-3 : 5e-5;
}
