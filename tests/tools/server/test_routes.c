/* llama-server's routes, from the outside. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/counting_model.h"
#include "support/web.h"

#define TEMPLATE                                                                                                       \
    "{% for m in messages[1:] if m.role == 'system' %}{{ raise_exception('late') }}{% endfor %}"                       \
    "{% for t in tools or [] %}({{ t.function.name }}){% endfor %}"                                                    \
    "{% for m in messages %}[{{ m.role }}]{{ m.reasoning_content }}{{ m.content or '' }}"                              \
    "{% for c in m.tool_calls %}{{ c.function.name }}:{{ c.function.arguments.unit }}{% endfor %}{% endfor %}"         \
    "[reply]{{ '<think>' if opening }}"

#define GO "'messages': [{'role': 'user', 'content': 'Go'}]"
#define SCHEMA "{'type': 'object', 'properties': {'unit': {'enum': ['c']}}, 'required': ['unit']}"
#define CHAT "/v1/chat/completions"
#define THREE " w259 w260 w261"

static const char *counter;
static struct web_server server;

static int start(void **state) {
    (void)state;
    const struct tiny_gguf model = counting_model_build(TEMPLATE);
    gguf_set_val_u32(model.gguf, "tokenizer.ggml.fim_pre_token_id", 300);
    gguf_set_val_u32(model.gguf, "tokenizer.ggml.fim_suf_token_id", 301);
    gguf_set_val_u32(model.gguf, "tokenizer.ggml.fim_mid_token_id", 302);
    counter = tiny_gguf_write(model, "counter.gguf");
    server = SERVE(counter, "-c", "256", "--alias", "counter", "--temp", "0");
    return 0;
}

static int stop(void **state) {
    (void)state;
    web_stop(&server);
    return 0;
}

static json_t *post(const char *path, const char *body) { return web_post(&server, path, body); }

static void expect_error(const char *path, const char *body, long status, const char *part) {
    const struct web_reply reply = web_send(&server, path, body, NULL);
    if (reply.status != status) test_fail("%.200s: got %ld %s", body, reply.status, reply.text);
    assert_contains(string_at(reply.json, "error/message"), part);
    assert_int_equal(json_member_is(reply.json, "type", "error"), strstr(path, "messages") != NULL);
}

static void chat_gives_the_same_whole_and_streamed(void **state) {
    (void)state;
    const json_t *whole = post(CHAT, "{" GO ", 'max_tokens': 3}");
    assert_string_equal(string_at(whole, "choices/0/message/content"), THREE);
    assert_string_equal(string_at(whole, "choices/0/finish_reason"), "length");
    assert_string_equal(string_at(whole, "model"), "counter");
    assert_int_equal(integer_at(whole, "usage/completion_tokens"), 3);

    const json_t *events = post(CHAT, "{" GO ", 'stream': true, 'stream_options': {'include_usage': true}}");
    assert_string_equal(string_at(events, "0/choices/0/delta/role"), "assistant");
    assert_string_equal(joined_at(events, "choices/0/delta/content"), counting_text(COUNTING_LAST));
    assert_string_equal(joined_at(events, "choices/0/finish_reason"), "stop");
    assert_int_equal(integer_at(events, "-2/usage/prompt_tokens_details/cached_tokens"),
                     integer_at(whole, "usage/prompt_tokens") - 1);
    assert_string_equal(string_at(events, "-1"), "[DONE]");
}

static void choices_stops_and_biases_apply(void **state) {
    (void)state;
    const json_t *reply = post(CHAT, "{" GO ", 'n': 3, 'stop': '61'}");
    assert_string_equal(string_at(reply, "choices/2/message/content"), " w259 w260 w2");
    assert_int_equal(integer_at(reply, "usage/completion_tokens"), 9);
    reply = post("/v1/completions", "{'prompt': ['a', [270, 280]], 'max_tokens': 1}");
    assert_string_equal(joined_at(json_at(reply, "choices"), "text"), " w259 w281");
    reply = post("/completion", "{'prompt': 'a', 'n_predict': 2, 'logit_bias': {'290': 1000}, 'return_tokens': true}");
    assert_string_equal(string_at(reply, "content"), " w290 w290");
    assert_int_equal(integer_at(reply, "tokens/1"), 290);
    assert_string_equal(string_at(reply, "stop_type"), "limit");
    assert_string_equal(string_at(post("/completion", "{'prompt': 'a', 'stop': ['x', 'w260']}"), "stopping_word"),
                        "w260");
}

static void reasoning_is_kept_apart_in_every_api(void **state) {
    (void)state;
#define THINKS "'grammar': 'root ::= \\'<think>a b</think> c\\''"
    const json_t *reply = post(CHAT, "{" GO "," THINKS "}");
    assert_string_equal(string_at(reply, "choices/0/message/reasoning_content"), "a b");
    assert_string_equal(string_at(reply, "choices/0/message/content"), "c");
    assert_string_equal(
        joined_at(post(CHAT, "{" GO "," THINKS ", 'stream': true}"), "choices/0/delta/reasoning_content"), "a b");

    reply = post("/v1/messages", "{" GO "," THINKS "}");
    assert_string_equal(string_at(reply, "content/0/thinking"), "a b");
    assert_string_equal(string_at(reply, "content/1/text"), "c");
    reply = post("/v1/messages", "{" GO "," THINKS ", 'stream': true}");
    assert_string_equal(joined_at(reply, "content_block/type"), "thinkingtext");
    assert_string_equal(joined_at(reply, "delta/thinking"), "a b");
    assert_string_equal(string_at(reply, "-2/delta/stop_reason"), "end_turn");

    reply = post("/v1/responses", "{'input': 'Go'," THINKS ", 'stream': true}");
    assert_string_equal(joined_at(reply, "text"), "a bc");
    assert_string_equal(string_at(reply, "-1/response/output/1/content/0/text"), "c");
}

static void characters_that_span_tokens_arrive_whole(void **state) {
    (void)state;
#define SPANNING "{'prompt': 'a', 'grammar': 'root ::= \\'é中😀\\''"
    assert_string_equal(string_at(post("/completion", SPANNING ", 'n_probs': 2}"), "content"), "é中😀");
    assert_string_equal(joined_at(post("/completion", SPANNING ", 'stream': true}"), "content"), "é中😀");
    assert_string_equal(joined_at(post("/completion", SPANNING ", 'stream': true, 'n_probs': 2}"), "content"), "é中😀");
    const json_t *reply = post("/v1/completions", SPANNING ", 'logprobs': 1}");
    assert_int_equal(json_array_size(json_at(reply, "choices/0/logprobs/tokens")), strlen("é中😀"));
    assert_int_equal(integer_at(reply, "choices/0/logprobs/content/0/bytes/0"), 0xC3);
}

static void probabilities_are_the_softmax_of_the_logits(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){0}, "seeded.gguf");
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    struct llama_context *ctx = llama_init_from_model(model, llama_context_default_params());
    assert_int_equal(llama_decode(ctx, llama_batch_get_one((llama_token[]){1, 270}, 2)), 0);
    const float *logits = llama_get_logits_ith(ctx, -1);
    double total = 0;
    for (int token = 0; token < TINY_N_VOCAB; token++) total += exp((double)logits[token]);

    struct web_server seeded = SERVE(path, "--chat-template", "chatml");
    const json_t *reply =
        web_post(&seeded, "/completion", "{'prompt': [1, 270], 'n_predict': 1, 'n_probs': 5, 'seed': 1}");
    const json_t *rivals = json_at(reply, "completion_probabilities/0/top_logprobs"), *rival;
    size_t rank;
    assert_int_equal(json_array_size(rivals), 5);
    json_array_foreach(rivals, rank, rival) {
        const float logit = logits[integer_at(rival, "id")];
        size_t n_better = 0;
        for (int token = 0; token < TINY_N_VOCAB; token++) n_better += logits[token] > logit;
        assert_int_equal(n_better, rank);
        assert_float_equal(json_number_value(json_at(rival, "logprob")), logit - log(total), 1e-5);
    }
    web_stop(&seeded);
    llama_free(ctx);
    llama_model_free(model);
}

static void a_forced_call_has_valid_arguments_in_every_api(void **state) {
    (void)state;
#define CALLS                                                                                                          \
    "{" GO ", 'tools': [{'type': 'function', 'function': {'name': 'f', 'parameters': " SCHEMA                          \
    "}}], 'parallel_tool_calls': false, 'tool_choice': 'required'"
    const json_t *reply = post(CHAT, CALLS "}");
    assert_string_equal(string_at(reply, "choices/0/message/tool_calls/0/function/arguments"), "{\"unit\":\"c\"}");
    assert_string_equal(string_at(reply, "choices/0/finish_reason"), "tool_calls");
    assert_int_equal(strlen(string_at(reply, "choices/0/message/tool_calls/0/id")), 9);
    assert_string_equal(
        joined_at(post(CHAT, CALLS ", 'stream': true}"), "choices/0/delta/tool_calls/0/function/arguments"),
        "{\"unit\":\"c\"}");

    reply = post("/v1/messages", "{" GO ", 'tools': [{'name': 'e'}, {'name': 'f', 'input_schema': " SCHEMA "}],"
                                 "'tool_choice': {'type': 'tool', 'name': 'f'}}");
    assert_string_equal(string_at(reply, "content/0/input/unit"), "c");
    assert_string_equal(string_at(reply, "stop_reason"), "tool_use");

    reply =
        post("/v1/responses", "{'input': 'Go', 'tools': [{'type': 'function', 'name': 'f', 'parameters': " SCHEMA "}],"
                              "'tool_choice': {'type': 'function', 'name': 'f'}}");
    assert_string_equal(string_at(reply, "output/0/arguments"), "{\"unit\":\"c\"}");
}

/* Each API's history must make the prompt that the first one does, so the memory already holds all but its end. */
static void histories_of_every_api_make_the_same_prompt(void **state) {
    (void)state;
#define HISTORY                                                                                                        \
    "{'tools': [{'type': 'function', 'function': {'name': 'f'}}], 'max_tokens': 1, 'messages': ["                      \
    "{'role': 'system', 'content': 'S'}, {'role': 'user', 'content': [{'type': 'text', 'text': 'U'}]},"                \
    "{'role': 'assistant', 'reasoning_content': 'R', 'content': 'A', 'tool_calls': [{'id': '1', 'function': "          \
    "{'name': 'f', 'arguments': '{\\'unit\\': \\'c\\'}'}}]}, {'role': 'tool', 'content': 'T'}]}"
    assert_string_equal(string_at(post("/apply-template", HISTORY), "prompt"),
                        "(f)[system]S[user]U[assistant]RAf:c[tool]T[reply]");
    const json_int_t size = integer_at(post(CHAT, HISTORY), "usage/prompt_tokens");

    const char *anthropic =
        "{'tools': [{'name': 'f'}], 'max_tokens': 1, 'system': [{'type': 'text', 'text': 'S'}], 'messages': ["
        "{'role': 'user', 'content': 'U'}, {'role': 'assistant', 'content': [{'type': 'thinking', 'thinking': 'R'},"
        "{'type': 'text', 'text': 'A'}, {'type': 'tool_use', 'id': '1', 'name': 'f', 'input': {'unit': 'c'}}]},"
        "{'role': 'user', 'content': [{'type': 'tool_result', 'tool_use_id': '1', 'content': 'T'}]}]}";
    assert_int_equal(integer_at(post("/v1/messages/count_tokens", anthropic), "input_tokens"), size);
    assert_int_equal(integer_at(post("/v1/messages", anthropic), "usage/cache_read_input_tokens"), size - 1);

    const json_t *reply =
        post("/v1/responses",
             "{'tools': [{'type': 'function', 'name': 'f'}], 'max_output_tokens': 1, 'instructions': 'S',"
             "'input': [{'role': 'user', 'content': 'U'}, {'type': 'reasoning', 'content': [{'text': 'R'}]},"
             "{'role': 'assistant', 'content': 'A'}, {'type': 'function_call', 'call_id': '1', 'name': 'f',"
             "'arguments': '{\\'unit\\': \\'c\\'}'}, {'type': 'function_call_output', 'output': 'T'}]}");
    assert_int_equal(integer_at(reply, "usage/input_tokens"), size);
    assert_int_equal(integer_at(reply, "usage/input_tokens_details/cached_tokens"), size - 1);
    assert_string_equal(string_at(reply, "status"), "incomplete");
}

static void a_late_system_message_is_folded_or_refused(void **state) {
    (void)state;
    const char *late = "{'max_tokens': 1, 'system': 'S', 'messages': [{'role': 'user', 'content': 'a question'},"
                       "{'role': 'system', 'content': 'late'}]}";
    post("/v1/messages", "{'max_tokens': 1, 'system': 'S', 'messages': [{'role': 'user', 'content': 'a question'}]}");
    assert_true(integer_at(post("/v1/messages", late), "usage/cache_read_input_tokens") >
                (int)strlen("[system]S[user]a question"));
    struct web_server strict = SERVE(counter, "--chat-strict");
    const struct web_reply reply = web_send(&strict, "/v1/messages", late, NULL);
    assert_int_equal(reply.status, 400);
    assert_contains(string_at(reply.json, "error/message"), "messages[1]");
    web_stop(&strict);
}

static void the_assistants_last_words_are_continued(void **state) {
    (void)state;
    const json_t *reply = post(
        "/apply-template", "{'messages': [{'role': 'user', 'content': 'U'}, {'role': 'assistant', 'content': 'A'}]}");
    assert_string_equal(string_at(reply, "prompt"), "[user]U[reply]A");
    reply = post("/apply-template",
                 "{'messages': [{'role': 'user', 'content': 'U'}, {'role': 'assistant', 'content': 'A'}],"
                 "'chat_template_kwargs': {'opening': 1}}");
    assert_string_equal(string_at(reply, "prompt"), "[user]U[reply]<think></think>A");
}

static void a_response_format_is_enforced_or_refused(void **state) {
    (void)state;
#define FORMAT(schema) "{" GO ", 'response_format': {'type': 'json_schema', 'json_schema': {'schema': " schema "}}}"
    assert_string_equal(string_at(post(CHAT, FORMAT("{'enum': [17]}")), "choices/0/message/content"), "17");
    assert_string_equal(string_at(post("/completion", "{'prompt': 'a', 'json_schema': {'const': true}}"), "content"),
                        "true");
    expect_error(CHAT, FORMAT("{'properties': {'code': {'type': 'string', 'pattern': '[a-'}}}"), 400, "code");
}

static void an_overlong_prompt_is_refused_or_truncated(void **state) {
    (void)state;
    struct text body = {0};
    assert_ok(text_append_string(&body, "{'n_predict': 1, 'prompt': [1"));
    for (int i = 1; i < 600; i++) assert_ok(text_append_string(&body, ",270"));
    assert_ok(text_append_string(&body, "]}"));
    expect_error("/completion", body.data, 400, "600 tokens, but the context holds 256");
    text_truncate(&body, body.size - 1);
    assert_ok(text_append_string(&body, ", 'truncate': true}"));
    const json_t *reply = post("/completion", body.data);
    assert_string_equal(string_at(reply, "content"), " w271");
    assert_true(json_is_true(json_at(reply, "truncated")));
    text_free(&body);
}

static void text_and_tokens_convert_and_gaps_fill(void **state) {
    (void)state;
    const json_t *reply = post("/tokenize", "{'content': 'é</s>', 'add_special': true, 'with_pieces': true}");
    assert_int_equal(integer_at(reply, "tokens/0/id"), TINY_BOS);
    assert_int_equal(integer_at(reply, "tokens/-2/piece/0"), 0xA9);
    assert_string_equal(string_at(reply, "tokens/-1/piece"), "</s>");
    assert_contains(string_at(post("/detokenize", "{'tokens': [260, 261, 2]}"), "content"), "w260 w261</s>");

    post("/completion", "{'prompt': [1, 300, 270, 301, 271, 302], 'n_predict': 1}");
    reply = post("/infill", "{'input_prefix': [270], 'input_suffix': [271], 'n_predict': 1}");
    assert_string_equal(string_at(reply, "content"), " w303");
    assert_int_equal(integer_at(reply, "timings/cache_n"), 5);
}

static void slots_are_saved_restored_and_kept_in_their_folder(void **state) {
    (void)state;
#define IN_SLOT(id) "{'prompt': 'a prompt', 'n_predict': 1, 'id_slot': " #id "}"
    struct web_server saver = SERVE(counter, "--slot-save-path", test_scratch_path("slots"));
    const json_t *first = web_post(&saver, "/completion", IN_SLOT(3));
    const json_int_t size = integer_at(first, "tokens_evaluated");
    assert_int_equal(integer_at(first, "id_slot"), 3);
    assert_int_equal(integer_at(web_post(&saver, "/completion", IN_SLOT(5)), "id_slot"), 5);
    assert_int_equal(integer_at(web_post(&saver, "/slots/3?action=save", "{'filename': 'a.bin'}"), "n_saved"), size);
    assert_int_equal(integer_at(web_post(&saver, "/slots/3?action=erase", ""), "n_erased"), size);
    web_stop(&saver);

    saver = SERVE(counter, "--slot-save-path", test_scratch_path("slots"));
    assert_int_equal(integer_at(web_post(&saver, "/slots/0?action=restore", "{'filename': 'a.bin'}"), "n_restored"),
                     size);
    test_write_file("slots/bad.bin", "not a state", strlen("not a state"));
    static const char *const refused[][2] = {
        {"/slots/0?action=save", "{'filename': '../a.bin'}"},
        {"/slots/0?action=save", "{'filename': '..'}"},
        {"/slots/0?action=restore", "{'filename': 'absent.bin'}"},
        {"/slots/0?action=restore", "{'filename': 'bad.bin'}"},
        {"/slots/8?action=erase", ""},
        {"/slots/0", ""},
    };
    for (size_t i = 0; i < GGML_COUNTOF(refused); i++) {
        assert_int_equal(web_send(&saver, refused[i][0], refused[i][1], NULL).status, 400);
    }
    assert_int_equal(integer_at(web_post(&saver, "/completion", IN_SLOT(-1)), "timings/cache_n"), size - 1);
    const json_t *afresh =
        web_post(&saver, "/completion", "{'prompt': 'a prompt', 'n_predict': 1, 'cache_prompt': false}");
    assert_int_equal(integer_at(afresh, "timings/cache_n"), 0);
    web_stop(&saver);
}

static void status_routes_describe_the_server(void **state) {
    (void)state;
    assert_string_equal(string_at(post("/health", NULL), "status"), "ok");
    assert_string_equal(string_at(post("/v1/models", NULL), "data/0/id"), "counter");
    assert_int_equal(integer_at(post("/v1/models/counter", NULL), "meta/n_vocab"), TINY_N_VOCAB);
    assert_int_equal(integer_at(post("/props", NULL), "default_generation_settings/n_ctx"), 256);
    assert_true(json_is_false(json_at(post("/slots", NULL), "7/is_processing")));
    const double before = web_metric(&server, "tokens_predicted_total");
    post(CHAT, "{" GO ", 'max_tokens': 3}");
    assert_true(web_metric(&server, "tokens_predicted_total") == before + 3);
    assert_contains(web_send(&server, "/", NULL, NULL).text, "<title>Cria");
    assert_contains(web_send(&server, "/page/chat.js", NULL, NULL).headers, "text/javascript");
}

static void mistakes_get_a_4xx_in_their_apis_shape(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {CHAT, "{", "line 1"},
        {CHAT, "[]", "object"},
        {CHAT, "{}", "messages"},
        {CHAT, "{" GO ", 'temperature': 'hot'}", "temperature"},
        {CHAT, "{" GO ", 'top_p': 2}", "top-p"},
        {CHAT, "{" GO ", 'n': 0}", "n must"},
        {CHAT, "{" GO ", 'stop': [1]}", "stop"},
        {CHAT, "{" GO ", 'logit_bias': {'9999': 1}}", "logit_bias"},
        {CHAT, "{" GO ", 'tool_choice': {'function': {'name': 'f'}}}", "tool_choice"},
        {CHAT, "{" GO ", 'grammar': 'root ::= ('}", "line 1"},
        {"/completion", "{'prompt': [9999]}", "prompt"},
        {"/completion", "{'prompt': []}", "empty"},
        {"/detokenize", "{'tokens': [-1]}", "tokens"},
        {"/v1/messages", "{'messages': [{'role': 'user', 'content': [{'type': 'image'}]}]}", "image"},
        {"/v1/responses", "{'input': 'a', 'previous_response_id': 'b'}", "not stored"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) expect_error(cases[i][0], cases[i][1], 400, cases[i][2]);
    expect_error("/nowhere", NULL, 404, "/nowhere");
    expect_error("/v1/messages", NULL, 405, "GET");

    char *large = calloc((32 << 20) + 2, 1);
    memset(large, '[', 200);
    memset(large + 200, ']', 200);
    expect_error(CHAT, large, 400, "128 levels");
    memset(large, ' ', (32 << 20) + 1);
    expect_error(CHAT, large, 413, "32 MiB");
    free(large);
}

/* Replaces each value of a request, in turn, by values of the wrong kind. */
static void try_wrong_values(const char *path, const json_t *body, json_t *within, struct test_rng *rng) {
    json_t *wrong = json_pack("[n, b, i, f, s, [], [[]], {}, [{}]]", true, -7, 1e300, "");
    void *at = json_object_iter(within);
    for (size_t i = 0; at || i < json_array_size(within); i++, at = at ? json_object_iter_next(within, at) : NULL) {
        json_t *old = json_incref(at ? json_object_iter_value(at) : json_array_get(within, i));
        for (int round = 0; round < 4; round++) {
            json_t *value = round < 3 ? json_array_get(wrong, test_random_below(rng, json_array_size(wrong))) : old;
            assert_int_equal(at ? json_object_iter_set(within, at, value) : json_array_set(within, i, value), 0);
            char *text = json_dumps(body, 0);
            const struct web_reply reply = web_send(&server, path, text, NULL);
            if (reply.status != 200 && reply.status != 400) test_fail("%s: %ld %s", text, reply.status, reply.text);
            free(text);
        }
        try_wrong_values(path, body, old, rng);
        json_decref(old);
    }
    json_decref(wrong);
}

static void no_value_of_the_wrong_kind_is_a_server_error(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {CHAT, HISTORY},
        {CHAT,
         CALLS ", 'seed': 1, 'samplers': ['top_k'], 'logit_bias': [[5, 1]], 'chat_template_kwargs': {'opening': 1}}"},
        {"/v1/messages",
         "{'system': 'S', 'thinking': {'type': 'disabled'}, 'tool_choice': {'type': 'any'}, 'max_tokens': 2,"
         "'tools': [{'name': 'f'}], 'messages': [{'role': 'assistant', 'content': [{'type': 'tool_use', 'name': 'f',"
         "'input': {}}]}, {'role': 'user', 'content': [{'type': 'tool_result', 'content': 'T'}]}]}"},
        {"/v1/responses",
         "{'text': {'format': {'type': 'text'}}, 'input': [{'type': 'reasoning', 'summary': [{'text': 'R'}]},"
         "{'type': 'function_call', 'name': 'f'}, {'type': 'function_call_output', 'output': 'T'}]}"},
        {"/infill", "{'input_prefix': 'a', 'input_suffix': 'b', 'input_extra': [{'text': 'c', 'filename': 'd'}]}"},
    };
    struct test_rng rng = {5};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        json_t *body = web_parse(cases[i][1]);
        try_wrong_values(cases[i][0], body, body, &rng);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chat_gives_the_same_whole_and_streamed),
        cmocka_unit_test(choices_stops_and_biases_apply),
        cmocka_unit_test(reasoning_is_kept_apart_in_every_api),
        cmocka_unit_test(characters_that_span_tokens_arrive_whole),
        cmocka_unit_test(probabilities_are_the_softmax_of_the_logits),
        cmocka_unit_test(a_forced_call_has_valid_arguments_in_every_api),
        cmocka_unit_test(histories_of_every_api_make_the_same_prompt),
        cmocka_unit_test(a_late_system_message_is_folded_or_refused),
        cmocka_unit_test(the_assistants_last_words_are_continued),
        cmocka_unit_test(a_response_format_is_enforced_or_refused),
        cmocka_unit_test(an_overlong_prompt_is_refused_or_truncated),
        cmocka_unit_test(text_and_tokens_convert_and_gaps_fill),
        cmocka_unit_test(slots_are_saved_restored_and_kept_in_their_folder),
        cmocka_unit_test(status_routes_describe_the_server),
        cmocka_unit_test(mistakes_get_a_4xx_in_their_apis_shape),
        cmocka_unit_test(no_value_of_the_wrong_kind_is_a_server_error),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
