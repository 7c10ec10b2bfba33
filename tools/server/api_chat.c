/* OpenAI's chat completions. */
#include "fields.h"
#include "figures.h"
#include "openai.h"
#include "prompts.h"
#include "routes.h"

#define CHUNK "chat.completion.chunk"

static json_t *logprobs_of(struct completion *completion, struct choice *choice) {
    json_t *rows = take_logprobs(completion, choice);
    return json_is_null(rows) ? rows : json_pack("{s:o}", "content", rows);
}

static json_t *describe_choice(struct completion *completion, struct choice *choice) {
    json_t *message = chat_reply_to_message(chat_parser_reply(choice->parser));
    const json_t *calls = json_object_get(message, "tool_calls");
    bool ok = true;
    struct block block;
    for (size_t i = 0, n_calls = 0; ok && choice_block(completion, choice, i, &block); i++) {
        if (block.kind == BLOCK_CALL) ok = json_put(json_array_get(calls, n_calls++), "id", json_string(block.call_id));
    }
    return json_pack("{s:i, s:o, s:o, s:s}", "index", (int)choice->index, "message", json_keep_if(ok, message),
                     "logprobs", logprobs_of(completion, choice), "finish_reason", openai_finish_reason(choice));
}

static json_t *whole(struct completion *completion) {
    return openai_whole(completion, "chat.completion", describe_choice);
}

static bool send_delta(struct completion *completion, const struct choice *choice, json_t *delta, json_t *logprobs,
                       const char *finish_reason) {
    return openai_send(completion, CHUNK, choice,
                       json_pack("{s:i, s:o, s:o, s:s?}", "index", (int)choice->index, "delta", delta, "logprobs",
                                 logprobs, "finish_reason", finish_reason));
}

static bool begin(struct completion *completion) {
    bool ok = true;
    for (size_t i = 0; ok && i < completion->n_choices; i++) {
        json_t *delta = json_pack("{s:s, s:n}", "role", "assistant", "content");
        ok = send_delta(completion, &completion->choices[i], delta, json_null(), NULL);
    }
    return ok;
}

static bool grow_block(struct completion *completion, struct choice *choice, const char *text, size_t size) {
    const struct block *block = &choice->block;
    json_t *delta =
        block->kind == BLOCK_CALL
            ? json_pack("{s:[{s:i, s:s, s:s, s:{s:s, s:s}}]}", "tool_calls", "index", (int)choice->n_calls_sent, "id",
                        block->call_id, "type", "function", "function", "name", block->name, "arguments", text)
            : json_pack("{s:s%}", block->kind == BLOCK_TEXT ? "content" : "reasoning_content", text, size);
    return send_delta(completion, choice, delta, logprobs_of(completion, choice), NULL);
}

static bool end_choice(struct completion *completion, struct choice *choice) {
    return send_delta(completion, choice, json_object(), logprobs_of(completion, choice), openai_finish_reason(choice));
}

static bool end(struct completion *completion) { return openai_end_stream(completion, CHUNK); }

static const struct dialect dialect = {
    .whole = whole, .begin = begin, .grow_block = grow_block, .end_choice = end_choice, .end = end};

static bool read_logprobs(struct completion *completion) {
    bool wanted = false;
    int32_t n_top = 0;
    if (!field_bool(completion->body, "logprobs", &wanted) ||
        !field_int(completion->body, "top_logprobs", 0, MAX_TOP_TOKENS, &n_top)) {
        return false;
    }
    if (wanted) completion->settings.n_top = n_top;
    return wanted || !n_top || field_refuse("logprobs", "true if top_logprobs is given");
}

bool route_chat_completions(struct call *call) {
    struct completion *completion = completion_create(call, &dialect, json_incref(call->body));
    return completion_run(completion, call,
                          completion && read_logprobs(completion) && completion_read_conversation(completion));
}

bool route_apply_template(struct call *call) {
    struct completion *completion = completion_create(call, &dialect, json_incref(call->body));
    const bool ok = completion && completion_read_conversation(completion) &&
                    call_reply(call, json_pack("{s:o}", "prompt", json_from_text(&completion->chat.text)));
    completion_free(completion);
    return ok;
}
