/* The interpreter against Python's Jinja, its limits, and where it says that bytes came from. */
#include <stdlib.h>
#include <string.h>

#include "jinja/jinja.h"
#include "support/test.h"
#include "util/json.h"

static json_t *fixture;

static bool render(const char *source, const json_t *variables, struct jinja_output *output) {
    static const char *const own_words[] = {"user", NULL};
    const struct jinja_input input = {NULL, variables, own_words, json_integer_value(json_object_get(fixture, "now"))};
    struct jinja_template *parsed = jinja_parse(source, strlen(source));
    *output = (struct jinja_output){0};
    const bool ok = parsed && jinja_render(parsed, &input, output);
    jinja_free(parsed);
    return ok;
}

static void renders_or_refuses_as_python_does(void **state) {
    (void)state;
    const json_t *cases = json_object_get(fixture, "cases"), *item;
    size_t i, n_wrong = 0;
    assert_true(json_array_size(cases) > 80);
    json_array_foreach(cases, i, item) {
        const char *source = json_string_value(json_array_get(item, 0));
        const char *want = json_string_value(json_array_get(item, 1));
        struct jinja_output output;
        const bool ok = render(source, json_object_get(fixture, "variables"), &output);
        if (ok != (want != NULL) || (ok && strcmp(text_string(&output.text), want) != 0)) {
            print_error("%s\n  got  %s\n  want %s\n", source, ok ? output.text.data : ggml_last_error()->message,
                        want ? want : "an error");
            n_wrong++;
        }
        jinja_output_free(&output);
    }
    assert_int_equal(n_wrong, 0);
}

/* The request's text is all X, and the template's has none. */
static void marks_follow_text_through_every_operation(void **state) {
    (void)state;
    static const char *const sources[] = {
        "a{{ s }}b{{ 'c' + s + 'd' ~ s }}{{ s * 2 }}{{ ('e' + s)[::-1] }}{{ ('f' + s)[1] }}",
        "{{ [s, 'a'] | join('-') }}{{ (' a' + s) | trim | indent(1, true) }}{{ 'a-b' | replace('-', s) }}",
        "{{ '<%s>' % s }}{{ '<{}>'.format(s) }}{{ (s + ',a').split(',') | reverse | join }}{{ s | lower | upper }}",
        "{% macro m(t) %}<{{ t }}>{% endmacro %}{{ m(s) }}{% set b %}a{{ s }}{% endset %}{{ b | trim }}",
        "{{ {'a': s} | tojson }}{{ [s] }}{{ o | tojson }}{% for k in o %}{{ k }}{% endfor %}<|{{ role }}|>",
    };
    json_t *variables = json_pack("{s:s, s:{s:s}, s:s}", "s", "XX", "o", "X", "X", "role", "user");
    for (size_t i = 0; i < GGML_COUNTOF(sources); i++) {
        struct jinja_output output;
        assert_ok(render(sources[i], variables, &output));
        assert_non_null(strchr(output.text.data, 'X'));
        for (size_t at = 0; at < output.text.size; at++) {
            const char byte = output.text.data[at];
            if (strchr("\"'{}[]:, ", byte) || output.marks.data[at] == (byte == 'X')) continue;
            test_fail("%s: byte %zu of %s has the wrong mark", sources[i], at, output.text.data);
        }
        jinja_output_free(&output);
    }
    json_decref(variables);
}

static void expect_limit(const char *source, const char *unit) {
    struct jinja_output output;
    assert_false(render(source, NULL, &output));
    assert_error(GGML_ERROR_LIMIT, unit);
}

static void runaway_templates_meet_a_limit(void **state) {
    (void)state;
    expect_limit("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nesting");
    expect_limit("{{ 'x' * 100000000 }}", "bytes of text");
    expect_limit("{% set s = 'x' * 100000 %}{% for i in range(99999) %}{% if 'y' in s %}{% endif %}{% endfor %}",
                 "steps");
    struct text deep = {0};
    assert_ok(text_append_string(&deep, "{{ "));
    for (int i = 0; i < 100000; i++) assert_ok(text_append_string(&deep, "("));
    assert_ok(text_append_string(&deep, "1"));
    for (int i = 0; i < 100000; i++) assert_ok(text_append_string(&deep, ")"));
    assert_ok(text_append_string(&deep, " }}"));
    expect_limit(deep.data, "nesting");
    text_free(&deep);
}

static void errors_give_the_line(void **state) {
    (void)state;
    struct jinja_output output;
    assert_false(render("a\n\n{% if 1 + %}", NULL, &output));
    assert_error(GGML_ERROR_INVALID, "line 3");
    assert_false(render("a\n{{ nobody.name }}", NULL, &output));
    assert_error(GGML_ERROR_INVALID, "line 2");
}

static void damaged_templates_render_or_explain(void **state) {
    (void)state;
    const json_t *cases = json_object_get(fixture, "cases");
    struct test_rng rng = {7};
    for (int round = 0; round < 4000; round++) {
        const json_t *item = json_array_get(cases, test_random_below(&rng, json_array_size(cases)));
        char *source = strdup(json_string_value(json_array_get(item, 0)));
        const size_t size = strlen(source), to = test_random_below(&rng, size), from = test_random_below(&rng, size);
        memmove(source + to, source + from, GGML_MIN(3, size - GGML_MAX(to, from)));
        struct jinja_output output;
        ggml_clear_error();
        const bool ok = render(source, json_object_get(fixture, "variables"), &output);
        if (ok ? output.marks.size != output.text.size : !ggml_last_error()->message[0]) test_fail("%s", source);
        jinja_output_free(&output);
        free(source);
    }
}

int main(void) {
    setenv("TZ", "UTC", true);
    fixture = json_load_file(TEST_FIXTURE_DIR "/chat/language.json", 0, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(renders_or_refuses_as_python_does),
        cmocka_unit_test(marks_follow_text_through_every_operation),
        cmocka_unit_test(runaway_templates_meet_a_limit),
        cmocka_unit_test(errors_give_the_line),
        cmocka_unit_test(damaged_templates_render_or_explain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
