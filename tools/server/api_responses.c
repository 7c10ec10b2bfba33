/* OpenAI's responses. */
#include "fields.h"
#include "figures.h"
#include "prompts.h"
#include "routes.h"
#include "translate.h"

static const struct vocabulary {
    const char *id_prefix, *delta, *done;
} words[] = {
    [BLOCK_REASONING] = {"rs", "response.reasoning_text.delta", "response.reasoning_text.done"},
    [BLOCK_TEXT] = {"msg", "response.output_text.delta", "response.output_text.done"},
    [BLOCK_CALL] = {"fc", "response.function_call_arguments.delta", "response.function_call_arguments.done"},
};

static json_t *item_id(const struct completion *completion, const struct block *block) {
    return json_sprintf("%s_%s%zu", words[block->kind].id_prefix, completion->id, block->index);
}

static json_t *describe_part(enum block_kind kind, const char *text, size_t size) {
    return kind == BLOCK_TEXT ? json_pack("{s:s, s:s%, s:[]}", "type", "output_text", "text", text, size, "annotations")
                              : json_pack("{s:s, s:s%}", "type", "reasoning_text", "text", text, size);
}

static json_t *describe_item(const struct completion *completion, const struct block *block, bool is_done) {
    const char *status = is_done ? "completed" : "in_progress";
    json_t *id = item_id(completion, block);
    if (block->kind == BLOCK_CALL) {
        return json_pack("{s:o, s:s, s:s, s:s, s:s, s:s}", "id", id, "type", "function_call", "status", status,
                         "call_id", block->call_id, "name", block->name, "arguments", is_done ? block->text : "");
    }
    json_t *parts = is_done ? json_pack("[o]", describe_part(block->kind, block->text, block->size)) : json_array();
    return block->kind == BLOCK_TEXT ? json_pack("{s:o, s:s, s:s, s:s, s:o}", "id", id, "type", "message", "status",
                                                 status, "role", "assistant", "content", parts)
                                     : json_pack("{s:o, s:s, s:s, s:[], s:o}", "id", id, "type", "reasoning", "status",
                                                 status, "summary", "content", parts);
}

static json_t *repeated(const struct completion *completion, const char *key, json_t *fallback) {
    json_t *value = json_member(json_member(completion->body, UNTRANSLATED_KEY), key);
    if (value) json_decref(fallback);
    return value ? json_incref(value) : fallback;
}

static json_t *empty_response(const struct completion *completion) {
    return json_pack("{s:s+, s:s, s:I, s:O, s:s, s:[], s:n, s:n, s:o, s:o, s:o, s:o}", "id", "resp_", completion->id,
                     "object", "response", "created_at", (json_int_t)completion->created, "model",
                     completion->server->name, "status", "in_progress", "output", "error", "incomplete_details",
                     "instructions", repeated(completion, "instructions", json_null()), "tools",
                     repeated(completion, "tools", json_array()), "tool_choice",
                     repeated(completion, "tool_choice", json_string("auto")), "parallel_tool_calls",
                     repeated(completion, "parallel_tool_calls", json_true()));
}

static json_t *describe_usage(const struct completion *completion) {
    const struct usage usage = usage_of(completion);
    return json_pack("{s:I, s:I, s:I, s:{s:I}}", "input_tokens", usage.n_prompt, "output_tokens", usage.n_generated,
                     "total_tokens", usage.n_prompt + usage.n_generated, "input_tokens_details", "cached_tokens",
                     usage.n_cached);
}

static json_t *whole(struct completion *completion) {
    const bool is_cut = choice_is_cut_short(completion->choices);
    json_t *response = empty_response(completion);
    bool ok = json_put(response, "status", json_string(is_cut ? "incomplete" : "completed")) &&
              json_put(response, "usage", describe_usage(completion)) &&
              (!is_cut || json_put(response, "incomplete_details", json_pack("{s:s}", "reason", "max_output_tokens")));
    struct block block;
    for (size_t i = 0; ok && choice_block(completion, completion->choices, i, &block); i++) {
        ok = json_push(json_object_get(response, "output"), describe_item(completion, &block, true));
    }
    return json_keep_if(ok, response);
}

static bool send_event(struct completion *completion, const char *type, json_t *members) {
    json_t *event = json_pack("{s:s, s:i}", "type", type, "sequence_number", completion->n_events++);
    return append_event(completion->out, type, json_keep_if(json_object_update_new(event, members) == 0, event));
}

static bool send_response(struct completion *completion, const char *type, json_t *response) {
    return send_event(completion, type, json_pack("{s:o}", "response", response));
}

static bool send_item(struct completion *completion, const char *type, const struct block *block, bool is_done) {
    return send_event(
        completion, type,
        json_pack("{s:i, s:o}", "output_index", (int)block->index, "item", describe_item(completion, block, is_done)));
}

static bool send_within_item(struct completion *completion, const char *type, const struct block *block,
                             const char *key, json_t *value) {
    return send_event(completion, type,
                      json_pack("{s:o, s:i, s:i, s:o, s:s*, s:[]}", "item_id", item_id(completion, block),
                                "output_index", (int)block->index, "content_index", 0, key, value, "name", block->name,
                                "logprobs"));
}

static bool begin(struct completion *completion) {
    return send_response(completion, "response.created", empty_response(completion)) &&
           send_response(completion, "response.in_progress", empty_response(completion));
}

static bool open_block(struct completion *completion, struct choice *choice) {
    const struct block *block = &choice->block;
    return send_item(completion, "response.output_item.added", block, false) &&
           (block->kind == BLOCK_CALL || send_within_item(completion, "response.content_part.added", block, "part",
                                                          describe_part(block->kind, "", 0)));
}

static bool grow_block(struct completion *completion, struct choice *choice, const char *text, size_t size) {
    return send_within_item(completion, words[choice->block.kind].delta, &choice->block, "delta",
                            json_stringn(text, size));
}

static bool close_block(struct completion *completion, struct choice *choice) {
    const struct block *block = &choice->block;
    const bool is_call = block->kind == BLOCK_CALL;
    return send_within_item(completion, words[block->kind].done, block, is_call ? "arguments" : "text",
                            json_stringn(block->text, block->size)) &&
           (is_call || send_within_item(completion, "response.content_part.done", block, "part",
                                        describe_part(block->kind, block->text, block->size))) &&
           send_item(completion, "response.output_item.done", block, true);
}

static bool end(struct completion *completion) {
    const bool is_cut = choice_is_cut_short(completion->choices);
    return send_response(completion, is_cut ? "response.incomplete" : "response.completed", whole(completion));
}

static const struct dialect dialect = {ERRORS_OPENAI, whole, begin, open_block, grow_block, close_block, .end = end};

bool route_responses(struct call *call) {
    struct completion *completion = completion_create(call, &dialect, translate_responses(call->body));
    return completion_run(completion, call, completion && completion_read_conversation(completion));
}
