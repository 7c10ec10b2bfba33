/* Reading reasoning and tool calls out of replies, whole and in any chunks. */
#include <stdlib.h>
#include <string.h>

#include "chat/parser.h"
#include "support/program.h"
#include "util/json.h"

static json_t *fixture, *tools;

/* As "reasoning|content|name arguments|...". */
static char *parse_in_chunks(const struct chat_prompt *prompt, const char *text, struct test_rng *rng) {
    struct chat_parser *parser = chat_parser_create(prompt, tools);
    const struct chat_reply *reply = chat_parser_reply(parser);
    struct text streamed = {0}, out = {0};
    for (size_t left = strlen(text), size; left; text += size, left -= size) {
        size = rng ? 1 + test_random_below(rng, GGML_MIN(left, 9)) : left;
        assert_ok(chat_parser_feed(parser, text, size));
        assert_ok(text_append_string(&streamed, text_string(&reply->content) + streamed.size));
    }
    assert_ok(chat_parser_finish(parser));
    assert_int_equal(strncmp(text_string(&streamed), text_string(&reply->content), streamed.size), 0);
    assert_ok(text_printf(&out, "%s|%s", text_string(&reply->reasoning), text_string(&reply->content)));
    for (size_t i = 0; i < reply->n_calls; i++) {
        assert_ok(text_printf(&out, "|%s %s", reply->calls[i].name, reply->calls[i].arguments));
    }
    chat_parser_free(parser);
    text_free(&streamed);
    return out.data;
}

static void expect_reply(const struct chat_prompt *prompt, const char *text, const char *want) {
    struct test_rng rng = {1};
    for (int round = 0; round < 8; round++) {
        char *got = parse_in_chunks(prompt, text, round ? &rng : NULL);
        if (strcmp(got, want) != 0) test_fail("%s: %s\n  got  %s\n  want %s", prompt->format->name, text, got, want);
        free(got);
    }
}

/* A reply is what the model's own template writes for it, between the prompt and the end-of-generation token. */
static void calls_read_back_from_their_own_templates(void **state) {
    (void)state;
    if (!test_data_present()) skip();
    static const struct {
        const char *file, *format, *before, *end;
    } cases[] = {
        {"Qwen-Qwen3-0.6B", "hermes", "<|im_start|>assistant\n", "<|im_end|>"},
        {"NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "hermes", "<|im_start|>assistant\n", "<|im_end|>"},
        {"Qwen3-Coder", "qwen-xml", "<|im_start|>assistant\n", "<|im_end|>"},
        {"Qwen3.5-4B", "qwen-xml", "<|im_start|>assistant\n", "<|im_end|>"},
        {"meta-llama-Llama-3.1-8B-Instruct", "llama3", "assistant<|end_header_id|>\n\n", "<|eot_id|>"},
        {"mistralai-Mistral-Nemo-Instruct-2407", "mistral-nemo", "[/INST]", "</s>"},
        {"deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", "deepseek-r1", "<｜Assistant｜>", "<｜end▁of▁sentence｜>"},
        {"deepseek-ai-DeepSeek-V3.1", "deepseek-v3.1", "<｜Assistant｜>", "<｜end▁of▁sentence｜>"},
        {"GLM-4.6", "glm", "<|assistant|>", "<|observation|>"},
        {"google-gemma-4-31B-it", "gemma4", "<|turn>model\n", "<|tool_response>"},
        {"openai-gpt-oss-120b", "gpt-oss", "<|start|>assistant", "<|call|>"},
    };
    const json_t *conversation = json_object_get(json_object_get(fixture, "conversations"), "call");
    const struct chat_request request = {.messages = json_object_get(conversation, "messages"), .tools = tools};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/chat-templates/%s.jinja", TEST_DATA_DIR, cases[i].file);
        struct chat_template *chat =
            chat_template_create(&(struct chat_model_facts){.bos_token = "", .eos_token = "</s>"},
                                 &(struct chat_options){.template_file = path});
        struct chat_prompt prompt;
        assert_ok(chat && chat_prompt_render(chat, &request, &prompt));
        assert_string_equal(prompt.format->name, cases[i].format);
        char *reply = strstr(prompt.text.data, cases[i].before) + strlen(cases[i].before);
        *strstr(reply, cases[i].end) = '\0';
        expect_reply(
            &prompt, reply,
            "||weather {\"city\":\"Zü \\\"rich\\\"\\n<b>\",\"days\":2,\"extra\":{\"wind\":true},\"hours\":[0.1,12]}");
        chat_prompt_free(&prompt);
        chat_template_free(chat);
    }
}

#define HERMES ""
#define XML "<function=<parameter="
#define LLAMA "<|start_header_id|>ipython"
#define HARMONY "<|channel|><|message|>"
#define TIME "<tool_call>\n{\"name\": \"time\", \"arguments\": {}}\n</tool_call>"

static const char *const replies[][3] = {
    {HERMES, " plain <b> text \n", "| plain <b> text \n"},
    {HERMES, "\n<think>\nHm, </thin.\n\nSo.\n</think>\n\nYes.", "Hm, </thin.\n\nSo.|Yes."},
    {HERMES, "<think>cut off </th", "cut off </th|"},
    {HERMES, "Use <think> tags.", "|Use <think> tags."},
    {HERMES, "<think>" TIME "</think>", TIME "|"},
    {HERMES, "Wait.\n" TIME "\n" TIME "\n", "|Wait.|time {}|time {}"},
    {HERMES, "a " TIME " b", "|a b|time {}"},
    {HERMES, "<tool_call>{\n \"arguments\":{\"a\":\"</tool_call>\"},\"name\":\"f\"}</tool_call>",
     "||f {\"a\":\"</tool_call>\"}"},
    {HERMES, "a <tool_call>{\"name\": \"time\", \"argu", "|a <tool_call>{\"name\": \"time\", \"argu"},
    {HERMES, "<tool_call>[1]</tool_call>", "|<tool_call>[1]</tool_call>"},
    {XML,
     "<tool_call>\n<function=weather>\n<parameter=city>\n42\n</parameter>\n<parameter=days>\n42\n</parameter>\n"
     "<parameter=unit>\n\n c\n\n</parameter>\n<parameter=x>\nTrue\n</parameter>\n</function>\n</tool_call>",
     "||weather {\"city\":\"42\",\"days\":42,\"unit\":\"\\n c\\n\",\"x\":true}"},
    {"<arg_key>", "<tool_call>time</tool_call>", "||time {}"},
    {LLAMA, "<|python_tag|>{\"name\": \"time\", \"parameters\": {\"a\": {}}}", "||time {\"a\":{}}"},
    {LLAMA, "{\"name\": \"Bo\", \"age\": 3}", "|{\"name\": \"Bo\", \"age\": 3}"},
    {LLAMA, "As in {\"name\": \"time\", \"parameters\": {}}", "|As in {\"name\": \"time\", \"parameters\": {}}"},
    {"[TOOL_CALLS][ARGS]", "[THINK]Hm[/THINK][TOOL_CALLS]time[ARGS]{}[TOOL_CALLS]f[CALL_ID]a1[ARGS]{\"a\": [1]}",
     "Hm||time {}|f {\"a\":[1]}"},
    {"[TOOL_CALLS]",
     "[TOOL_CALLS] [{\"name\": \"a\", \"arguments\": {}}, {\"name\": \"b\", \"arguments\": {\"c\": []}}]",
     "||a {}|b {\"c\":[]}"},
    {"<|tool_call>", "<|channel>thought\nHm\n<channel|>Ok<|tool_call>call:f{a:[<|\"|>},<|\"|>,null],b:{}}<tool_call|>",
     "Hm|Ok|f {\"a\":[\"},\",null],\"b\":{}}"},
    {HARMONY, "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Yes.", "Hm|Yes."},
    {HARMONY,
     "<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant<|channel|>commentary to=functions.time "
     "<|constrain|>json<|message|>{}",
     "|Wait.|time {}"},
};

static void replies_split_into_their_parts(void **state) {
    (void)state;
    for (size_t i = 0; i < GGML_COUNTOF(replies); i++) {
        expect_reply(&(struct chat_prompt){.format = chat_format_detect(replies[i][0])}, replies[i][1], replies[i][2]);
    }
    expect_reply(&(struct chat_prompt){.format = chat_format_detect(HERMES), .inside_reasoning = true},
                 "Hm\n</think>\nYes", "Hm|Yes");
    expect_reply(&(struct chat_prompt){.format = chat_format_detect(HERMES), .merges_reasoning = true},
                 "<think>a</think>b", "|<think>a</think>b");
}

static void spliced_replies_read_the_same_in_any_chunks(void **state) {
    (void)state;
    struct test_rng rng = {3};
    for (int round = 0; round < 500; round++) {
        const char *const *first = replies[test_random_below(&rng, GGML_COUNTOF(replies))];
        const char *second = replies[test_random_below(&rng, GGML_COUNTOF(replies))][1];
        char *text = ggml_heap_printf("%.*s%s", (int)test_random_below(&rng, strlen(first[1])), first[1],
                                      second + test_random_below(&rng, strlen(second)));
        const struct chat_prompt prompt = {.format = chat_format_detect(first[0])};
        char *whole = parse_in_chunks(&prompt, text, NULL);
        expect_reply(&prompt, text, whole);
        free(whole);
        free(text);
    }
}

int main(void) {
    fixture = json_load_file(TEST_FIXTURE_DIR "/chat/templates.json", 0, NULL);
    tools = json_object_get(json_object_get(json_object_get(fixture, "conversations"), "call"), "tools");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_read_back_from_their_own_templates),
        cmocka_unit_test(replies_split_into_their_parts),
        cmocka_unit_test(spliced_replies_read_the_same_in_any_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
