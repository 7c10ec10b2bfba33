/* Every value of tokenizer.ggml.pre against `tokenizers`: see tests/reference/make_pre_tokenizer_fixture.py. */
#include <string.h>

#include "support/vocabularies.h"
#include "util/digest.h"

enum { RUN_LENGTH = 200000 };

static void expect_digest(const struct llama_model *model, const char *name, const char *text, size_t size,
                          const json_t *want) {
    struct tokens tokens = tokens_of(model, text, size, false);
    struct digest digest;
    assert_ok(digest_short(tokens.data, tokens.size * sizeof *tokens.data, &digest));
    if (strcmp(digest.hex, json_string_value(want)) != 0) test_fail("%s: other ids for '%.12s...'", name, text);
    tokens_free(&tokens);
}

static void expect_runs(const struct llama_model *model, const char *name, const json_t *digests) {
    static const char *const characters[] = {"a", " ", "\n", "中"};
    for (size_t i = 0; i < json_array_size(digests); i++) {
        struct text run = {0};
        for (int copy = 0; copy < RUN_LENGTH; copy++) assert_ok(text_append_string(&run, characters[i]));
        expect_digest(model, name, run.data, run.size, json_array_get(digests, i));
        text_free(&run);
    }
}

static void each_cuts_mixed_text_and_long_runs_as_its_patterns_do(void **state) {
    (void)state;
    struct gguf_context *standard = standard_tokenizer_keys("qwen2");
    json_t *fixture = tokenizer_fixture_json("pre-tokenizers.json");
    const json_t *text = json_object_get(fixture, "text"), *rows = json_object_get(fixture, "rows");
    assert_true(json_array_size(rows) > 0);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *names = json_object_get(row, "names");
        for (size_t alias = 0; alias < json_array_size(names); alias++) {
            const char *name = json_string_value(json_array_get(names, alias));
            struct gguf_context *keys = gguf_init_empty();
            gguf_set_kv(keys, standard);
            gguf_set_val_str(keys, "tokenizer.ggml.pre", name);
            struct llama_model *model = vocabulary_load(keys);
            expect_digest(model, name, json_string_value(text), json_string_length(text), json_object_get(row, "text"));
            if (alias == 0) expect_runs(model, name, json_object_get(row, "runs"));
            llama_model_free(model);
        }
    }
    json_decref(fixture);
    gguf_free(standard);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_cuts_mixed_text_and_long_runs_as_its_patterns_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
