/* The grammars of tool calls, in every format: what they let through, the parser reads and the schema allows. */
#include <stdlib.h>
#include <string.h>

#include "chat/constraint.h"
#include "chat/parser.h"
#include "sampling/sampler.h"
#include "support/tiny_model.h"
#include "support/web.h"
#include "util/tokens.h"

static const char *const signs[] = {"",
                                    "<function=<parameter=",
                                    "<arg_key>",
                                    "<|tool_call>",
                                    "<|channel|><|message|>",
                                    "<｜tool▁sep｜>",
                                    "<｜tool▁sep｜>```json",
                                    "[TOOL_CALLS]",
                                    "[TOOL_CALLS][ARGS]",
                                    "<|start_header_id|>ipython"};

static const struct llama_vocab *vocab;

#define TOOLS(parameters) "[{'function': {'name': 'time'}}, {'function': {'name': 'f', " parameters "}}]"
#define BOUNDED                                                                                                        \
    TOOLS("'parameters': {'required': ['unit', 'days'], 'properties': {'unit': {'enum': ['c', 'f']}, "                 \
          "'days': {'type': 'integer', 'minimum': 1, 'maximum': 9}, 'wind': {'type': 'boolean'}}}")
#define WITH_TEXT TOOLS("'parameters': {'properties': {'s': {'type': 'string'}}}")

static struct sampler *sampler_for(const struct chat_prompt *prompt, const struct chat_demands *demands,
                                   uint32_t seed) {
    struct chat_constraint constraint = {0};
    struct sampling_options options = sampling_options_default();
    const bool ok = chat_constraint_build(&constraint, prompt, demands);
    options.seed = seed;
    options.grammar = constraint.grammar.data;
    options.trigger_patterns = (const char **)&constraint.trigger.data;
    options.n_trigger_patterns = constraint.trigger.size > 0;
    struct sampler *sampler = ok ? sampler_create(vocab, 512, &options) : NULL;
    chat_constraint_free(&constraint);
    return sampler;
}

static void check_call(const struct chat_tool_call *call) {
    json_t *arguments = json_parse(call->arguments, strlen(call->arguments));
    if (strcmp(call->name, "time") == 0) {
        assert_string_equal(call->arguments, "{}");
    } else {
        assert_string_equal(call->name, "f");
        assert_true(json_member_is(arguments, "unit", "c") || json_member_is(arguments, "unit", "f"));
        assert_in_range(json_number_value(json_at(arguments, "days")), 1, 9);
        assert_int_equal(json_object_size(arguments), 2 + json_is_boolean(json_at(arguments, "wind")));
    }
    json_decref(arguments);
}

static void random_text_under_the_grammar_is_a_valid_call(void **state) {
    (void)state;
    static const float logits[TINY_N_VOCAB];
    const struct chat_demands demands = {.tools = web_parse(BOUNDED), .must_call = true, .allows_several = true};
    for (uint32_t round = 0; round < 8 * GGML_COUNTOF(signs); round++) {
        const struct chat_prompt prompt = {.format = chat_format_detect(signs[round % GGML_COUNTOF(signs)])};
        struct sampler *sampler = sampler_for(&prompt, &demands, round);
        struct chat_parser *parser = chat_parser_create(&prompt, demands.tools);
        struct text text = {0};
        assert_ok(sampler && parser);
        for (llama_token token; (token = sampler_sample(sampler, logits, NULL)) != TINY_EOS;) {
            assert_ok(token != LLAMA_TOKEN_NULL && text_append_piece(&text, vocab, token, true));
            sampler_accept(sampler, token);
        }
        assert_ok(chat_parser_feed(parser, text.data, text.size) && chat_parser_finish(parser));
        const struct chat_reply *reply = chat_parser_reply(parser);
        if (!reply->n_calls || reply->content.size) test_fail("%s: not a call: %s", prompt.format->name, text.data);
        for (size_t i = 0; i < reply->n_calls; i++) check_call(&reply->calls[i]);
        text_free(&text);
        chat_parser_free(parser);
        sampler_free(sampler);
    }
}

static bool allows(struct chat_prompt prompt, const char *sign, struct chat_demands demands, const char *text) {
    prompt.format = chat_format_detect(sign);
    struct sampler *sampler = sampler_for(&prompt, &demands, 1);
    assert_ok(sampler);
    bool allowed = true;
    for (size_t i = 0, size = strlen(text); allowed && i <= size; i++) {
        const llama_token wanted = i < size ? TINY_FIRST_BYTE + (uint8_t)text[i] : TINY_EOS;
        float logits[TINY_N_VOCAB] = {0};
        logits[wanted] = 100;
        allowed = sampler_sample(sampler, logits, NULL) == wanted;
        if (allowed && i < size) sampler_accept(sampler, wanted);
    }
    sampler_free(sampler);
    return allowed;
}

#define GOOD "<tool_call>\n{\"name\": \"time\", \"arguments\": {}}\n</tool_call>"
#define BAD "<tool_call>\n{\"name\": \"other\", \"arguments\": {}}\n</tool_call>"

static void an_optional_call_is_constrained_once_it_starts_outside_reasoning(void **state) {
    (void)state;
    const struct chat_prompt plain = {0}, thinking = {.inside_reasoning = true};
    const struct chat_demands demands = {.tools = web_parse(BOUNDED)};
    assert_true(allows(plain, "", demands, "No call."));
    assert_true(allows(plain, "", demands, "Wait. " GOOD));
    assert_false(allows(plain, "", demands, "Wait. " BAD));
    assert_false(allows(plain, "", demands, GOOD "\n" GOOD));
    assert_true(allows(plain, "", demands, "<think>" BAD "</think>" GOOD));
    assert_false(allows(plain, "", demands, "<think></think>" BAD));
    assert_true(allows(thinking, "", demands, BAD "</think>" GOOD));
    assert_true(allows(plain, "<|start_header_id|>ipython", demands, "As in {\"name\": \"Bo\"}"));
    assert_false(allows(plain, "<|start_header_id|>ipython", demands, "{\"name\": \"Bo\"}"));
}

static void reasoning_may_precede_a_required_call_or_answer(void **state) {
    (void)state;
    const struct chat_prompt plain = {0}, able = {.may_reason = true}, thinking = {.inside_reasoning = true};
    const struct chat_demands call = {.tools = web_parse(BOUNDED), .must_call = true},
                              answer = {.schema = web_parse("{'const': 1}")};
    assert_true(allows(able, "", call, "<think>a << </thin <</think>\n\n" GOOD));
    assert_false(allows(able, "", call, "<think></think>text</think>" GOOD));
    assert_false(allows(plain, "", call, "<think></think>" GOOD));
    assert_true(allows(thinking, "", answer, "Hm</think>\n1"));
    assert_false(allows(thinking, "", answer, "1"));
    assert_true(allows(able, "<|channel|><|message|>", answer,
                       "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>1"));
}

static void bare_and_quoted_strings_take_any_text(void **state) {
    (void)state;
    const struct chat_prompt plain = {0};
    const struct chat_demands demands = {.tools = web_parse(WITH_TEXT), .must_call = true};
    assert_true(allows(plain, signs[1], demands,
                       "<tool_call>\n<function=f>\n<parameter=s>\n</p>\n\"é\n</parameter>\n</function>\n</tool_call>"));
    assert_true(allows(plain, signs[2], demands,
                       "<tool_call>f\n<arg_key>s</arg_key>\n<arg_value><a></arg_value>\n</tool_call>"));
    assert_true(allows(plain, signs[3], demands, "<|tool_call>call:f{s:<|\"|>\"<|}<|\"|>}<tool_call|>"));
}

static void a_limit_is_enforced_or_refused(void **state) {
    (void)state;
    static const int limits[] = {1999, 2000, 2001, 100000};
    for (size_t i = 0; i < GGML_COUNTOF(limits); i++) {
        char *tools = ggml_heap_printf(
            TOOLS("'parameters': {'properties': {'o': {'properties': {'s': {'maxLength': %d}}}}}"), limits[i]);
        char *call = ggml_heap_printf(
            "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"o\": {\"s\": \"%02001d\"}}}\n</tool_call>", 0);
        const struct chat_demands demands = {.tools = web_parse(tools), .must_call = true};
        assert_int_equal(allows((struct chat_prompt){0}, "", demands, call), limits[i] >= 2001);
        free(tools);
        free(call);
    }
    const struct chat_demands strict = {
        .tools = web_parse(
            TOOLS("'strict': true, 'parameters': {'properties': {'s': {'type': 'string', 'maxLength': 1}}}"))};
    assert_null(sampler_for(&(struct chat_prompt){.format = chat_format_detect(signs[1])}, &strict, 1));
    assert_error(GGML_ERROR_UNSUPPORTED, "the tool f: s: maxLength");
}

int main(void) {
    struct llama_model *model = tiny_model_load(&(struct tiny_model){0});
    vocab = llama_model_get_vocab(model);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_text_under_the_grammar_is_a_valid_call),
        cmocka_unit_test(an_optional_call_is_constrained_once_it_starts_outside_reasoning),
        cmocka_unit_test(reasoning_may_precede_a_required_call_or_answer),
        cmocka_unit_test(bare_and_quoted_strings_take_any_text),
        cmocka_unit_test(a_limit_is_enforced_or_refused),
    };
    const int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    llama_model_free(model);
    return n_failed;
}
