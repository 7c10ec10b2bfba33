#include "chat/messages.h"

#include <string.h>

#include "util/json.h"

static bool append_string(struct text *out, const json_t *string) {
    return text_append(out, json_string_value(string), json_string_length(string));
}

bool chat_content_append(struct text *out, const json_t *content) {
    if (!content || json_is_null(content) || json_is_string(content)) return append_string(out, content);
    if (!json_is_array(content)) return ggml_set_error(GGML_ERROR_INVALID, "content must be a string or an array");
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *part = json_array_get(content, i), *text = json_object_get(part, "text");
        const char *type = json_member_string(part, "type");
        if (!json_is_string(text)) {
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "content[%zu] has no text; its type is '%.40s'", i,
                                  type ? type : "");
        }
        if ((i && !text_append_string(out, "\n")) || !append_string(out, text)) return false;
    }
    return true;
}

static bool normalize_content(json_t *message, const struct chat_renderer *renderer) {
    const json_t *content = json_member(message, "content");
    if (!content && !json_member_is(message, "role", "assistant")) {
        return ggml_set_error(GGML_ERROR_INVALID, "content is missing");
    }
    const bool stays_null = !content && renderer->takes_null_content && json_object_get(message, "tool_calls");
    if (json_is_string(content)) return true;
    if (stays_null) return json_put(message, "content", json_null());
    struct text text = {0};
    const bool ok = chat_content_append(&text, content) && json_put(message, "content", json_from_text(&text));
    text_free(&text);
    return ok;
}

static bool normalize_call(json_t *call) {
    json_t *function = json_object_get(call, "function");
    if (!json_member_string(function, "name")) return ggml_set_error(GGML_ERROR_INVALID, "function.name is missing");
    const json_t *given = json_member(function, "arguments");
    if (json_is_object(given)) return true;
    const bool is_empty = !given || json_member_is(function, "arguments", "");
    json_t *arguments = is_empty                ? json_object()
                        : json_is_string(given) ? json_parse(json_string_value(given), json_string_length(given))
                                                : NULL;
    if (json_is_object(arguments)) return json_put(function, "arguments", arguments);
    json_decref(arguments);
    return ggml_set_error(GGML_ERROR_INVALID, "function.arguments is not a JSON object");
}

static bool normalize_calls(json_t *message) {
    const json_t *calls = json_member(message, "tool_calls");
    if (calls && !json_is_array(calls)) return ggml_set_error(GGML_ERROR_INVALID, "tool_calls must be an array");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        if (!normalize_call(json_array_get(calls, i))) return ggml_prefix_error("tool_calls[%zu]", i);
    }
    if (!json_array_size(calls)) json_object_del(message, "tool_calls");
    return true;
}

/* The reasoning that led to a call must reach the model again, under the name that the template knows. */
static bool rename_reasoning(json_t *message, const char *key) {
    json_t *reasoning = json_member(message, "reasoning_content");
    const bool only_calls = json_member(message, "tool_calls") && !json_string_length(json_member(message, "content"));
    return !key || !reasoning || !only_calls || json_member(message, key) ||
           json_put(message, key, json_incref(reasoning));
}

static bool normalize(json_t *message, const struct chat_renderer *renderer) {
    if (!json_member_string(message, "role")) return ggml_set_error(GGML_ERROR_INVALID, "role must be a string");
    const bool becomes_system = !renderer->takes_developer && json_member_is(message, "role", "developer");
    return (!becomes_system || json_put(message, "role", json_string("system"))) && normalize_calls(message) &&
           normalize_content(message, renderer) && rename_reasoning(message, renderer->format->reasoning_key);
}

bool chat_messages_note_origin(json_t *messages, size_t first, json_t *origin) {
    bool ok = true;
    for (size_t i = first; ok && i < json_array_size(messages); i++) {
        ok = json_put(json_array_get(messages, i), CHAT_ORIGIN_KEY, json_incref(origin));
    }
    json_decref(origin);
    return ok;
}

static bool blame(const json_t *messages, size_t index) {
    const char *origin = json_member_string(json_array_get(messages, index), CHAT_ORIGIN_KEY);
    return origin ? ggml_prefix_error("%s", origin) : ggml_prefix_error("messages[%zu]", index);
}

json_t *chat_messages_normalize(const json_t *messages, const struct chat_renderer *renderer) {
    if (!json_array_size(messages)) {
        ggml_set_error(GGML_ERROR_INVALID, "messages must be an array with at least one message");
        return NULL;
    }
    json_t *copy = json_keep_if(true, json_deep_copy(messages));
    bool ok = copy;
    for (size_t i = 0; ok && i < json_array_size(copy); i++) {
        ok = normalize(json_array_get(copy, i), renderer) || blame(copy, i);
    }
    return json_keep_if(ok, copy);
}

/* Adds the content of the message after `index` to that of the one at `index`, and removes it. */
static bool join_next(json_t *messages, size_t index) {
    json_t *first = json_array_get(messages, index);
    struct text text = {0};
    const bool ok = append_string(&text, json_object_get(first, "content")) && text_append_string(&text, "\n\n") &&
                    append_string(&text, json_object_get(json_array_get(messages, index + 1), "content")) &&
                    json_put(first, "content", json_from_text(&text));
    json_array_remove(messages, index + 1);
    text_free(&text);
    return ok;
}

static bool has_role(const json_t *messages, size_t index, const char *role) {
    return json_member_is(json_array_get(messages, index), "role", role);
}

/* Makes the message the user's, and one with its neighbours if they are. Returns its new index, or SIZE_MAX. */
static size_t give_to_user(json_t *messages, size_t index) {
    if (!json_put(json_array_get(messages, index), "role", json_string("user")) ||
        (has_role(messages, index + 1, "user") && !join_next(messages, index))) {
        return SIZE_MAX;
    }
    if (!index || !has_role(messages, index - 1, "user")) return index;
    return join_next(messages, index - 1) ? index - 1 : SIZE_MAX;
}

bool chat_messages_fold_system(json_t *messages, const struct chat_renderer *renderer, bool strict) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        if (!has_role(messages, i, "system") || (i ? renderer->takes_late_system : renderer->takes_system)) continue;
        if (strict) {
            ggml_set_error(GGML_ERROR_INVALID, "the template takes %s",
                           renderer->takes_system ? "a system message only at the start" : "no system message");
            return blame(messages, i);
        }
        if (i == 1 && has_role(messages, 0, "system")) {
            i = join_next(messages, 0) ? 0 : SIZE_MAX;
        } else {
            i = give_to_user(messages, i);
        }
        if (i == SIZE_MAX) return false;
    }
    return true;
}

static bool append_tool_list(struct text *text, const json_t *tools) {
    bool ok = text_append_string(text, "You have these tools:\n");
    for (size_t i = 0; ok && i < json_array_size(tools); i++) {
        ok = text_append_json(text, json_object_get(json_array_get(tools, i), "function"), true) &&
             text_append_string(text, "\n");
    }
    return ok && text_append_string(text, "\nTo use one, write:\n<tool_call>\n{\"name\": \"its name\", \"arguments\": "
                                          "{its arguments}}\n</tool_call>");
}

static bool write_calls_as_text(json_t *message) {
    const json_t *calls = json_object_get(message, "tool_calls");
    struct text text = {0};
    bool ok = append_string(&text, json_object_get(message, "content"));
    for (size_t i = 0; ok && i < json_array_size(calls); i++) {
        const json_t *function = json_object_get(json_array_get(calls, i), "function");
        ok = text_printf(&text, "%s<tool_call>\n{\"name\": ", text.size ? "\n" : "") &&
             text_append_json(&text, json_object_get(function, "name"), true) &&
             text_append_string(&text, ", \"arguments\": ") &&
             text_append_json(&text, json_object_get(function, "arguments"), true) &&
             text_append_string(&text, "}\n</tool_call>");
    }
    ok = ok && json_put(message, "content", json_from_text(&text));
    json_object_del(message, "tool_calls");
    text_free(&text);
    return ok;
}

/* Without the last sentence, a model that was not trained on tools repeats its call. */
static bool write_result_as_text(json_t *message) {
    struct text text = {0};
    const bool ok = text_append_string(&text, "Result: ") &&
                    append_string(&text, json_object_get(message, "content")) &&
                    text_append_string(&text, "\n\nNow answer my question in plain words, using this result.") &&
                    json_put(message, "content", json_from_text(&text));
    text_free(&text);
    return ok;
}

bool chat_messages_describe_tools(json_t *messages, const json_t *tools) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        if (json_object_get(message, "tool_calls") && !write_calls_as_text(message)) return false;
        if (has_role(messages, i, "tool")) i = write_result_as_text(message) ? give_to_user(messages, i) : SIZE_MAX;
        if (i == SIZE_MAX) return false;
    }
    if (!tools) return true;
    const bool has_system = has_role(messages, 0, "system");
    struct text text = {0};
    const bool ok =
        append_tool_list(&text, tools) &&
        json_array_insert_new(messages, has_system,
                              json_pack("{s:s, s:o}", "role", "system", "content", json_from_text(&text))) == 0 &&
        (!has_system || join_next(messages, 0));
    text_free(&text);
    return ok;
}
