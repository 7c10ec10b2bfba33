/* Templates, and the replies in which tool calls are sought. */
#include <string.h>

#include "chat/parser.h"
#include "jinja/jinja.h"
#include "target.h"

static const json_t *language(void) {
    static json_t *fixture;
    return fixture ? fixture : (fixture = fixture_json("chat/language.json"));
}

static void seed_templates(seed_sink *sink) {
    const json_t *cases = json_object_get(language(), "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *test = json_array_get(cases, i);
        if (json_is_string(json_array_get(test, 1)))
            seed_printf(sink, "%s", json_string_value(json_array_get(test, 0)));
    }
}

static bool run_template(const char *data, size_t size) {
    const struct jinja_input input = {.requested = json_object_get(language(), "variables")};
    struct jinja_output output = {0};
    struct jinja_template *parsed = jinja_parse(data, size);
    const bool ok = parsed && jinja_render(parsed, &input, &output);
    assert_int_equal(output.marks.size, output.text.size);
    jinja_output_free(&output);
    jinja_free(parsed);
    return ok;
}

const struct target jinja_target = {"jinja", seed_templates, run_template};

#define ARGUMENTS "{\"city\": \"Oslo\", \"days\": [1, {\"a\": null}]}"

/* The signs of a format, and then a reply. */
static void seed_replies(seed_sink *sink) {
    static const char *const replies[][2] = {
        {"", "<think>Hm.</think>So: <tool_call>\n{\"name\": \"f\", \"arguments\": " ARGUMENTS "}\n</tool_call>"},
        {"<|channel|><|message|>", "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant "
                                   "to=functions.f<|channel|>commentary json<|message|>" ARGUMENTS},
        {"<|tool_call>", "<|tool_call>call:f{city:<|\"|>Oslo<|\"|>,days:[1,{a:true}]}<tool_call|>"},
        {"<｜tool▁sep｜>", "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>" ARGUMENTS
                           "<｜tool▁call▁end｜><｜tool▁calls▁end｜>"},
        {"<arg_key>", "<tool_call>f\n<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value>\n</tool_call>"},
        {"<function=<parameter=",
         "<tool_call>\n<function=f>\n<parameter=days>\n[1]\n</parameter>\n</function>\n</tool_call>"},
        {"[TOOL_CALLS][ARGS]", "[TOOL_CALLS]f[ARGS]" ARGUMENTS},
        {"[TOOL_CALLS]", "[TOOL_CALLS][{\"name\": \"f\", \"arguments\": " ARGUMENTS ", \"id\": \"abcdefghi\"}]"},
        {"<|start_header_id|>ipython", "{\"name\": \"f\", \"parameters\": " ARGUMENTS "}"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(replies); i++) seed_printf(sink, "%s%c%s", replies[i][0], 0, replies[i][1]);
}

static json_t *parse_in_chunks(const struct chat_prompt *prompt, const char *reply, size_t size, size_t chunk) {
    static json_t *tools;
    if (!tools) {
        tools = json_pack("[{s:s, s:{s:s, s:{s:{s:{s:s}, s:{s:s}}}}}]", "type", "function", "function", "name", "f",
                          "parameters", "properties", "city", "type", "string", "days", "type", "array");
    }
    struct chat_parser *parser = chat_parser_create(prompt, tools);
    for (size_t done = 0; done < size; done += chunk)
        assert_ok(chat_parser_feed(parser, reply + done, GGML_MIN(chunk, size - done)));
    assert_ok(chat_parser_finish(parser));
    json_t *message = chat_reply_to_message(chat_parser_reply(parser));
    chat_parser_free(parser);
    return message;
}

static bool run_reply(const char *data, size_t size) {
    const size_t start = strlen(data) + 1;
    if (start > size) return false;
    const struct chat_prompt prompt = {.format = chat_format_detect(data), .may_reason = true};
    json_t *whole = parse_in_chunks(&prompt, data + start, size - start, size);
    json_t *streamed = parse_in_chunks(&prompt, data + start, size - start, 1 + size % 3);
    if (!json_equal(whole, streamed)) test_fail("the chunking changed the result");
    const bool has_calls = json_object_get(whole, "tool_calls");
    json_decref(whole);
    json_decref(streamed);
    return has_calls;
}

const struct target reply_target = {"reply", seed_replies, run_reply};
