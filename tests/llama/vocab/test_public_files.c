/* The published vocabularies of ../shared/data/vocab, with their inputs and ids. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "support/vocabularies.h"
#include "util/file.h"

#define VOCAB_FILE(name) TEST_DATA_DIR "/vocab/ggml-vocab-" name ".gguf"

static struct llama_model *load(const char *path) {
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(path, params);
    assert_ok(model);
    return model;
}

static struct text read_beside(const char *path, const char *extension) {
    struct text text = {0};
    char *name = ggml_heap_printf("%s.%s", path, extension);
    assert_ok(file_read(name, 1 << 20, &text));
    free(name);
    return text;
}

static void expect_listed_ids(const char *path) {
    static const char separator[] = "\n__ggml_vocab_test__\n";
    struct llama_model *model = load(path);
    struct text inputs = read_beside(path, "inp"), outputs = read_beside(path, "out");
    char *lines = outputs.data;
    size_t count = 0;
    for (const char *input = inputs.data, *end; (end = strstr(input, separator)); input = end + strlen(separator)) {
        expect_ids(model, input, end - input, false, strsep(&lines, "\n"));
        count++;
    }
    assert_true(count > 40);
    assert_string_equal(lines, "");
    text_free(&inputs);
    text_free(&outputs);
    llama_model_free(model);
}

static void every_file_gives_its_listed_ids(void **state) {
    (void)state;
    glob_t files;
    assert_int_equal(glob(VOCAB_FILE("*"), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) expect_listed_ids(files.gl_pathv[i]);
    globfree(&files);
}

#define expect_text(model, text, special, want) expect_ids(model, text, strlen(text), special, want)

/* Here and below the ids are those that llama.cpp b9222 prints. */
static void llama2_repeats_its_prefix_after_a_control_token(void **state) {
    (void)state;
    struct llama_model *model = load(VOCAB_FILE("llama-spm"));
    expect_text(model, "one</s> two", true, " 1 697 2 29871 1023");
    assert_int_equal(llama_vocab_nl(llama_model_get_vocab(model)), 13);
    llama_model_free(model);
}

static void phi3_tokens_swallow_the_space_after_them(void **state) {
    (void)state;
    struct llama_model *model = load(VOCAB_FILE("phi-3"));
    expect_text(model, "<|user|>\n one<|end|>\n", true, " 1 32010 697 32007");
    assert_true(llama_vocab_is_eog(llama_model_get_vocab(model), 32007));
    assert_false(llama_vocab_is_eog(llama_model_get_vocab(model), 32010));
    llama_model_free(model);
}

static void an_uncased_bert_drops_accents(void **state) {
    (void)state;
    struct llama_model *model = load(VOCAB_FILE("bert-bge"));
    expect_text(model, "Kyoto", true, " 101 15008 102");
    expect_text(model, "Kyōto", true, " 101 15008 102");
    llama_model_free(model);
}

static void infill_tokens_are_found_by_spelling(void **state) {
    (void)state;
    struct llama_model *model = load(VOCAB_FILE("starcoder"));
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    assert_string_equal(llama_vocab_get_text(vocab, llama_vocab_fim_pre(vocab)), "<fim_prefix>");
    assert_string_equal(llama_vocab_get_text(vocab, llama_vocab_fim_suf(vocab)), "<fim_suffix>");
    assert_string_equal(llama_vocab_get_text(vocab, llama_vocab_fim_mid(vocab)), "<fim_middle>");
    assert_true(llama_vocab_is_eog(vocab, llama_vocab_fim_pad(vocab)));
    assert_int_equal(llama_vocab_fim_sep(vocab), LLAMA_TOKEN_NULL);
    llama_model_free(model);
}

int main(void) {
    if (!test_data_present()) return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_file_gives_its_listed_ids),
        cmocka_unit_test(llama2_repeats_its_prefix_after_a_control_token),
        cmocka_unit_test(phi3_tokens_swallow_the_space_after_them),
        cmocka_unit_test(an_uncased_bert_drops_accents),
        cmocka_unit_test(infill_tokens_are_found_by_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
