/* Vocabularies as other converters write them, without our own keys; and keys that are malformed. */
#include <math.h>
#include <string.h>

#include "support/vocabularies.h"

#define KEY(name) "tokenizer.ggml." name
#define TEXTS(...) ((const char *[]){__VA_ARGS__}), GGML_COUNTOF(((const char *[]){__VA_ARGS__}))

static struct gguf_context *keys_of(const char *model, const char **texts, size_t count) {
    struct gguf_context *keys = gguf_init_empty();
    gguf_set_val_str(keys, KEY("model"), model);
    gguf_set_arr_str(keys, KEY("tokens"), texts, count);
    return keys;
}

static void expect_text(struct gguf_context *keys, const char *text, const char *want) {
    struct llama_model *model = vocabulary_load(keys);
    expect_ids(model, text, strlen(text), false, want);
    llama_model_free(model);
}

static void expect_refusal(struct gguf_context *keys, enum ggml_error_kind kind, const char *part) {
    assert_null(vocabulary_try_load(keys));
    assert_error(kind, part);
}

static void standard_keys_are_enough_for_the_common_families(void **state) {
    (void)state;
    static const char *const fixtures[] = {"llama2",     "bert-uncased", "bert-accents",
                                           "bert-cased", "gemma",        "sentencepiece-unigram"};
    for (size_t i = 0; i < GGML_COUNTOF(fixtures); i++) {
        struct gguf_context *keys = standard_tokenizer_keys(fixtures[i]);
        if (strcmp(fixtures[i], "gemma") == 0) gguf_set_val_str(keys, KEY("model"), "gemma4");
        struct llama_model *model = vocabulary_load(keys);
        expect_cases(model, fixtures[i]);
        llama_model_free(model);
    }
}

static void gemma4_takes_a_run_of_newlines_whole(void **state) {
    (void)state;
    struct gguf_context *keys = keys_of("gemma4", TEXTS("a", "\n", "\n\n\n", "▁", "▁a"));
    gguf_set_arr_str(keys, KEY("merges"), TEXTS("▁ a"));
    expect_text(keys, "a\n\n\n a\n\n", " 0 2 4 1 1");
}

static void rwkv_takes_the_longest_token_of_escaped_bytes(void **state) {
    (void)state;
    struct gguf_context *keys = keys_of("rwkv", TEXTS("a", "ab", "abc", "b", "\\n\\t", "\\xc3", "\\xa9a", "\\\\"));
    expect_text(keys, "abcabb\n\téa\\", " 2 1 3 4 5 6 7");
}

static void scores_of_any_number_type_are_converted(void **state) {
    (void)state;
    const struct {
        enum gguf_type type;
        const void *scores;
    } cases[] = {{GGUF_TYPE_INT32, (int32_t[]){0, 0, 0, -9, -2}}, {GGUF_TYPE_INT8, (int8_t[]){0, 0, 0, -9, -2}}};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct gguf_context *keys = keys_of("llama", TEXTS("a", "b", "c", "ab", "bc"));
        gguf_set_val_bool(keys, KEY("add_space_prefix"), false);
        gguf_set_arr_data(keys, KEY("scores"), cases[i].type, cases[i].scores, 5);
        struct llama_model *model = vocabulary_load(keys);
        assert_true(llama_vocab_get_score(llama_model_get_vocab(model), 3) == -9);
        expect_ids(model, "abc", 3, false, " 0 4");
        llama_model_free(model);
    }
}

static void generation_ends_at_the_tokens_that_each_family_uses(void **state) {
    (void)state;
    static const struct {
        const char *texts[4], *ends;
    } cases[] = {
        {{"a", "<|im_end|>", "<|endoftext|>", "<|end|>"}, "-yyy"},
        {{"a", "<|end|>", "<|call|>", "<|return|>"}, "--yy"},
        {{"a", "</s>", "<turn|>", "<|tool_response>"}, "--yy"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct llama_model *model = vocabulary_load(keys_of("rwkv", (const char **)cases[i].texts, 4));
        for (llama_token token = 0; token < 4; token++) {
            assert_int_equal(llama_vocab_is_eog(llama_model_get_vocab(model), token), cases[i].ends[token] == 'y');
        }
        llama_model_free(model);
    }
}

static void a_missing_bos_fails_only_the_calls_that_need_it(void **state) {
    (void)state;
    struct gguf_context *keys = keys_of("t5", TEXTS("<pad>", "</s>", "<unk>", "a"));
    gguf_set_val_bool(keys, KEY("add_bos_token"), true);
    struct llama_model *model = vocabulary_load(keys);
    llama_token ids[8];
    assert_int_equal(llama_tokenize(llama_model_get_vocab(model), "a", 1, ids, 8, true, true), INT32_MIN);
    assert_error(GGML_ERROR_INVALID, "asks for a BOS token but has no id");
    expect_ids(model, "a", 1, false, " 3");
    llama_model_free(model);
}

static void a_model_without_a_tokenizer_has_only_ids(void **state) {
    (void)state;
    struct gguf_context *keys = gguf_init_empty();
    gguf_set_val_str(keys, "general.architecture", "llama");
    gguf_set_val_str(keys, KEY("model"), "none");
    gguf_set_val_u32(keys, "llama.vocab_size", 9);
    struct llama_model *model = vocabulary_load(keys);
    assert_int_equal(llama_vocab_n_tokens(llama_model_get_vocab(model)), 9);
    assert_int_equal(llama_tokenize(llama_model_get_vocab(model), "a", 1, NULL, 0, false, false), INT32_MIN);
    assert_error(GGML_ERROR_UNSUPPORTED, "no tokenizer");
    llama_model_free(model);
}

static void malformed_token_lists_are_refused(void **state) {
    (void)state;
    expect_refusal(keys_of("llama", TEXTS("a", "b", "a")), GGML_ERROR_INVALID, "tokens 0 and 2 have the same text");
    expect_refusal(keys_of("llama", NULL, 0), GGML_ERROR_INVALID, "no tokens");
    expect_refusal(keys_of("gpt2", TEXTS("a")), GGML_ERROR_INVALID, "merges is missing");
    expect_refusal(keys_of("plamo2", TEXTS("a")), GGML_ERROR_UNSUPPORTED, "unknown tokenizer model 'plamo2'");
    const struct {
        const char *key;
        float values[2];
        size_t count;
        const char *part;
    } cases[] = {
        {KEY("scores"), {0}, 1, "1 values for 2 tokens"},
        {KEY("scores"), {0, NAN}, 2, "token 1 is NaN"},
        {KEY("token_type"), {1, 7}, 2, "unknown type 7"},
        {KEY("precompiled_charsmap"), {1, 2}, 2, "not a SentencePiece normaliser"},
        {KEY("add_bos_token"), {1}, 1, "must be a boolean"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct gguf_context *keys = keys_of("t5", TEXTS("a", "b"));
        gguf_set_arr_data(keys, cases[i].key, GGUF_TYPE_FLOAT32, cases[i].values, cases[i].count);
        expect_refusal(keys, GGML_ERROR_INVALID, cases[i].part);
    }
}

static void unknown_ways_to_cut_text_are_refused(void **state) {
    (void)state;
    struct gguf_context *keys = standard_tokenizer_keys("qwen2");
    gguf_set_val_str(keys, KEY("pre"), "qwen99");
    expect_refusal(keys, GGML_ERROR_UNSUPPORTED, "unknown pre-tokenizer 'qwen99'");
    keys = tokenizer_keys("qwen2");
    gguf_set_arr_str(keys, "tokenizer.cria.steps", TEXTS("isolate (a"));
    expect_refusal(keys, GGML_ERROR_INVALID, "pattern '(a'");
    keys = tokenizer_keys("qwen2");
    gguf_set_val_u32(keys, "tokenizer.cria.version", 2);
    expect_refusal(keys, GGML_ERROR_UNSUPPORTED, "reads up to 1");
}

static void a_normaliser_cannot_grow_the_text_without_end(void **state) {
    (void)state;
    const char *grow = "replace a\naaaaaaaaaaaaaaaa";
    struct gguf_context *keys = tokenizer_keys("qwen2");
    gguf_set_arr_str(keys, "tokenizer.cria.steps", TEXTS(grow, grow, grow, grow, grow, grow, grow, grow));
    struct llama_model *model = vocabulary_load(keys);
    assert_int_equal(llama_tokenize(llama_model_get_vocab(model), "a", 1, NULL, 0, false, false), INT32_MIN);
    assert_error(GGML_ERROR_LIMIT, "grew the text");
    llama_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(standard_keys_are_enough_for_the_common_families),
        cmocka_unit_test(gemma4_takes_a_run_of_newlines_whole),
        cmocka_unit_test(rwkv_takes_the_longest_token_of_escaped_bytes),
        cmocka_unit_test(scores_of_any_number_type_are_converted),
        cmocka_unit_test(generation_ends_at_the_tokens_that_each_family_uses),
        cmocka_unit_test(a_missing_bos_fails_only_the_calls_that_need_it),
        cmocka_unit_test(a_model_without_a_tokenizer_has_only_ids),
        cmocka_unit_test(malformed_token_lists_are_refused),
        cmocka_unit_test(unknown_ways_to_cut_text_are_refused),
        cmocka_unit_test(a_normaliser_cannot_grow_the_text_without_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
