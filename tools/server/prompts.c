#include "prompts.h"

#include <string.h>

#include "chat/calls.h"
#include "chat/messages.h"
#include "fields.h"
#include "schema/schema.h"

static bool read_piece(struct tokens *out, const struct llama_vocab *vocab, const json_t *piece, bool add_special,
                       bool parse_special) {
    if (json_is_string(piece)) {
        return tokens_append_text(out, vocab, json_string_value(piece), json_string_length(piece), add_special,
                                  parse_special);
    }
    const json_int_t id = json_integer_value(piece);
    if (json_is_integer(piece) && id >= 0 && id < llama_vocab_n_tokens(vocab)) return tokens_push(out, (llama_token)id);
    return ggml_set_error(GGML_ERROR_INVALID, "expected text, or token ids below %d", llama_vocab_n_tokens(vocab));
}

bool prompt_read(struct tokens *out, const struct llama_vocab *vocab, const json_t *value, bool add_special,
                 bool parse_special) {
    if (!json_is_array(value))
        return read_piece(out, vocab, json_is_string(value) ? value : NULL, add_special, parse_special);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!read_piece(out, vocab, json_array_get(value, i), add_special && i == 0, parse_special)) return false;
    }
    return true;
}

bool prompt_is_list(const json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (json_is_number(json_array_get(value, i))) return false;
    }
    return json_array_size(value) > 0;
}

static bool allocate_prompts(struct completion *completion, size_t count) {
    if (count > MAX_PROMPTS) return ggml_set_error(GGML_ERROR_LIMIT, "there are more than %d prompts", MAX_PROMPTS);
    completion->prompts = ggml_heap_alloc(count, sizeof *completion->prompts);
    completion->n_prompts = completion->prompts ? count : 0;
    return completion->prompts;
}

bool completion_make_prompts(struct completion *completion, size_t count) {
    struct settings *settings = &completion->settings;
    if (settings->schema) {
        struct text *grammar = &completion->constraint.grammar;
        if (!schema_append_rules(grammar, settings->schema, "root")) return ggml_prefix_error("the response's schema");
        settings_constrain(settings, grammar->data);
    }
    return allocate_prompts(completion, count);
}

bool completion_read_prompts(struct completion *completion) {
    const json_t *value = json_member(completion->body, "prompt");
    const bool is_list = prompt_is_list(value);
    if (!field_require(completion->body, "prompt") ||
        !completion_make_prompts(completion, is_list ? json_array_size(value) : 1)) {
        return false;
    }
    for (size_t i = 0; i < completion->n_prompts; i++) {
        const json_t *prompt = is_list ? json_array_get(value, i) : value;
        if (!prompt_read(&completion->prompts[i], completion->server->vocab, prompt, true, true)) {
            return ggml_prefix_error("prompt");
        }
    }
    return true;
}

static bool read_tool_choice(const json_t *body, struct chat_demands *demands) {
    const json_t *choice = json_member(body, "tool_choice");
    if (!field_array(body, "tools", &demands->tools) ||
        !field_bool(body, "parallel_tool_calls", &demands->allows_several)) {
        return false;
    }
    if (json_member_is(body, "tool_choice", "none")) demands->tools = NULL;
    if (!choice || json_member_is(body, "tool_choice", "none") || json_member_is(body, "tool_choice", "auto")) {
        return true;
    }
    demands->must_call = true;
    if (json_member_is(body, "tool_choice", "required")) {
        return json_array_size(demands->tools) || ggml_set_error(GGML_ERROR_INVALID, "tool_choice needs tools");
    }
    demands->only_tool = chat_find_tool(demands->tools, json_member_string(json_member(choice, "function"), "name"));
    return demands->only_tool || field_refuse("tool_choice", "auto, none, required, or a function among the tools");
}

static bool constrain(struct completion *completion, const struct chat_demands *demands) {
    struct chat_constraint *constraint = &completion->constraint;
    struct sampling_options *sampling = &completion->settings.sampling;
    if (json_array_size(demands->tools) && json_string_length(json_member(completion->body, "grammar"))) {
        return ggml_set_error(GGML_ERROR_INVALID, "give a grammar or tools, not both");
    }
    if (!chat_constraint_build(constraint, &completion->chat, demands)) return false;
    if (constraint->grammar.size) settings_constrain(&completion->settings, constraint->grammar.data);
    sampling->trigger_patterns = (const char **)&constraint->trigger.data;
    sampling->n_trigger_patterns = constraint->trigger.size > 0;
    return true;
}

static json_t *read_variables(const json_t *body) {
    const json_t *given = NULL;
    const char *effort = NULL;
    if (!field_object(body, "chat_template_kwargs", &given) || !field_string(body, "reasoning_effort", &effort)) {
        return NULL;
    }
    json_t *variables = !effort                       ? json_object()
                        : strcmp(effort, "none") != 0 ? json_pack("{s:s}", "reasoning_effort", effort)
                                                      : json_pack("{s:b}", "enable_thinking", false);
    json_object_update(variables, (json_t *)given);
    return json_keep_if(true, variables);
}

/* A conversation that ends with the assistant's words asks for their continuation. */
static bool split_off_prefill(json_t *messages, struct text *prefill) {
    const size_t last = json_array_size(messages) - 1;
    const json_t *message = json_array_get(messages, last);
    if (!last || !json_member_is(message, "role", "assistant") || json_array_size(json_member(message, "tool_calls"))) {
        return true;
    }
    return chat_content_append(prefill, json_member(message, "content")) && json_array_remove(messages, last) == 0;
}

static bool render(struct completion *completion) {
    const json_t *body = completion->body;
    struct text prefill = {0};
    json_t *variables = read_variables(body), *messages = json_member(body, "messages");
    struct chat_request request = {messages, json_member(body, "tools"),         variables, true,
                                   &prefill, .forbids_calls = !completion->tools};
    const bool ok = variables && field_bool(body, "add_generation_prompt", &request.add_generation_prompt) &&
                    (!request.add_generation_prompt || split_off_prefill(messages, &prefill)) &&
                    chat_prompt_render(completion->server->chat, &request, &completion->chat);
    if (ok && completion->chat.omits_tools) {
        ggml_log_line(GGML_LOG_LEVEL_WARN, "the chat template does not tell the model of tools; see --describe-tools");
    }
    text_free(&prefill);
    json_decref(variables);
    return ok;
}

bool completion_read_conversation(struct completion *completion) {
    struct chat_demands demands = {.schema = completion->settings.schema, .allows_several = true};
    if (!read_tool_choice(completion->body, &demands)) return false;
    completion->tools = demands.tools;
    return render(completion) && constrain(completion, &demands) && allocate_prompts(completion, 1) &&
           chat_prompt_tokenize(&completion->chat, completion->server->vocab, completion->prompts);
}
