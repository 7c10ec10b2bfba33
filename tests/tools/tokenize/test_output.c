/* llama-tokenize as a user runs it. The ids of "one</s> two" are in the cases.json of the fixture. */
#include "support/program.h"
#include "support/vocabularies.h"

#define TOKENIZE(...) RUN("llama-tokenize", "-m", vocabulary, __VA_ARGS__)

static const char *vocabulary;

static int convert_fixture(void **state) {
    (void)state;
    vocabulary = test_scratch_path("vocabulary.gguf");
    return RUN("llama-convert", TOKENIZER_FIXTURES "/llama2", "--vocab-only", "-o", vocabulary).status;
}

static void prints_ids_or_pieces(void **state) {
    (void)state;
    assert_string_equal(output_of(TOKENIZE("-p", "one</s> two", "--ids")), "[1, 345, 381, 2, 345, 372, 300, 292]\n");
    assert_string_equal(output_of(TOKENIZE("-p", "</s>", "--show-count")),
                        "     1 -> '<s>'\n     2 -> '</s>'\nTotal number of tokens: 2\n");
    assert_string_equal(output_of(TOKENIZE("-p", "one</s> two", "--ids", "--no-bos", "--no-parse-special")),
                        "[345, 381, 63, 266, 296, 275, 372, 300, 292]\n");
    assert_string_equal(output_of(TOKENIZE("-p", "", "--ids", "--no-bos")), "[]\n");
}

static void every_source_gives_the_same_text(void **state) {
    (void)state;
    static const char saved_on_windows[] = "\xEF\xBB\xBFone\r\ntwo\r\n";
    const char *file = test_write_file("text.txt", saved_on_windows, sizeof saved_on_windows - 1);
    const char *want = output_of(TOKENIZE("-p", "one\ntwo\n"));
    assert_string_equal(output_of(TOKENIZE("-p", "one\\ntwo\\x0A")), want);
    assert_string_equal(output_of(TOKENIZE("-f", file)), want);
    assert_string_equal(output_of(RUN_WITH_INPUT("one\ntwo\n", "llama-tokenize", "-m", vocabulary, "--stdin")), want);
    assert_string_equal(output_of(TOKENIZE("-bf", file)), output_of(TOKENIZE("-p", saved_on_windows)));
    assert_contains(output_of(TOKENIZE("-p", "one\\ntwo", "--no-escape")), "'\\'");
}

static void mistakes_get_one_line(void **state) {
    (void)state;
    assert_refused(TOKENIZE("--ids"), "exactly one of -p");
    assert_refused(TOKENIZE("-p", "a", "--stdin"), "exactly one of -p");
    assert_refused(TOKENIZE("-f", "absent.txt"), "absent.txt");
    assert_refused(RUN("llama-tokenize", "-m", "absent.gguf", "-p", "a"), "absent.gguf");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prints_ids_or_pieces),
        cmocka_unit_test(every_source_gives_the_same_text),
        cmocka_unit_test(mistakes_get_one_line),
    };
    return cmocka_run_group_tests(tests, convert_fixture, NULL);
}
