#include "support/vocabularies.h"

#include <stdlib.h>
#include <string.h>

#include "convert/tokenizer.h"

struct gguf_context *tokenizer_keys(const char *fixture) {
    struct gguf_context *keys = gguf_init_empty();
    char *folder = ggml_heap_printf(TOKENIZER_FIXTURES "/%s", fixture);
    assert_ok(convert_tokenizer(folder, 0, keys));
    free(folder);
    return keys;
}

struct gguf_context *standard_tokenizer_keys(const char *fixture) {
    struct gguf_context *keys = tokenizer_keys(fixture);
    for (int64_t id = gguf_get_n_kv(keys) - 1; id >= 0; id--) {
        if (strstr(gguf_get_key(keys, id), ".cria.")) gguf_remove_key(keys, gguf_get_key(keys, id));
    }
    return keys;
}

struct llama_model *vocabulary_try_load(struct gguf_context *keys) {
    const char *path = test_scratch_path("vocabulary.gguf");
    assert_ok(gguf_write_to_file(keys, path, false));
    gguf_free(keys);
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    return llama_model_load_from_file(path, params);
}

struct llama_model *vocabulary_load(struct gguf_context *keys) {
    struct llama_model *model = vocabulary_try_load(keys);
    assert_ok(model);
    return model;
}

struct tokens tokens_of(const struct llama_model *model, const char *text, size_t size, bool special) {
    struct tokens tokens = {0};
    assert_ok(tokens_append_text(&tokens, llama_model_get_vocab(model), text, size, special, special));
    return tokens;
}

void expect_ids(const struct llama_model *model, const char *text, size_t size, bool special, const char *want) {
    struct tokens tokens = tokens_of(model, text, size, special);
    struct text got = {0};
    for (size_t i = 0; i < tokens.size; i++) assert_ok(text_printf(&got, " %d", tokens.data[i]));
    if (strcmp(text_string(&got), want) != 0) {
        test_fail("'%.*s', special %d:\n got%s\nwant%s", (int)size, text, special, text_string(&got), want);
    }
    text_free(&got);
    tokens_free(&tokens);
}

static void expect_listed_ids(const struct llama_model *model, const json_t *text, bool special, const json_t *ids) {
    struct text want = {0};
    for (size_t i = 0; i < json_array_size(ids); i++) {
        assert_ok(text_printf(&want, " %d", (int)json_integer_value(json_array_get(ids, i))));
    }
    if (ids) expect_ids(model, json_string_value(text), json_string_length(text), special, text_string(&want));
    text_free(&want);
}

void expect_cases(const struct llama_model *model, const char *fixture) {
    char *name = ggml_heap_printf("%s/cases.json", fixture);
    json_t *cases = tokenizer_fixture_json(name);
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *row = json_array_get(cases, i), *text = json_object_get(row, "text");
        expect_listed_ids(model, text, true, json_object_get(row, "ids"));
        expect_listed_ids(model, text, false, json_object_get(row, "plain_ids"));
    }
    json_decref(cases);
    free(name);
}

json_t *tokenizer_fixture_json(const char *name) {
    char *path = ggml_heap_printf(TOKENIZER_FIXTURES "/%s", name);
    json_error_t error;
    json_t *json = json_load_file(path, JSON_ALLOW_NUL, &error);
    if (!json) test_fail("%s: %s", path, error.text);
    free(path);
    return json;
}
