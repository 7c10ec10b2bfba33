#include "chat/prompt.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "chat/messages.h"
#include "util/json.h"
#include "util/tokens.h"

static bool check_tools(const json_t *tools) {
    if (tools && !json_is_array(tools)) return ggml_set_error(GGML_ERROR_INVALID, "tools must be an array");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *function = json_object_get(json_array_get(tools, i), "function");
        const json_t *parameters = json_member(function, "parameters");
        const char *name = json_member_string(function, "name");
        if (!name || !*name || name[strcspn(name, " \t\r\n\"\\<>[]{}")]) {
            return ggml_set_error(GGML_ERROR_INVALID, "tools[%zu] needs a name without spaces, quotes or brackets", i);
        }
        if (parameters && !json_is_object(parameters)) {
            return ggml_set_error(GGML_ERROR_INVALID, "tools[%zu]: the parameters must be a schema object", i);
        }
    }
    return true;
}

static json_t *make_variables(const struct chat_template *chat, const struct chat_renderer *renderer,
                              const struct chat_request *request, bool describes_tools) {
    json_t *variables = request->kwargs ? json_copy((json_t *)request->kwargs) : json_object();
    json_t *messages = chat_messages_normalize(request->messages, renderer);
    const bool has_tools = json_array_size(request->tools) > 0;
    const bool ok =
        messages &&
        (!describes_tools || chat_messages_describe_tools(messages, request->forbids_calls ? NULL : request->tools)) &&
        chat_messages_fold_system(messages, renderer, chat->strict) &&
        json_put(variables, "messages", json_incref(messages)) &&
        json_put(variables, "add_generation_prompt", json_boolean(request->add_generation_prompt)) &&
        (!(has_tools || renderer->needs_tools) ||
         json_put(variables, "tools", has_tools ? json_incref((json_t *)request->tools) : json_array()));
    for (size_t i = 0; ok && i < json_array_size(messages); i++)
        json_object_del(json_array_get(messages, i), CHAT_ORIGIN_KEY);
    json_decref(messages);
    return json_keep_if(ok, variables);
}

static bool collect_spans(const struct text *marks, struct chat_prompt *prompt) {
    size_t capacity = 0;
    for (int32_t at = 0; at < (int32_t)marks->size; at++) {
        if (!marks->data[at]) continue;
        if (!at || !marks->data[at - 1]) {
            if (!GGML_RESERVE(prompt->spans, capacity, prompt->n_spans + 1)) return false;
            prompt->spans[prompt->n_spans++].start = at;
        }
        prompt->spans[prompt->n_spans - 1].end = at + 1;
    }
    return true;
}

/* Whether the template's own text, before any white space, ends with `marker`. */
static bool ends_with(const struct jinja_output *output, const char *marker) {
    size_t end = output->text.size;
    while (end && isspace((unsigned char)output->text.data[end - 1])) end--;
    const size_t size = strlen(marker);
    return end >= size && !output->marks.data[end - 1] && memcmp(output->text.data + end - size, marker, size) == 0;
}

static bool append_marked(struct jinja_output *output, const char *text, size_t size, bool is_requested) {
    if (!text_append(&output->text, text, size) || !text_append(&output->marks, text, size)) return false;
    memset(output->marks.data + output->marks.size - size, is_requested, size);
    return true;
}

/* The prefill is content, so reasoning that the template has opened ends before it. */
static bool append_prefill(struct jinja_output *output, const struct chat_format *format, const struct text *prefill) {
    const char *close = ends_with(output, format->reasoning_open) ? format->reasoning_close : "";
    return append_marked(output, close, strlen(close), false) &&
           append_marked(output, prefill->data, prefill->size, true);
}

bool chat_prompt_render(const struct chat_template *chat, const struct chat_request *request,
                        struct chat_prompt *prompt) {
    const bool has_tools = json_array_size(request->tools) > 0;
    const struct chat_renderer *renderer = has_tools && chat->for_tools.source ? &chat->for_tools : &chat->usual;
    const bool describes_tools = has_tools && chat->describe_tools && !renderer->knows_tools;
    *prompt = (struct chat_prompt){.format = describes_tools ? chat_format_detect("") : renderer->format,
                                   .merges_reasoning = chat->merges_reasoning,
                                   .omits_tools = has_tools && !renderer->knows_tools && !describes_tools};
    struct jinja_output output = {0};
    json_t *variables = check_tools(request->tools) ? make_variables(chat, renderer, request, describes_tools) : NULL;
    bool ok =
        variables && (chat_renderer_run(renderer, variables, &output) || ggml_prefix_error("chat template")) &&
        (!request->prefill || !request->prefill->size || append_prefill(&output, prompt->format, request->prefill));
    if (ok) {
        prompt->inside_reasoning = ends_with(&output, prompt->format->reasoning_open);
        prompt->after_reasoning = ends_with(&output, prompt->format->reasoning_close);
        prompt->may_reason = !prompt->inside_reasoning && !prompt->after_reasoning &&
                             strstr(renderer->source, prompt->format->reasoning_close);
    }
    prompt->text = output.text;
    ok = ok && collect_spans(&output.marks, prompt);
    text_free(&output.marks);
    json_decref(variables);
    if (!ok) chat_prompt_free(prompt);
    return ok;
}

bool chat_prompt_tokenize(const struct chat_prompt *prompt, const struct llama_vocab *vocab, struct tokens *out) {
    const llama_token bos = llama_vocab_bos(vocab);
    const bool wants_bos = llama_vocab_get_add_bos(vocab) && bos != LLAMA_TOKEN_NULL;
    struct tokens tokens = {0};
    const bool ok = tokens_append_text_with_plain_spans(&tokens, vocab, text_string(&prompt->text), prompt->text.size,
                                                        prompt->spans, prompt->n_spans, false) &&
                    (!wants_bos || (tokens.size && tokens.data[0] == bos) || tokens_push(out, bos)) &&
                    tokens_append(out, tokens.data, tokens.size);
    tokens_free(&tokens);
    return ok;
}

void chat_prompt_free(struct chat_prompt *prompt) {
    text_free(&prompt->text);
    free(prompt->spans);
    *prompt = (struct chat_prompt){0};
}
