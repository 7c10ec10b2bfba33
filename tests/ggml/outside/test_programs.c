/* The programs under sources/ use only ggml's customary interface. They must print what they printed with llama.cpp's
 * library: see tests/reference/record_outside_programs.py. */
#include "support/program.h"
#include "util/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool words_agree(const char *got, const char *want, double tolerance) {
    const size_t length = strcspn(want, " \n");
    if (!memchr(want, '.', length) || !strchr("-0123456789", *want)) return strncmp(got, want, length + 1) == 0;
    const double number = strtod(want, NULL);
    return fabs(strtod(got, NULL) - number) <= tolerance * fmax(1, fabs(number));
}

static const char *after_word(const char *text) {
    text += strcspn(text, " \n");
    return *text ? text + 1 : text;
}

static void check(const char *name, const char *argument, double tolerance) {
    char *path = ggml_heap_printf(TEST_FIXTURE_DIR "/outside/%s.txt", name);
    char *program = ggml_heap_printf(OUTSIDE_DIR "/outside-%s", name);
    struct text text = {0};
    assert_ok(file_read(path, 1 << 20, &text) && text.size > 0);
    char *recorded = text.data;
    const char *got = output_of(RUN_WITH_INPUT(recorded, program, argument)), *got_line = got, *want_line = recorded;
    for (const char *want = recorded; *want;) {
        if (!words_agree(got, want, tolerance)) {
            test_fail("%s printed\n%.*s\ninstead of\n%.*s", name, (int)strcspn(got_line, "\n"), got_line,
                      (int)strcspn(want_line, "\n"), want_line);
        }
        got = after_word(got);
        want = after_word(want);
        if (want[-1] != '\n') continue;
        got_line = got;
        want_line = want;
    }
    assert_string_equal(got, "");
    free(recorded);
    free(program);
    free(path);
}

/* llama.cpp rounds the inputs of products and convolutions to the type of their weights. */
static void ops_take_the_same_types_and_layouts(void **state) {
    (void)state;
    check("ops", NULL, 0.02);
}

static void contexts_hold_every_result(void **state) {
    (void)state;
    check("contexts", NULL, 5e-4);
}

static void backends_serve_a_program_in_cpp(void **state) {
    (void)state;
    check("backends", test_scratch_path("toy.gguf"), 5e-4);
}

static void training_takes_the_same_steps(void **state) {
    (void)state;
    check("training", NULL, 5e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ops_take_the_same_types_and_layouts), cmocka_unit_test(contexts_hold_every_result),
        cmocka_unit_test(backends_serve_a_program_in_cpp), cmocka_unit_test(training_takes_the_same_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
