/* Anthropic's messages. */
#include "fields.h"
#include "figures.h"
#include "prompts.h"
#include "routes.h"
#include "translate.h"

static json_t *describe_block(const struct block *block, bool is_empty) {
    const char *text = is_empty ? "" : block->text;
    const size_t size = is_empty ? 0 : block->size;
    if (block->kind == BLOCK_TEXT) return json_pack("{s:s, s:s%}", "type", "text", "text", text, size);
    if (block->kind == BLOCK_REASONING) {
        return json_pack("{s:s, s:s%, s:s}", "type", "thinking", "thinking", text, size, "signature", "");
    }
    return json_pack("{s:s, s:s, s:s, s:o}", "type", "tool_use", "id", block->call_id, "name", block->name, "input",
                     is_empty ? json_object() : json_loadb(text, size, JSON_ALLOW_NUL, NULL));
}

/* Here the input tokens are those that were not cached. */
static json_t *describe_usage(const struct completion *completion) {
    const struct usage usage = usage_of(completion);
    return json_pack("{s:I, s:I, s:I}", "input_tokens", usage.n_prompt - usage.n_cached, "cache_read_input_tokens",
                     usage.n_cached, "output_tokens", usage.n_generated);
}

static json_t *describe_ending(const struct completion *completion) {
    const struct choice *choice = completion->choices;
    const bool at_word = choice->output->state == GENERATION_STOPPED;
    const char *reason = choice_is_cut_short(choice)  ? "max_tokens"
                         : at_word                    ? "stop_sequence"
                         : choice_calls_tools(choice) ? "tool_use"
                                                      : "end_turn";
    return json_pack("{s:s, s:s?}", "stop_reason", reason, "stop_sequence",
                     at_word ? completion->settings.stops[choice->output->stop_index] : NULL);
}

static json_t *empty_message(const struct completion *completion) {
    return json_pack("{s:s+, s:s, s:s, s:O, s:[], s:n, s:n, s:o}", "id", "msg_", completion->id, "type", "message",
                     "role", "assistant", "model", completion->server->name, "content", "stop_reason", "stop_sequence",
                     "usage", describe_usage(completion));
}

static json_t *whole(struct completion *completion) {
    json_t *message = empty_message(completion);
    bool ok = json_object_update_new(message, describe_ending(completion)) == 0;
    struct block block;
    for (size_t i = 0; ok && choice_block(completion, completion->choices, i, &block); i++) {
        ok = json_push(json_object_get(message, "content"), describe_block(&block, false));
    }
    return json_keep_if(ok, message);
}

static bool send_event(struct completion *completion, const char *type, json_t *members) {
    json_t *event = json_pack("{s:s}", "type", type);
    return append_event(completion->out, type, json_keep_if(json_object_update_new(event, members) == 0, event));
}

static bool begin(struct completion *completion) {
    return send_event(completion, "message_start", json_pack("{s:o}", "message", empty_message(completion)));
}

static bool open_block(struct completion *completion, struct choice *choice) {
    return send_event(completion, "content_block_start",
                      json_pack("{s:i, s:o}", "index", (int)choice->block.index, "content_block",
                                describe_block(&choice->block, true)));
}

static bool grow_block(struct completion *completion, struct choice *choice, const char *text, size_t size) {
    static const char *const names[][2] = {[BLOCK_REASONING] = {"thinking_delta", "thinking"},
                                           [BLOCK_TEXT] = {"text_delta", "text"},
                                           [BLOCK_CALL] = {"input_json_delta", "partial_json"}};
    const char *const *name = names[choice->block.kind];
    return send_event(completion, "content_block_delta",
                      json_pack("{s:i, s:{s:s, s:s%}}", "index", (int)choice->block.index, "delta", "type", name[0],
                                name[1], text, size));
}

static bool close_block(struct completion *completion, struct choice *choice) {
    return send_event(completion, "content_block_stop", json_pack("{s:i}", "index", (int)choice->block.index));
}

static bool end(struct completion *completion) {
    return send_event(
               completion, "message_delta",
               json_pack("{s:o, s:o}", "delta", describe_ending(completion), "usage", describe_usage(completion))) &&
           send_event(completion, "message_stop", json_object());
}

static const struct dialect dialect = {ERRORS_ANTHROPIC, whole, begin, open_block, grow_block, close_block, .end = end};

bool route_messages(struct call *call) {
    struct completion *completion = completion_create(call, &dialect, translate_anthropic(call->body));
    return completion_run(completion, call, completion && completion_read_conversation(completion));
}

bool route_count_tokens(struct call *call) {
    struct completion *completion = completion_create(call, &dialect, translate_anthropic(call->body));
    const bool ok = completion && completion_read_conversation(completion) &&
                    call_reply(call, json_pack("{s:I}", "input_tokens", (json_int_t)completion->prompts->size));
    completion_free(completion);
    return ok;
}
