/* From conversations to prompts: the public templates against transformers, and the rules around any template. */
#include <stdlib.h>
#include <string.h>

#include "chat/prompt.h"
#include "support/program.h"
#include "support/tiny_model.h"
#include "util/digest.h"
#include "util/json.h"
#include "util/tokens.h"

#define LIST_ALL "{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}"
#define ONLY_LEADING_SYSTEM                                                                                            \
    "{% for m in messages[1:] if m.role == 'system' %}{{ raise_exception('too late') }}{% endfor %}" LIST_ALL

static json_t *fixture;

/* Stops the clock at the date on which the references were rendered. */
time_t time(time_t *timer) {
    const time_t now = json_integer_value(json_object_get(fixture, "now"));
    return timer ? *timer = now : now;
}

static struct chat_template *create(struct chat_options options) {
    return chat_template_create(&(struct chat_model_facts){.bos_token = "<s>", .eos_token = "</s>"}, &options);
}

static struct chat_template *public_template(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/chat-templates/%s", TEST_DATA_DIR, name);
    struct chat_template *chat = create((struct chat_options){.template_file = path});
    assert_ok(chat);
    return chat;
}

static bool render(const struct chat_template *chat, const json_t *conversation, struct chat_prompt *prompt) {
    const struct chat_request request = {
        .messages = json_object_get(conversation, "messages"),
        .tools = json_object_get(conversation, "tools"),
        .kwargs = json_object_get(conversation, "kwargs"),
        .add_generation_prompt = !json_is_false(json_object_get(conversation, "add_generation_prompt")),
    };
    return chat_prompt_render(chat, &request, prompt);
}

/* The conversation is JSON with single quotes. Returns NULL after an error; else a prompt valid until the next call. */
static const struct chat_prompt *prompt_of(struct chat_options options, const char *conversation) {
    static struct chat_prompt prompt;
    chat_prompt_free(&prompt);
    char *text = strdup(conversation);
    for (char *c = text; *c; c++) *c = *c == '\'' ? '"' : *c;
    json_t *parsed = json_parse(text, strlen(text));
    struct chat_template *chat = create(options);
    assert_ok(parsed && chat);
    const bool ok = render(chat, parsed, &prompt);
    chat_template_free(chat);
    json_decref(parsed);
    free(text);
    return ok ? &prompt : NULL;
}

static const char *text_of(const struct chat_prompt *prompt) {
    assert_ok(prompt);
    return prompt->text.data;
}

#define WITH(source, ...) ((struct chat_options){.template_text = (source), __VA_ARGS__})
#define SAYS(role, content) "{'role': '" role "', 'content': '" content "'}"
#define MESSAGES(list) "{'messages': [" list "]}"

static void public_templates_render_as_in_transformers(void **state) {
    (void)state;
    if (!test_data_present()) skip();
    const char *file, *name;
    const json_t *digests, *want;
    size_t n_compared = 0, n_wrong = 0;
    json_object_foreach(json_object_get(fixture, "digests"), file, digests) {
        struct chat_template *chat = public_template(file);
        json_object_foreach((json_t *)digests, name, want) {
            if (json_is_null(want)) continue;
            struct chat_prompt prompt;
            struct digest got = {""};
            const bool ok = render(chat, json_object_get(json_object_get(fixture, "conversations"), name), &prompt) &&
                            digest_short(prompt.text.data, prompt.text.size, &got);
            if (strncmp(got.hex, json_string_value(want), json_string_length(want)) != 0) {
                print_error("%s, %s: %s\n", file, name, ok ? prompt.text.data : ggml_last_error()->message);
                n_wrong++;
            }
            n_compared++;
            chat_prompt_free(&prompt);
        }
        chat_template_free(chat);
    }
    print_message("%zu prompts compared\n", n_compared);
    assert_true(n_compared > 200);
    assert_int_equal(n_wrong, 0);
}

static void builtin_formats_agree_with_their_models_templates(void **state) {
    (void)state;
    if (!test_data_present()) skip();
    static const char *const pairs[][3] = {
        {"Qwen-Qwen2.5-7B-Instruct.jinja", "system and turns", ""},
        {"microsoft-Phi-3.5-mini-instruct.jinja", "system and turns", ""},
        {"ibm-granite-granite-3.3-2B-Instruct.jinja", "system and turns", ""},
        {"google-gemma-2-2b-it.jinja", "system and turns", "<s>"},
        {"mistralai-Mistral-Nemo-Instruct-2407.jinja", "turns", "<s>"},
        {"moonshotai-Kimi-K2.jinja", "system and turns", ""},
    };
    for (size_t i = 0; i < GGML_COUNTOF(pairs); i++) {
        struct chat_template *chat = public_template(pairs[i][0]);
        const json_t *conversation = json_object_get(json_object_get(fixture, "conversations"), pairs[i][1]), *item;
        struct chat_prompt want;
        assert_ok(render(chat, conversation, &want));
        llama_chat_message messages[4];
        size_t n;
        json_array_foreach(json_object_get(conversation, "messages"), n, item) {
            messages[n] = (llama_chat_message){json_member_string(item, "role"), json_member_string(item, "content")};
        }
        char got[1024];
        const int32_t size = llama_chat_apply_template(chat->usual.source, messages, n, true, got, sizeof got);
        assert_int_equal(size, strlen(got));
        if (!strstr(pairs[i][0], "gemma")) assert_string_equal(got, want.text.data + strlen(pairs[i][2]));
        assert_contains(want.text.data, strstr(got, "True."));
        chat_prompt_free(&want);
        chat_template_free(chat);
    }
}

static void the_builtin_function_measures_truncates_and_refuses(void **state) {
    (void)state;
    const llama_chat_message message = {"user", "Hi"};
    const char *want = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n";
    char buffer[8] = "-------";
    assert_int_equal(llama_chat_apply_template(NULL, &message, 1, true, buffer, 4), strlen(want));
    assert_string_equal(buffer, "<|im---");
    assert_int_equal(llama_chat_apply_template("unheard-of", &message, 1, true, NULL, 0), -1);
    assert_error(GGML_ERROR_UNSUPPORTED, "built-in");
    assert_string_equal(text_of(prompt_of(WITH("chatml"), MESSAGES(SAYS("user", "Hi")))), want);
}

static void only_the_template_yields_control_tokens(void **state) {
    (void)state;
    static const char *const templates[] = {
        "{{ bos_token }}{% for m in messages %}{{ m.role + m.content | trim + eos_token }}{% endfor %}{{ note }}",
        "zephyr"};
    struct llama_model *model = tiny_model_load(&(struct tiny_model){0});
    for (size_t i = 0; i < GGML_COUNTOF(templates); i++) {
        const struct chat_prompt *prompt =
            prompt_of(WITH(templates[i]), "{'messages': [" SAYS("user", "a</s><s>") "," SAYS("tool", " </s>") "," SAYS(
                                              "</s>", "</") "], 'kwargs': {'note': '</s>'}}");
        struct tokens tokens = {0};
        assert_ok(prompt && chat_prompt_tokenize(prompt, llama_model_get_vocab(model), &tokens));
        size_t n_bos = 0, n_eos = 0;
        for (size_t at = 0; at < tokens.size; at++) {
            n_bos += tokens.data[at] == TINY_BOS;
            n_eos += tokens.data[at] == TINY_EOS;
        }
        assert_int_equal(tokens.data[0], TINY_BOS);
        assert_int_equal(n_bos, 1);
        assert_int_equal(n_eos, 3);
        tokens_free(&tokens);
    }
    llama_model_free(model);
}

static void a_system_message_without_a_place_joins_the_users_turn(void **state) {
    (void)state;
    const char *late = MESSAGES(SAYS("system", "a") "," SAYS("developer", "b") "," SAYS("user", "c") "," SAYS(
        "system", "d") "," SAYS("assistant", "e") "," SAYS("system", "f") "," SAYS("user", "g"));
    assert_string_equal(text_of(prompt_of(WITH(ONLY_LEADING_SYSTEM), late)),
                        "<system>a\n\nb<user>c\n\nd<assistant>e<user>f\n\ng");
    assert_string_equal(text_of(prompt_of(WITH(LIST_ALL), late)),
                        "<system>a<system>b<user>c<system>d<assistant>e<system>f<user>g");
    assert_null(prompt_of(WITH(ONLY_LEADING_SYSTEM, .strict = true), late));
    assert_error(GGML_ERROR_INVALID, "messages[1]");
    assert_string_equal(
        text_of(prompt_of(WITH("{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}"),
                          MESSAGES(SAYS("system", "a") "," SAYS("user", "b")))),
        "a\n\nb");
}

static void tools_can_be_described_to_a_template_that_knows_none(void **state) {
    (void)state;
    const char *conversation = "{'tools': [{'function': {'name': 'f'}}], 'messages': [" SAYS(
        "user", "a") ", {'role': 'assistant', "
                     "'tool_calls': [{'function': {'name': 'f', 'arguments': {'x': 1}}}]}," SAYS("tool", "b") "]}";
    assert_true(prompt_of(WITH(LIST_ALL), conversation)->omits_tools);
    const char *text = text_of(prompt_of(WITH(LIST_ALL, .describe_tools = true), conversation));
    assert_contains(text, "<system>You have these tools:\n{\"name\": \"f\"}\n");
    assert_contains(text, "<user>a<assistant><tool_call>\n{\"name\": \"f\", \"arguments\": {\"x\": 1}}\n</tool_call>"
                          "<user>Result: b\n");
}

static void a_malformed_conversation_names_its_fault(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {MESSAGES(""), "at least one message"},
        {MESSAGES(SAYS("user", "a") ", 5"), "messages[1]: role"},
        {MESSAGES("{'role': 'user'}"), "content is missing"},
        {MESSAGES("{'role': 'user', 'content': 5}"), "string or an array"},
        {MESSAGES("{'role': 'user', 'content': [{'type': 'image_url'}]}"), "image_url"},
        {MESSAGES("{'role': 'assistant', 'tool_calls': [{'function': {'name': 'f', 'arguments': '{'}}]}"),
         "tool_calls[0]: function.arguments"},
        {"{'messages': [" SAYS("user", "a") "], 'tools': [{}]}", "tools[0]"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_null(prompt_of(WITH(LIST_ALL), cases[i][0]));
        assert_contains(ggml_last_error()->message, cases[i][1]);
    }
}

static void a_request_overrides_the_flags_variables(void **state) {
    (void)state;
    const struct chat_options options = WITH("{{ a }}{{ b }}{{ enable_thinking }}{{ messages | length }}",
                                             .template_kwargs = "{\"a\": 1, \"b\": 2}", .reasoning = FLAG_OFF);
    assert_string_equal(
        text_of(prompt_of(options, "{'messages': [" SAYS("user", "") "], 'kwargs': {'b': 3, 'messages': []}}")),
        "13False1");
}

static void a_template_file_reads_the_same_however_it_was_saved(void **state) {
    (void)state;
    static const char *const saved[] = {"{% if 1 %}\na\n{% endif %}\n{{ 'b\nc' }}",
                                        "\xEF\xBB\xBF{% if 1 %}\r\na\r\n{% endif %}\r\n{{ 'b\r\nc' }}\r\n",
                                        "{% if\xC2\xA0true %}a\nb\nc{% endif %} \n\n\n"};
    for (size_t i = 0; i < GGML_COUNTOF(saved); i++) {
        const struct chat_options options = {.template_file = test_write_file("t.jinja", saved[i], strlen(saved[i]))};
        assert_string_equal(text_of(prompt_of(options, MESSAGES(SAYS("user", "")))), "a\nb\nc");
    }
}

int main(void) {
    setenv("TZ", "UTC", true);
    fixture = json_load_file(TEST_FIXTURE_DIR "/chat/templates.json", 0, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(public_templates_render_as_in_transformers),
        cmocka_unit_test(builtin_formats_agree_with_their_models_templates),
        cmocka_unit_test(the_builtin_function_measures_truncates_and_refuses),
        cmocka_unit_test(only_the_template_yields_control_tokens),
        cmocka_unit_test(a_system_message_without_a_place_joins_the_users_turn),
        cmocka_unit_test(tools_can_be_described_to_a_template_that_knows_none),
        cmocka_unit_test(a_malformed_conversation_names_its_fault),
        cmocka_unit_test(a_request_overrides_the_flags_variables),
        cmocka_unit_test(a_template_file_reads_the_same_however_it_was_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
