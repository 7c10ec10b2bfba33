#include "support/test.h"

#include "util/file.h"

static void text_files_lose_bom_and_carriage_returns(void **state) {
    (void)state;
    static const char saved[] = "\xEF\xBB\xBFone\r\n\r\ntwo\rthree\r";
    struct text text = {0};
    assert_ok(file_read_text(test_write_file("windows.txt", saved, sizeof saved - 1), 100, &text));
    assert_string_equal(text.data, "one\n\ntwo\rthree\r");
    text_free(&text);
}

static void failures_name_the_file_and_keep_the_text(void **state) {
    (void)state;
    struct text text = {0};
    assert_ok(text_append_string(&text, "kept"));
    assert_false(file_read(test_write_file("long.txt", "12345", 5), 4, &text));
    assert_error(GGML_ERROR_LIMIT, "long.txt: larger than the limit of 4 bytes");
    assert_false(file_read(test_scratch_path("absent.txt"), 4, &text));
    assert_error(GGML_ERROR_IO, "absent.txt: No such file");
    assert_string_equal(text.data, "kept");
    text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_files_lose_bom_and_carriage_returns),
        cmocka_unit_test(failures_name_the_file_and_keep_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
