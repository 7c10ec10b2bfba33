/* Converted tokenizers against `tokenizers` and `sentencepiece`: see tests/reference/make_tokenizer_fixtures.py. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "convert/tokenizer.h"
#include "support/vocabularies.h"
#include "util/file.h"

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TWO_TOKENS "\"model\": {\"type\": \"BPE\", \"vocab\": {\"a\": 0, \"b\": 1}, \"merges\": []}"

/* Makes a new folder of files, given as names and contents in turn. */
static const char *folder_of(const char *const *files) {
    static int n_folders;
    char name[64];
    snprintf(name, sizeof name, "%d", ++n_folders);
    const char *folder = test_scratch_path(name);
    assert_int_equal(mkdir(folder, 0700), 0);
    for (; *files; files += 2) {
        snprintf(name, sizeof name, "%d/%s", n_folders, files[0]);
        test_write_file(name, files[1], strlen(files[1]));
    }
    return folder;
}

static struct llama_model *load_files(size_t n_rows, const char *const *files) {
    struct gguf_context *keys = gguf_init_empty();
    assert_ok(convert_tokenizer(folder_of(files), n_rows, keys));
    return vocabulary_load(keys);
}

static void every_fixture_gives_the_ids_of_its_library(void **state) {
    (void)state;
    glob_t folders;
    assert_int_equal(glob(TOKENIZER_FIXTURES "/*/", 0, NULL, &folders), 0);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        const char *fixture = folders.gl_pathv[i] + strlen(TOKENIZER_FIXTURES "/");
        struct llama_model *model = vocabulary_load(tokenizer_keys(fixture));
        expect_cases(model, fixture);
        llama_model_free(model);
    }
    globfree(&folders);
}

static void the_pre_tokenizer_is_named_by_how_it_cuts(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"qwen2", "qwen2"}, {"qwen-tiktoken", "qwen2"}, {"roberta", "gpt-2"}, {"unheard-of", "default"}};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct gguf_context *keys = tokenizer_keys(cases[i][0]);
        assert_string_equal(gguf_get_val_str(keys, gguf_find_key(keys, "tokenizer.ggml.pre")), cases[i][1]);
        gguf_free(keys);
    }
}

static void a_word_list_saved_on_windows_reads_like_a_clean_one(void **state) {
    (void)state;
    const char *words = "\xEF\xBB\xBF[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\nplay\r\n##ing\r\n\r\n";
    struct llama_model *model = load_files(0, FILES("vocab.txt", words));
    assert_int_equal(llama_vocab_n_tokens(llama_model_get_vocab(model)), 6);
    expect_ids(model, "PLAYING ing[SEP]", 16, true, " 2 4 5 1 3 3");
    llama_model_free(model);
}

static void the_configuration_adds_tokens_roles_and_templates(void **state) {
    (void)state;
    const char *config = "{\"added_tokens_decoder\": {\"3\": {\"content\": \"<go>\", \"special\": true}},"
                         "\"bos_token\": \"<go>\", \"add_bos_token\": true, \"chat_template\": \"old\"}";
    struct llama_model *model =
        load_files(6, FILES("tokenizer.json", "{" TWO_TOKENS "}", "tokenizer_config.json", config,
                            "generation_config.json", "{\"eos_token_id\": [1]}", "chat_template.jinja", "new"));
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    expect_ids(model, "a<go>", 5, true, " 3 0 3");
    assert_int_equal(llama_vocab_n_tokens(vocab), 6);
    assert_int_equal(llama_vocab_get_attr(vocab, 2), LLAMA_TOKEN_ATTR_UNUSED);
    assert_true(llama_vocab_is_eog(vocab, 1) && !llama_vocab_is_eog(vocab, 0));
    assert_string_equal(llama_model_chat_template(model, NULL), "new");
    llama_model_free(model);
}

static void a_config_may_hold_pythons_infinity(void **state) {
    (void)state;
    const char *config = "{\"time_step_limit\": [0.0, Infinity], \"bos_token_id\": 1}";
    struct llama_model *model = load_files(0, FILES("tokenizer.json", "{" TWO_TOKENS "}", "config.json", config));
    assert_int_equal(llama_vocab_bos(llama_model_get_vocab(model)), 1);
    llama_model_free(model);
}

/* The ids are those of `tokenizers`; with scores rounded to floats the short token would come first. */
static void the_last_bit_of_a_score_breaks_a_tie(void **state) {
    (void)state;
    const char *json = "{\"model\": {\"type\": \"Unigram\", \"vocab\": [[\"a\", -12.552408218383789], [\"x\", "
                       "-8.15880012512207], [\"xx\", -9.580343246459961]]}}";
    struct llama_model *model = load_files(0, FILES("tokenizer.json", json));
    expect_ids(model, "axxx", 4, false, " 0 2 1");
    llama_model_free(model);
}

static void what_cannot_be_converted_is_named(void **state) {
    (void)state;
    static const struct {
        const char *file, *contents;
        enum ggml_error_kind kind;
        const char *part;
    } cases[] = {
        {"notes.txt", "", GGML_ERROR_INVALID, "has no tokenizer.json"},
        {"tokenizer.json", "{\n\"model\": ", GGML_ERROR_INVALID, "tokenizer.json: line 2"},
        {"tokenizer.json", "{\"model\": {\"type\": \"WordLevel\", \"vocab\": {}}}", GGML_ERROR_UNSUPPORTED,
         "WordLevel"},
        {"tokenizer.json", "{" TWO_TOKENS ", \"normalizer\": {\"type\": \"Nmt\"}}", GGML_ERROR_UNSUPPORTED, "'Nmt'"},
        {"tokenizer.json", "{" TWO_TOKENS "}", GGML_ERROR_INVALID, "has 2 tokens, but the model embeds only 1"},
        {"tokenizer.model", "\x0A\x7F\x0A", GGML_ERROR_INVALID, "not a SentencePiece model, or an incomplete one"},
        {"qwen.tiktoken", "IQ== 0\n\n!? 1\n", GGML_ERROR_INVALID, "line 3: expected up to 768 bytes in Base64"},
        {"rwkv_vocab_v20230424.txt", "1 'a' 1\r\n2 '\\x4", GGML_ERROR_INVALID, "line 2: expected an id and a quoted"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct gguf_context *keys = gguf_init_empty();
        assert_false(convert_tokenizer(folder_of(FILES(cases[i].file, cases[i].contents)), 1, keys));
        assert_error(cases[i].kind, cases[i].part);
        gguf_free(keys);
    }
}

static void a_damaged_sentencepiece_model_converts_or_is_refused(void **state) {
    (void)state;
    struct text model = {0};
    assert_ok(file_read(TOKENIZER_FIXTURES "/sentencepiece-unigram/tokenizer.model", 1 << 20, &model));
    struct test_rng rng = {5};
    for (int round = 0; round < 100; round++) {
        char *damaged = ggml_heap_copy(model.data, model.size);
        damaged[test_random_below(&rng, model.size)] = (char)test_random(&rng);
        test_write_file("tokenizer.model", damaged, model.size);
        free(damaged);
        ggml_clear_error();
        struct gguf_context *keys = gguf_init_empty();
        const bool converted = convert_tokenizer(test_scratch_path("."), 0, keys);
        struct llama_model *loaded = converted ? vocabulary_try_load(keys) : NULL;
        const bool works =
            loaded && llama_tokenize(llama_model_get_vocab(loaded), "ﬁ é\n", 7, NULL, 0, true, true) > INT32_MIN;
        assert_true(works || ggml_last_error()->kind != GGML_ERROR_NONE);
        if (!converted) gguf_free(keys);
        llama_model_free(loaded);
    }
    text_free(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fixture_gives_the_ids_of_its_library),
        cmocka_unit_test(the_pre_tokenizer_is_named_by_how_it_cuts),
        cmocka_unit_test(a_word_list_saved_on_windows_reads_like_a_clean_one),
        cmocka_unit_test(the_configuration_adds_tokens_roles_and_templates),
        cmocka_unit_test(a_config_may_hold_pythons_infinity),
        cmocka_unit_test(the_last_bit_of_a_score_breaks_a_tie),
        cmocka_unit_test(what_cannot_be_converted_is_named),
        cmocka_unit_test(a_damaged_sentencepiece_model_converts_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
