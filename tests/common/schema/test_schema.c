/* Schemas against the JSON Schema Test Suite, the `jsonschema` package's verdicts, PCRE2 and strtod. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <glob.h>
#include <math.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "schema/schema.h"
#include "support/matching.h"

static struct llama_sampler *try_schema(const json_t *schema) {
    struct text gbnf = {0};
    struct llama_sampler *sampler = NULL;
    if (schema_append_rules(&gbnf, schema, "root"))
        assert_ok(sampler = llama_sampler_init_grammar(tiny_vocab(), gbnf.data, "root"));
    text_free(&gbnf);
    return sampler;
}

static struct llama_sampler *try_owned(json_t *schema) {
    assert_non_null(schema);
    struct llama_sampler *sampler = try_schema(schema);
    json_decref(schema);
    return sampler;
}

/* Single quotes stand for double ones. */
static struct llama_sampler *try_text(const char *text) {
    char *json = strdup(text);
    for (char *at = json; (at = strchr(at, '\''));) *at = '"';
    json_t *schema = json_loads(json, 0, NULL);
    free(json);
    return try_owned(schema);
}

static bool matches(struct llama_sampler *sampler, const char *text) {
    return grammar_matches(sampler, text, strlen(text));
}

/* Numbers get their plainest spelling, and keys a random order. */
static void spell(struct text *out, json_t *value, struct test_rng *rng) {
    if (json_is_real(value)) {
        char digits[400];
        int precision = 0;
        do snprintf(digits, sizeof digits, "%.*f", precision++, json_real_value(value) + 0.0);
        while (strtod(digits, NULL) != json_real_value(value));
        text_append_string(out, digits);
    } else if (json_is_array(value)) {
        text_append_string(out, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            text_append_string(out, i ? ", " : "");
            spell(out, json_array_get(value, i), rng);
        }
        text_append_string(out, "]");
    } else if (json_is_object(value)) {
        json_t *left = json_copy(value);
        text_append_string(out, "{");
        while (json_object_size(left)) {
            void *member = json_object_iter(left);
            for (size_t n = test_random_below(rng, json_object_size(left)); n > 0; n--)
                member = json_object_iter_next(left, member);
            json_t *key = json_string(json_object_iter_key(member));
            spell(out, key, rng);
            text_append_string(out, ": ");
            spell(out, json_object_iter_value(member), rng);
            json_object_del(left, json_string_value(key));
            text_append_string(out, json_object_size(left) ? "," : "");
            json_decref(key);
        }
        text_append_string(out, "}");
        json_decref(left);
    } else {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        text_append_string(out, text);
        free(text);
    }
}

static void expect_verdict(struct llama_sampler *sampler, const json_t *schema, json_t *value, bool valid) {
    struct test_rng rng = {1};
    struct text text = {0};
    bool accepted = false;
    for (int order = 0; sampler && !accepted && order < (valid ? 5000 : 6); order++) {
        text_truncate(&text, 0);
        spell(&text, value, &rng);
        accepted = grammar_matches(sampler, text.data, text.size);
        if (!strchr(text.data, '{')) break;
    }
    if (accepted != valid)
        test_fail("%s should give %d for %s", json_dumps(schema, JSON_ENCODE_ANY), valid,
                  json_dumps(value, JSON_ENCODE_ANY));
    text_free(&text);
}

static bool is_refusal(const struct llama_sampler *sampler) {
    if (sampler || strstr(ggml_last_error()->message, "no value satisfies")) return false;
    assert_int_equal(ggml_last_error()->kind, GGML_ERROR_UNSUPPORTED);
    assert_int_equal(ggml_last_error()->message[0], '#');
    return true;
}

static void the_public_suite_gets_no_wrong_verdict(void **state) {
    (void)state;
    if (!test_data_present()) skip();
    glob_t files;
    assert_int_equal(glob(TEST_DATA_DIR "/json-schema-suite/*.json", 0, NULL, &files), 0);
    size_t n_schemas = 0, n_supported = 0, i, j;
    for (char **path = files.gl_pathv; *path; path++) {
        json_t *groups = json_load_file(*path, JSON_ALLOW_NUL, NULL), *group, *test;
        assert_non_null(groups);
        json_array_foreach(groups, i, group) {
            const json_t *schema = json_object_get(group, "schema");
            struct llama_sampler *sampler = try_schema(schema);
            n_schemas++;
            if (is_refusal(sampler)) continue;
            n_supported++;
            json_array_foreach(json_object_get(group, "tests"), j, test) {
                expect_verdict(sampler, schema, json_object_get(test, "data"),
                               json_is_true(json_object_get(test, "valid")));
            }
            llama_sampler_free(sampler);
        }
        json_decref(groups);
    }
    globfree(&files);
    print_message("%zu of %zu schemas are supported\n", n_supported, n_schemas);
    assert_true(n_supported >= 0.8 * n_schemas);
}

static void random_schemas_get_the_verdicts_of_jsonschema(void **state) {
    (void)state;
    json_t *fixture = json_load_file(TEST_FIXTURE_DIR "/schemas/verdicts.json", 0, NULL), *row, *value;
    const json_t *cases = json_object_get(fixture, "cases");
    size_t n_supported = 0, i, j;
    json_array_foreach(cases, i, row) {
        const json_t *schema = json_object_get(row, "schema");
        struct llama_sampler *sampler = try_schema(schema);
        if (is_refusal(sampler)) continue;
        n_supported++;
        const char *valid = json_string_value(json_object_get(row, "valid"));
        json_array_foreach(json_object_get(fixture, "values"), j, value) {
            expect_verdict(sampler, schema, value, valid[j] == '1');
        }
        llama_sampler_free(sampler);
    }
    assert_true(n_supported > json_array_size(cases) * 3 / 4);
    json_decref(fixture);
}

static void random_number(char text[32], struct test_rng *rng) {
    const int digits = (int)test_random_below(rng, 4);
    const double scale = pow(10, (int)test_random_below(rng, 5) - 1);
    snprintf(text, 32, "%.*f", digits, round(test_random_float(rng) * scale * 1000) / 1000);
    if (strtod(text, NULL) == 0) snprintf(text, 32, "%.*f", digits, 0.0);
}

static void ranges_agree_with_comparing_the_numbers(void **state) {
    (void)state;
    struct test_rng rng = {3};
    for (int round = 0; round < 400; round++) {
        char bounds[2][32], schema[200], probe[40];
        random_number(bounds[0], &rng);
        random_number(bounds[1], &rng);
        const bool integers = round & 1, open_low = round & 2, open_high = round & 4, no_high = round % 5 == 0;
        snprintf(schema, sizeof schema, "{'type':'%s','%s':%s,'%s':%s}", integers ? "integer" : "number",
                 open_low ? "exclusiveMinimum" : "minimum", bounds[0],
                 no_high     ? "default"
                 : open_high ? "exclusiveMaximum"
                             : "maximum",
                 bounds[1]);
        struct llama_sampler *sampler = try_text(schema);
        const double low = strtod(bounds[0], NULL), high = no_high ? INFINITY : strtod(bounds[1], NULL);
        for (int i = 0; i < 60; i++) {
            random_number(probe, &rng);
            if (i < 6)
                snprintf(probe, sizeof probe, "%s%.*s", bounds[i % 2], strchr(bounds[i % 2], '.') ? i / 2 : 0, "01");
            const double value = strtod(probe, NULL);
            const bool want = (open_low ? value > low : value >= low) && (open_high ? value < high : value <= high) &&
                              !(integers && strchr(probe, '.'));
            if ((sampler && matches(sampler, probe)) != want)
                test_fail("%s should give %d for %s", schema, want, probe);
        }
        llama_sampler_free(sampler);
    }
    struct llama_sampler *sampler = try_text("{'exclusiveMinimum':0,'exclusiveMaximum':3}");
    assert_false(matches(sampler, "2.99999999999999999999")); /* it reads as 3 */
    assert_true(matches(sampler, "0.00000000000000000001"));
    llama_sampler_free(sampler);
}

static void patterns_agree_with_pcre2(void **state) {
    (void)state;
    static const char *const patterns[] = {
        "^\\d{2,3}$", "\\w\\s\\W",        "^[^\\d\\s]+$", "^a|b$",    "^(?:a|ab)*?1?$", "(^a|1)(?<x>b{2,})",
        "^[\\w-]é.$", "^(a*)*\\x22\\\\?", "^\\S[a\\-b]{", "a{0}^$|😀", "^(|a)\\n",       "[😀-😎\\t]\\D",
    };
    static const char *const letters[] = {"a",  "a", "b", "b",  "1",  "1", " ", "\n",
                                          "\t", "é", "😀", "\"", "\\", "-", "{"};
    struct test_rng rng = {4};
    pcre2_match_data *match = pcre2_match_data_create(4, NULL);
    for (size_t i = 0; i < 2 * GGML_COUNTOF(patterns); i++) {
        int error;
        PCRE2_SIZE offset;
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)patterns[i / 2], PCRE2_ZERO_TERMINATED,
                                         PCRE2_UTF | PCRE2_DOLLAR_ENDONLY, &error, &offset, NULL);
        const int min = i % 2 ? 2 : 0, max = i % 4 == 1 ? 3 : INT32_MAX;
        struct llama_sampler *sampler =
            try_owned(json_pack("{ss si si}", "pattern", patterns[i / 2], "minLength", min, "maxLength", max));
        assert_ok(sampler);
        for (int probe = 0; probe < 600; probe++) {
            struct text text = {0};
            const int length = probe % 6;
            for (int n = 0; n < length; n++)
                text_append_string(&text, letters[test_random_below(&rng, GGML_COUNTOF(letters))]);
            const bool found = pcre2_match(code, (PCRE2_SPTR)text_string(&text), text.size, 0, 0, match, NULL) >= 0;
            json_t *string = json_string(text_string(&text));
            char *json = json_dumps(string, JSON_ENCODE_ANY | (probe % 5 ? 0 : JSON_ENSURE_ASCII));
            if (matches(sampler, json) != (found && length >= min && length <= max))
                test_fail("%s, from %d to %d long, is wrong on %s", patterns[i / 2], min, max, json);
            free(json);
            json_decref(string);
            text_free(&text);
        }
        llama_sampler_free(sampler);
        pcre2_code_free(code);
    }
    pcre2_match_data_free(match);
}

static void formats_know_the_calendar_and_the_clock(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"date", "\"2000-02-29\"", "\"1900-02-29\""},
        {"date", "\"2025-12-31\"", "\"2025-11-31\""},
        {"time", "\"23:59:59.25+01:00\"", "\"24:00:00Z\""},
        {"date-time", "\"2024-02-29T00:00:00Z\"", "\"2024-02-29T00:00:00\""},
        {"uuid", "\"123e4567-E89b-12d3-a456-426614174000\"", "\"123e4567-e89b-12d3-a456-42661417400\""},
        {"ipv4", "\"10.0.255.1\"", "\"10.0.256.1\""},
        {"email", "\"a.b@example.org\"", "\"a..b@example.org\""},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct llama_sampler *sampler = try_owned(json_pack("{ss}", "format", cases[i][0]));
        assert_true(matches(sampler, cases[i][1]));
        assert_false(matches(sampler, cases[i][2]));
        llama_sampler_free(sampler);
    }
}

static void large_lengths_are_enforced_to_the_character(void **state) {
    (void)state;
    static const int limits[] = {1999, 2000, 2001, 100000};
    for (size_t i = 0; i < GGML_COUNTOF(limits); i++) {
        struct llama_sampler *sampler =
            try_owned(json_pack("{s{s{s{s{si}}}}}", "properties", "a", "properties", "b", "maxLength", limits[i]));
        assert_true(sampler_takes(sampler, "{\"a\":{\"b\":\"\\ud83d\\ude00", 23));
        for (int length = 1; length < limits[i]; length++) llama_sampler_accept(sampler, TINY_FIRST_BYTE + 'x');
        assert_false(sampler_takes(sampler, "x", 1));
        assert_true(sampler_takes(sampler, "\"}}", 3) && sampler_allows(sampler, TINY_EOS));
        llama_sampler_free(sampler);
    }
}

static void a_further_key_cannot_repeat_a_named_one(void **state) {
    (void)state;
    struct llama_sampler *sampler = try_text("{'properties':{'é':{'type':'null'},'a':false}}");
    assert_true(matches(sampler, "{\n  \"é\": null,\n  \"éa\": 1\n}"));
    assert_false(matches(sampler, "{\"é\":null,\"\\u00e9\":1}"));
    assert_false(matches(sampler, "{\"\\u0061\":1}"));
    llama_sampler_free(sampler);
}

static void a_union_needs_its_optional_tag_only_where_options_overlap(void **state) {
    (void)state;
    struct llama_sampler *sampler =
        try_text("{'oneOf':[{'properties':{'pet':{'const':'cat'},'age':{'type':'integer'}}},"
                 "{'properties':{'pet':{'const':'dog'},'age':{'type':'number'}}}]}");
    assert_true(matches(sampler, "{\"pet\":\"cat\",\"age\":2}") && matches(sampler, "{\"age\":2.5}"));
    assert_false(matches(sampler, "{\"age\":2}") || matches(sampler, "{\"pet\":\"cat\",\"age\":2.5}"));
    llama_sampler_free(sampler);

    sampler = try_text("{'discriminator':{'propertyName':'pet'},'oneOf':[{'properties':{'pet':{'const':'cat'}}},"
                       "{'type':'object','properties':{'pet':{'const':'dog'}},'additionalProperties':false}]}");
    assert_true(matches(sampler, "{\"pet\":\"dog\"}"));
    assert_false(matches(sampler, "{\"age\":2}"));
    llama_sampler_free(sampler);
}

static void a_constant_is_never_written_as_a_control_token(void **state) {
    (void)state;
    struct llama_sampler *sampler = try_text("{'const':'<s>'}");
    assert_true(sampler_takes(sampler, "\"", 1) && !sampler_allows(sampler, TINY_BOS));
    assert_true(matches(sampler, "\"<s>\""));
    llama_sampler_free(sampler);
}

static void refusals_name_the_keyword_and_its_path(void **state) {
    (void)state;
    static const struct {
        const char *schema;
        enum ggml_error_kind kind;
        const char *message;
    } cases[] = {
        {"{'properties':{'id':{'pattern':'[a-z'}}}", GGML_ERROR_INVALID,
         "#/properties/id: pattern: a [ is never closed"},
        {"{'items':{'pattern':'(?=a)'}}", GGML_ERROR_UNSUPPORTED, "#/items: pattern: look-around"},
        {"{'pattern':'(a{999}){999}'}", GGML_ERROR_LIMIT, "#: pattern: it expands to over"},
        {"{'anyOf':[{},{'multipleOf':2}]}", GGML_ERROR_UNSUPPORTED, "#/anyOf/1: multipleOf: this keyword cannot"},
        {"{'oneOf':[{'items':false},{}]}", GGML_ERROR_UNSUPPORTED, "#/oneOf/0: items: it cannot be ruled out"},
        {"{'type':'text'}", GGML_ERROR_INVALID, "#: type: expected null"},
        {"{'minLength':-1}", GGML_ERROR_INVALID, "#: minLength: expected a whole number"},
        {"{'items':{'$ref':'#/$defs/x'}}", GGML_ERROR_INVALID, "#/items: $ref: it points to no schema"},
        {"{'$ref':'https://example.org/s'}", GGML_ERROR_UNSUPPORTED, "#: $ref: only a JSON pointer"},
        {"{'anyOf':[{'$ref':'#'}]}", GGML_ERROR_INVALID, "#: $ref: it leads back here"},
        {"{'type':'integer','minimum':0.2,'maximum':0.8}", GGML_ERROR_INVALID, "no value satisfies the schema"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_null(try_text(cases[i].schema));
        assert_error(cases[i].kind, cases[i].message);
    }
    json_t *deep = json_object();
    for (int i = 0; i < 1000; i++) deep = json_pack("{ss so}", "type", "array", "items", deep);
    assert_null(try_owned(deep));
    assert_error(GGML_ERROR_LIMIT, "nest over 512 deep");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_public_suite_gets_no_wrong_verdict),
        cmocka_unit_test(random_schemas_get_the_verdicts_of_jsonschema),
        cmocka_unit_test(ranges_agree_with_comparing_the_numbers),
        cmocka_unit_test(patterns_agree_with_pcre2),
        cmocka_unit_test(formats_know_the_calendar_and_the_clock),
        cmocka_unit_test(large_lengths_are_enforced_to_the_character),
        cmocka_unit_test(a_further_key_cannot_repeat_a_named_one),
        cmocka_unit_test(a_union_needs_its_optional_tag_only_where_options_overlap),
        cmocka_unit_test(a_constant_is_never_written_as_a_control_token),
        cmocka_unit_test(refusals_name_the_keyword_and_its_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
