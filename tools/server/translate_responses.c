#include "chat/messages.h"
#include "fields.h"
#include "translate.h"

/* Reasoning, text and calls are separate items here, but one message to a template. Returns the latest message if it
 * is the assistant's and lacks the member `missing`, or else a new one. */
static json_t *open_reply(json_t *messages, const char *missing) {
    json_t *last = json_array_get(messages, json_array_size(messages) - 1);
    if (json_member_is(last, "role", "assistant") && !json_member(last, missing)) {
        return last;
    }
    last = json_pack("{s:s, s:[]}", "role", "assistant", "tool_calls");
    return json_push(messages, last) ? last : NULL;
}

static bool add_reasoning(json_t *messages, const json_t *item) {
    const json_t *content = json_member(item, "content");
    struct text text = {0};
    const bool ok = chat_content_append(&text, json_array_size(content) ? content : json_member(item, "summary")) &&
                    (!text.size || json_put(open_reply(messages, "role"), "reasoning_content", json_from_text(&text)));
    text_free(&text);
    return ok;
}

static bool add_item(json_t *messages, const json_t *item) {
    if (json_member_is(item, "type", "reasoning")) return add_reasoning(messages, item);
    if (json_member_is(item, "type", "function_call")) {
        return json_push(json_object_get(open_reply(messages, ""), "tool_calls"),
                         json_pack("{s:O*, s:s, s:{s:O*, s:O*}}", "id", json_member(item, "call_id"), "type",
                                   "function", "function", "name", json_member(item, "name"), "arguments",
                                   json_member(item, "arguments")));
    }
    if (json_member_is(item, "type", "function_call_output")) {
        return json_push(messages, json_pack("{s:s, s:O*, s:O*}", "role", "tool", "tool_call_id",
                                             json_member(item, "call_id"), "content", json_member(item, "output")));
    }
    json_t *role = json_member(item, "role"), *content = json_member(item, "content");
    if (!role || !content) return field_refuse("it", "a message, reasoning, a function call or its output");
    if (json_member_is(item, "role", "assistant")) {
        return json_put(open_reply(messages, "content"), "content", json_incref(content));
    }
    return json_push(messages, json_pack("{s:O, s:O}", "role", role, "content", content));
}

static bool add_plain(json_t *messages, const char *role, const json_t *body, const char *key) {
    const size_t first = json_array_size(messages);
    json_t *content = json_member(body, key);
    return !content || (json_push(messages, json_pack("{s:s, s:O}", "role", role, "content", content)) &&
                        chat_messages_note_origin(messages, first, json_string(key)));
}

static json_t *translate_input(const json_t *body) {
    const json_t *input = json_member(body, "input");
    json_t *messages = json_array();
    bool ok = field_require(body, "input") && add_plain(messages, "system", body, "instructions") &&
              (json_is_array(input) || add_plain(messages, "user", body, "input"));
    for (size_t i = 0; ok && i < json_array_size(input); i++) {
        const size_t first = json_array_size(messages);
        ok = (add_item(messages, json_array_get(input, i)) || ggml_prefix_error("input[%zu]", i)) &&
             chat_messages_note_origin(messages, first, json_sprintf("input[%zu]", i));
    }
    return json_keep_if(ok, messages);
}

static bool translate_tools(const json_t *body, json_t *out) {
    const json_t *given = NULL;
    json_t *tools = json_array(), *choice = json_member(body, "tool_choice"), *tool;
    bool ok = json_put(out, "tools", tools) && field_array(body, "tools", &given);
    for (size_t i = 0; ok && (tool = json_array_get(given, i)); i++) {
        if (!json_member_is(tool, "type", "function")) {
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "tools[%zu]: only functions are supported", i);
        }
        json_t *function = json_copy(tool);
        json_object_del(function, "type");
        ok = json_push(tools, json_pack("{s:s, s:o}", "type", "function", "function", function));
    }
    return ok && (!json_is_object(choice) || json_put(out, "tool_choice", json_pack("{s:O}", "function", choice)));
}

static bool carry_over(json_t *out, const char *key, const json_t *body, const char *outer, const char *inner) {
    json_t *value = json_member(json_member(body, outer), inner);
    return !value || json_put(out, key, json_incref(value));
}

json_t *translate_responses(json_t *body) {
    if (json_member(body, "previous_response_id") || json_member(body, "conversation")) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "responses are not stored: send the whole conversation as input");
        return NULL;
    }
    json_t *out = json_copy(body), *messages = translate_input(body);
    const bool ok = messages && json_put(out, "messages", messages) && translate_tools(body, out) &&
                    json_put(out, "n", json_null()) && json_put(out, "n_cmpl", json_null()) &&
                    carry_over(out, "response_format", body, "text", "format") &&
                    carry_over(out, "reasoning_effort", body, "reasoning", "effort") &&
                    json_put(out, UNTRANSLATED_KEY, json_incref(body));
    return json_keep_if(ok, out);
}
