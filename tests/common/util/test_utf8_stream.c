#include <string.h>

#include "support/test.h"
#include "util/utf8_stream.h"

#define BAD "\xEF\xBF\xBD"

/* The results are those of Python's bytes.decode(errors="replace"). */
static void every_split_decodes_as_python_does(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"aé€😀", "aé€😀"},
        {"\xF0\x9F\x98z", BAD "z"},
        {"\xE2\x82", BAD},
        {"\xE2\xE2\x82\xAC", BAD "€"},
        {"\x80\xC0\xAF", BAD BAD BAD},
        {"\xE0\x80\x80", BAD BAD BAD},
        {"\xED\xA0\x80", BAD BAD BAD},
        {"\xF4\x90\x80\x80\xFF", BAD BAD BAD BAD BAD},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        const char *bytes = cases[i][0];
        for (size_t split = 0; split <= strlen(bytes); split++) {
            struct utf8_stream stream = {0};
            struct text out = {0};
            assert_ok(utf8_stream_push(&stream, bytes, split, &out) &&
                      utf8_stream_push(&stream, bytes + split, strlen(bytes) - split, &out) &&
                      utf8_stream_finish(&stream, &out));
            assert_string_equal(out.data, cases[i][1]);
            text_free(&out);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_split_decodes_as_python_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
