#include <string.h>

#include "chat/messages.h"
#include "fields.h"
#include "translate.h"

/* A message's blocks, by where they go. */
struct sorted_blocks {
    json_t *parts, *calls, *results;
    struct text reasoning;
};

static bool sort_block(json_t *block, struct sorted_blocks *sorted) {
    if (json_member_is(block, "type", "redacted_thinking")) return true;
    if (json_member_is(block, "type", "thinking")) {
        return chat_content_append(&sorted->reasoning, json_member(block, "thinking"));
    }
    if (json_member_is(block, "type", "tool_use")) {
        return json_push(sorted->calls, json_pack("{s:O*, s:s, s:{s:O*, s:O*}}", "id", json_member(block, "id"), "type",
                                                  "function", "function", "name", json_member(block, "name"),
                                                  "arguments", json_member(block, "input")));
    }
    if (!json_member_is(block, "type", "tool_result")) return json_push(sorted->parts, json_incref(block));
    json_t *content = json_member(block, "content");
    return json_push(sorted->results,
                     json_pack("{s:s, s:O*, s:o}", "role", "tool", "tool_call_id", json_member(block, "tool_use_id"),
                               "content", content ? json_incref(content) : json_string("")));
}

static bool add_sorted(json_t *messages, const json_t *message, const struct sorted_blocks *sorted) {
    if (json_array_extend(messages, sorted->results) != 0) return false;
    if (json_array_size(sorted->results) && !json_array_size(sorted->parts)) return true;
    const bool only_calls = json_array_size(sorted->calls) && !json_array_size(sorted->parts);
    return json_push(messages,
                     json_pack("{s:O*, s:O*, s:O, s:o*}", "role", json_member(message, "role"), "content",
                               only_calls ? NULL : sorted->parts, "tool_calls", sorted->calls, "reasoning_content",
                               sorted->reasoning.size ? json_from_text(&sorted->reasoning) : NULL));
}

static bool add_message(json_t *messages, json_t *message) {
    const json_t *blocks = json_member(message, "content");
    if (!json_is_object(message)) return field_refuse("it", "an object");
    if (!json_is_array(blocks)) return json_push(messages, json_copy(message));
    struct sorted_blocks sorted = {json_array(), json_array(), json_array(), {0}};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(blocks); i++) ok = sort_block(json_array_get(blocks, i), &sorted);
    ok = ok && add_sorted(messages, message, &sorted);
    json_decref(sorted.parts);
    json_decref(sorted.calls);
    json_decref(sorted.results);
    text_free(&sorted.reasoning);
    return ok;
}

static json_t *translate_messages(const json_t *body) {
    json_t *messages = json_array(), *system = json_member(body, "system");
    const json_t *given = NULL;
    bool ok = field_array(body, "messages", &given) &&
              (json_array_size(given) || field_refuse("messages", "an array with at least one message")) &&
              (!system || (json_push(messages, json_pack("{s:s, s:O}", "role", "system", "content", system)) &&
                           chat_messages_note_origin(messages, 0, json_string("system"))));
    for (size_t i = 0; ok && i < json_array_size(given); i++) {
        const size_t first = json_array_size(messages);
        ok = (add_message(messages, json_array_get(given, i)) || ggml_prefix_error("messages[%zu]", i)) &&
             chat_messages_note_origin(messages, first, json_sprintf("messages[%zu]", i));
    }
    return json_keep_if(ok, messages);
}

static bool translate_tools(const json_t *body, json_t *out) {
    const json_t *given = NULL, *tool;
    json_t *tools = json_array();
    bool ok = json_put(out, "tools", tools) && field_array(body, "tools", &given);
    for (size_t i = 0; ok && (tool = json_array_get(given, i)); i++) {
        ok = json_push(tools, json_pack("{s:s, s:{s:O*, s:O*, s:O*, s:O*}}", "type", "function", "function", "name",
                                        json_member(tool, "name"), "description", json_member(tool, "description"),
                                        "parameters", json_member(tool, "input_schema"), "strict",
                                        json_member(tool, "strict")));
    }
    return ok;
}

static bool translate_tool_choice(const json_t *body, json_t *out) {
    const json_t *choice = NULL;
    const char *type = "auto";
    bool only_one = false;
    if (!field_object(body, "tool_choice", &choice) || !field_string(choice, "type", &type) ||
        !field_bool(choice, "disable_parallel_tool_use", &only_one)) {
        return false;
    }
    json_t *translated = strcmp(type, "tool") == 0 ? json_pack("{s:O}", "function", choice)
                                                   : json_string(strcmp(type, "any") == 0 ? "required" : type);
    return json_put(out, "tool_choice", translated) && json_put(out, "parallel_tool_calls", json_boolean(!only_one));
}

static bool translate_thinking(const json_t *body, json_t *out) {
    const json_t *thinking = NULL, *given = NULL;
    if (!field_object(body, "thinking", &thinking) || !field_object(body, "chat_template_kwargs", &given)) return false;
    if (!thinking) return true;
    json_t *variables = json_pack("{s:b}", "enable_thinking", !json_member_is(thinking, "type", "disabled"));
    json_object_update(variables, (json_t *)given);
    return json_put(out, "chat_template_kwargs", variables);
}

json_t *translate_anthropic(json_t *body) {
    json_t *out = json_copy(body), *messages = translate_messages(body), *stops = json_member(body, "stop_sequences");
    json_t *format = json_member(json_member(body, "output_config"), "format");
    const bool ok = messages && json_put(out, "messages", messages) && translate_tools(body, out) &&
                    translate_tool_choice(body, out) && translate_thinking(body, out) &&
                    json_put(out, "n", json_null()) && json_put(out, "n_cmpl", json_null()) &&
                    (!stops || json_put(out, "stop", json_incref(stops))) &&
                    (!format || json_put(out, "response_format", json_incref(format)));
    return json_keep_if(ok, out);
}
