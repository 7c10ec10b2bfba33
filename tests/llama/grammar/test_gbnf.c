/* The language of GBNF, its errors, token terminals and lazy triggers. */
#include <stdlib.h>
#include <string.h>

#include "support/matching.h"
#include "util/file.h"

#define BYTE(c) (TINY_FIRST_BYTE + (c))
#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})

static struct llama_sampler *load(const char *gbnf) {
    struct llama_sampler *sampler = llama_sampler_init_grammar(tiny_vocab(), gbnf, "root");
    assert_ok(sampler);
    return sampler;
}

static void expect_language(const char *gbnf, const char **inside, const char **outside) {
    struct llama_sampler *sampler = load(gbnf);
    for (; *inside; inside++) {
        if (!grammar_matches(sampler, *inside, strlen(*inside))) test_fail("%s rejects '%s'", gbnf, *inside);
    }
    for (; *outside; outside++) {
        if (grammar_matches(sampler, *outside, strlen(*outside))) test_fail("%s accepts '%s'", gbnf, *outside);
    }
    llama_sampler_free(sampler);
}

static void every_construct_has_its_meaning(void **state) {
    (void)state;
    expect_language("root ::= \"a\\n\\x41\\u00e9\\U0001F600\\\"\"", LIST("a\nAé😀\""), LIST("", "a\nA"));
    expect_language("root ::= [a-cx\\]-]+", LIST("abcx]-"), LIST("", "d", "\\"));
    expect_language("root ::= [^a-cé]", LIST("d", "è", "中", "😀"), LIST("b", "é", "\xC3", "\xC0\x80", "\xED\xA0\x80"));
    expect_language("root ::= . .", LIST("a中", "\n\n"), LIST("中", "abc", "a\xF4\x90\x80\x80"));
    expect_language("root ::= \"a\"{2} \"b\"{1,2} \"c\"{ 2 , }", LIST("aabcc", "aabbccc"),
                    LIST("abcc", "aabbbcc", "aabc"));
    expect_language("root ::= \"ab\"? (\"c\" | \"d\" |)", LIST("", "ab", "abd", "c"), LIST("a", "cd"));
    expect_language("root ::= \"(\" root* \")\"", LIST("()", "(()(()))"), LIST("(()", "())"));
    expect_language("root ::= | a-1\na-1 ::= \"x\" |\n  \"y\"\n  | (\n\"z\" # (\n)", LIST("", "x", "y", "z"),
                    LIST("xy"));
    expect_language("\xEF\xBB\xBF# hi\r\n\r\nroot ::= a a # two\r\n\r\na ::=\r\n  \"x\"\r\n", LIST("xx"), LIST("x"));
    expect_language("# hi\rroot ::= a\ra ::= \"x\"\r", LIST("x"), LIST(""));
    expect_language("root ::= \"old\"\nroot ::= \"new\"", LIST("new"), LIST("old"));
}

static void loops_over_nothing_work(void **state) {
    (void)state;
    expect_language("root ::= (\" \"* \"\\t\"?)* \"ok\"", LIST("  ok", "ok", "\t \tok"), LIST("  ", " o k"));
    expect_language("root ::= (a a){2,3}\na ::= \"x\"?", LIST("", "x", "xxxxxx"), LIST("xxxxxxx"));
}

static void errors_give_line_and_column(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"root ::= a\n\na ::= \"é\" \"x", "line 3, column 11: this \" is never closed"},
        {"root ::= [a-", "line 1, column 10: this [ is never closed"},
        {"root ::= (\"a\"\nb ::= \"b\"", "line 2, column 3: expected a rule's name, a literal"},
        {"root ::= \"a\")", "line 1, column 13: expected a rule's name"},
        {"root = \"a\"", "line 1, column 6: expected ::="},
        {"root ::= \"\\q\"", "column 11: unknown escape"},
        {"root ::= \"\\u12\"", "\\u needs 4 hex digits"},
        {"root ::= \"\xFF\"", "invalid UTF-8"},
        {"root ::= [z-a]", "column 11: the range ends before it starts"},
        {"root ::= \"a\"{3,2}", "column 13: the upper count is below the lower"},
        {"root ::= \"a\"{99999999999}", "the number is over"},
        {"root ::= \"a\" b", "line 1, column 14: the rule 'b' is not defined"},
        {"root ::= sum\nsum ::= sum \"+\" | \"1\"", "line 2, column 1: the rule 'sum' is left-recursive"},
        {"root ::= a\na ::= b* \"x\"? a\nb ::= \"b\"", "the rule 'a' is left-recursive"},
        {"root ::= <nope>", "the vocabulary has no token <nope>"},
        {"root ::= <[320]>", "the vocabulary has no token 320"},
        {"start ::= \"a\"", "there is no rule 'root'"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_null(llama_sampler_init_grammar(tiny_vocab(), cases[i][0], "root"));
        assert_error(GGML_ERROR_INVALID, cases[i][1]);
    }
    char deep[2000] = "root ::= ";
    memset(deep + strlen(deep), '(', 1000);
    assert_null(llama_sampler_init_grammar(tiny_vocab(), deep, "root"));
    assert_error(GGML_ERROR_INVALID, "groups nest over 256 deep");
}

/* Each has about 2^60 parses, or as many different stacks. */
static void ambiguity_is_not_exponential(void **state) {
    (void)state;
    char text[121] = {0};
    memset(text, 'a', 60);
    expect_language("root ::= (\"a\" | \"aa\" | \"a\"+)* \"b\"?", LIST(text), LIST("ba"));
    expect_language("root ::= (\"a\" root t)?\nt ::= (\"a\" t root)?", LIST(text), LIST("b"));
    for (size_t i = 60; i < 120; i++) text[i] = "bc"[i % 3 == 0];
    expect_language("root ::= \"a\" root \"b\" | \"a\" root \"c\" | \"\"", LIST(text), LIST(text + 1));
}

static void deep_nesting_and_large_counts_are_followed_exactly(void **state) {
    (void)state;
    const size_t depth = 20000;
    char *text = malloc(2 * depth);
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    struct llama_sampler *nested = load("root ::= \"[\" root? \"]\""), *counted = load("root ::= .{39999}");
    assert_true(grammar_matches(nested, text, 2 * depth));
    assert_true(grammar_matches(counted, text, 2 * depth - 1));
    assert_false(sampler_allows(counted, BYTE('a')));
    llama_sampler_free(nested);
    llama_sampler_free(counted);
    free(text);
}

static void token_terminals_match_tokens_and_not_their_text(void **state) {
    (void)state;
    struct llama_sampler *sampler = load("root ::= <s> !<[300]>* <[300]> \"a\"");
    assert_false(sampler_allows(sampler, BYTE('<')));
    assert_true(sampler_allows(sampler, TINY_BOS));
    llama_sampler_accept(sampler, TINY_BOS);
    assert_false(sampler_allows(sampler, TINY_EOS));
    assert_true(sampler_takes(sampler, " w300", 5));
    llama_sampler_accept(sampler, 300);
    assert_false(sampler_allows(sampler, 301));
    assert_true(sampler_takes(sampler, "a", 1) && sampler_allows(sampler, TINY_EOS));
    llama_sampler_free(sampler);
}

static void a_control_token_matches_a_literal_but_no_class(void **state) {
    (void)state;
    struct llama_sampler *literal = load("root ::= \"a<s>b\""), *any = load("root ::= .*");
    assert_false(sampler_allows(any, TINY_BOS));
    assert_true(grammar_matches(literal, "a<s>b", 5));
    llama_sampler_reset(literal);
    assert_true(sampler_takes(literal, "a", 1) && sampler_allows(literal, TINY_BOS));
    llama_sampler_accept(literal, TINY_BOS);
    assert_true(sampler_takes(literal, "b", 1) && sampler_allows(literal, TINY_EOS));
    llama_sampler_free(literal);
    llama_sampler_free(any);
}

static void a_forbidden_token_fails_the_next_draw_until_a_reset(void **state) {
    (void)state;
    struct llama_sampler *sampler = load("root ::= \"a\"");
    llama_sampler_accept(sampler, BYTE('b'));
    llama_token_data_array candidates = {&(llama_token_data){BYTE('a'), 0, 0}, 1, -1, false};
    llama_sampler_apply(sampler, &candidates);
    assert_int_equal(candidates.size, 0);
    assert_error(GGML_ERROR_INVALID, "does not allow the token 101");
    assert_true(grammar_matches(sampler, "a", 1));
    llama_sampler_free(sampler);
}

static struct llama_sampler *load_lazy(const char *gbnf, const char *pattern, llama_token token) {
    return llama_sampler_init_grammar_lazy_patterns(tiny_vocab(), gbnf, "root", &pattern, pattern != NULL, &token, 1);
}

static void a_lazy_grammar_starts_at_its_trigger(void **state) {
    (void)state;
    struct llama_sampler *sampler = load_lazy("root ::= \"<call>\" [0-9] | <s> \"!\"", "<call>", TINY_BOS);
    assert_true(grammar_matches(sampler, "free <cal text", 14));
    assert_true(grammar_matches(sampler, "a <<call>7", 10));
    assert_false(grammar_matches(sampler, "a <call>x", 9));
    llama_sampler_reset(sampler);
    assert_true(sampler_takes(sampler, "so <ca", 6));
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    llama_sampler_accept(sampler, TINY_BOS);
    assert_true(sampler_allows(sampler, BYTE('!')) && !sampler_allows(sampler, BYTE('l')));
    llama_sampler_free(sampler);
    assert_true(sampler_takes(clone, "ll>", 3) && !sampler_allows(clone, BYTE('x')));
    llama_sampler_free(clone);

    sampler = load_lazy("root ::= \"00;\"", "^[\\s\\S]*?w3(0)", TINY_BOS);
    llama_sampler_accept(sampler, 299);
    llama_sampler_accept(sampler, 300); /* the group starts inside " w300" */
    assert_true(sampler_allows(sampler, BYTE(';')) && !sampler_allows(sampler, BYTE('0')));
    llama_sampler_free(sampler);

    assert_null(load_lazy("root ::= \"a\"", "(", TINY_BOS));
    assert_error(GGML_ERROR_INVALID, "trigger pattern 1");
}

static void the_public_grammars_load_and_match(void **state) {
    (void)state;
    if (!test_data_present()) skip();
    static const char *const cases[][3] = {
        {TEST_DATA_DIR "/grammars/json.gbnf", "{\"a\": [1.5e3, \"\\u00e9é\", null]}", "{\"a\": 01}"},
        {TEST_DATA_DIR "/grammars/json_arr.gbnf", "[\n1,\n{}]", "[1]"},
        {TEST_DATA_DIR "/grammars/arithmetic.gbnf", "a+(2*b)=7\n", "a+=7\n"},
        {TEST_DATA_DIR "/grammars/c.gbnf", "int main(){return f(1)+2;}", "int main(){return;}"},
        {TEST_DATA_DIR "/grammars/japanese.gbnf", "こんにちは 世界", "hello"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct text gbnf = {0};
        assert_ok(file_read(cases[i][0], 1 << 20, &gbnf));
        expect_language(gbnf.data, LIST(cases[i][1]), LIST(cases[i][2]));
        text_free(&gbnf);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_construct_has_its_meaning),
        cmocka_unit_test(loops_over_nothing_work),
        cmocka_unit_test(errors_give_line_and_column),
        cmocka_unit_test(ambiguity_is_not_exponential),
        cmocka_unit_test(deep_nesting_and_large_counts_are_followed_exactly),
        cmocka_unit_test(token_terminals_match_tokens_and_not_their_text),
        cmocka_unit_test(a_control_token_matches_a_literal_but_no_class),
        cmocka_unit_test(a_forbidden_token_fails_the_next_draw_until_a_reset),
        cmocka_unit_test(a_lazy_grammar_starts_at_its_trigger),
        cmocka_unit_test(the_public_grammars_load_and_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
