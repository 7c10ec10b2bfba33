#include "chat/template.h"

#include <stdlib.h>
#include <string.h>

#include "util/file.h"
#include "util/json.h"

static const struct flag_choice reasoning_formats[] = {{"auto", false}, {"deepseek", false}, {"none", true}, {0}};

static bool set_budget(void *options, const char *text) {
    if (strcmp(text, "0") == 0) ((struct chat_options *)options)->reasoning = FLAG_OFF;
    return strcmp(text, "0") == 0 || strcmp(text, "-1") == 0 ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "only 0 and -1 are supported");
}

#define FIELD(name) FLAG_FIELD(struct chat_options, name)
static const struct flag flags[] = {
    {"--chat-template", "NAME|JINJA", "replace the model's template", FIELD(template_text),
     .env = "LLAMA_ARG_CHAT_TEMPLATE"},
    {"--chat-template-file", "FILE", "the same, from a file", FIELD(template_file),
     .env = "LLAMA_ARG_CHAT_TEMPLATE_FILE"},
    {"--chat-template-kwargs", "JSON", "an object of further variables for the template", FIELD(template_kwargs),
     .env = "LLAMA_CHAT_TEMPLATE_KWARGS"},
    {"-rea --reasoning", "[on|off|auto]", "set the template's enable_thinking", FIELD(reasoning),
     .choices = flag_on_off_auto, .env = "LLAMA_ARG_REASONING"},
    {"--reasoning-budget", "N", "0 is --reasoning off, and -1 no limit", .apply = set_budget},
    {"--reasoning-format", "FORMAT", "none leaves reasoning in the reply's text", FIELD(merges_reasoning),
     .choices = reasoning_formats, .env = "LLAMA_ARG_THINK"},
    {"--chat-strict", NULL, "refuse a system message that the template cannot place, instead of folding it",
     FIELD(strict), .env = "LLAMA_ARG_CHAT_STRICT"},
    {"--jinja", NULL, "no effect: templates are always Jinja", FLAG_IGNORED},
};

struct flag_group chat_flags(struct chat_options *options) {
    return (struct flag_group)FLAG_GROUP("Chat template", flags, options);
}

static bool add_kwargs(json_t *variables, const char *text) {
    json_t *kwargs = json_parse(text, strlen(text));
    const bool ok = kwargs && (json_object_update(variables, kwargs) == 0 ||
                               ggml_set_error(GGML_ERROR_INVALID, "expected a JSON object"));
    json_decref(kwargs);
    return ok || ggml_prefix_error("--chat-template-kwargs");
}

static bool add_token(json_t *variables, const char *name, const char *text) {
    return !text || json_put(variables, name, json_from_bytes(text, strlen(text)));
}

static json_t *make_variables(const struct chat_model_facts *model, const struct chat_options *options) {
    json_t *variables = json_pack("{s:n, s:n}", "tools", "documents");
    const bool ok = add_token(variables, "bos_token", model->bos_token) &&
                    add_token(variables, "eos_token", model->eos_token) &&
                    (!options->template_kwargs || add_kwargs(variables, options->template_kwargs)) &&
                    (options->reasoning == FLAG_AUTO ||
                     json_put(variables, "enable_thinking", json_boolean(options->reasoning == FLAG_ON)));
    return json_keep_if(ok, variables);
}

/* Text without a tag would render the same for every conversation: it is a mistyped name, or the wrong file. */
static bool use_given(struct chat_template *chat, const char *source, const char *origin) {
    const bool ok =
        (strstr(source, "{{") || strstr(source, "{%") || chat_is_builtin_name(source) ||
         ggml_set_error(GGML_ERROR_INVALID, "neither Jinja nor a built-in name such as chatml or llama3")) &&
        chat_renderer_init(&chat->usual, source, chat->variables);
    return ok || ggml_prefix_error("%s", origin);
}

/* Blank lines that an editor left after the last statement would end every prompt. */
static const char *without_blank_ending(struct text *source) {
    size_t end = source->size;
    while (end && strchr(" \t\n", source->data[end - 1])) end--;
    if (end >= 2 && memcmp(source->data + end - 2, "%}", 2) == 0) text_truncate(source, end);
    return text_string(source);
}

static bool use_file(struct chat_template *chat, const char *path) {
    struct text source = {0};
    const bool ok = file_read_text(path, CHAT_MAX_TEMPLATE_SIZE, &source) &&
                    (strlen(text_string(&source)) == source.size ||
                     ggml_set_error(GGML_ERROR_INVALID, "%s: not UTF-8 text", path)) &&
                    use_given(chat, without_blank_ending(&source), path);
    text_free(&source);
    return ok;
}

static bool use_models_own(struct chat_template *chat, const struct chat_model_facts *model) {
    const bool has_one = model->source && *model->source;
    if (!has_one) ggml_log_line(GGML_LOG_LEVEL_WARN, "the model has no chat template; using chatml");
    return (chat_renderer_init(&chat->usual, has_one ? model->source : "chatml", chat->variables) &&
            (!model->tool_use_source ||
             chat_renderer_init(&chat->for_tools, model->tool_use_source, chat->variables))) ||
           ggml_prefix_error("the model's chat template");
}

static bool choose_source(struct chat_template *chat, const struct chat_model_facts *model,
                          const struct chat_options *options) {
    if (options->template_text && options->template_file) {
        return ggml_set_error(GGML_ERROR_INVALID, "give --chat-template or --chat-template-file, not both");
    }
    if (options->template_text) return use_given(chat, options->template_text, "--chat-template");
    return options->template_file ? use_file(chat, options->template_file) : use_models_own(chat, model);
}

struct chat_template *chat_template_create(const struct chat_model_facts *model, const struct chat_options *options) {
    struct chat_template *chat = ggml_heap_alloc(1, sizeof *chat);
    if (!chat) return NULL;
    chat->strict = options->strict;
    chat->merges_reasoning = options->merges_reasoning;
    chat->describe_tools = options->describe_tools;
    chat->variables = make_variables(model, options);
    if (chat->variables && choose_source(chat, model, options)) return chat;
    chat_template_free(chat);
    return NULL;
}

static const char *spelling_of(const struct llama_vocab *vocab, llama_token token) {
    return token == LLAMA_TOKEN_NULL ? "" : llama_vocab_get_text(vocab, token);
}

struct chat_template *chat_template_load(const struct llama_model *model, const struct chat_options *options) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    /* T5 knows no roles, and reads a conversation best as its bare lines. */
    static const char bare_lines[] =
        "{% for message in messages %}{{ message.content }}{{ eos_token if loop.last else '\\n' }}{% endfor %}";
    const char *own = llama_model_chat_template(model, NULL);
    const struct chat_model_facts facts = {
        .source = !own && llama_model_has_encoder(model) ? bare_lines : own,
        .tool_use_source = llama_model_chat_template(model, "tool_use"),
        .bos_token = spelling_of(vocab, llama_vocab_bos(vocab)),
        .eos_token = spelling_of(vocab, llama_vocab_eos(vocab)),
    };
    return chat_template_create(&facts, options);
}

void chat_template_free(struct chat_template *chat) {
    if (!chat) return;
    chat_renderer_free(&chat->usual);
    chat_renderer_free(&chat->for_tools);
    json_decref(chat->variables);
    free(chat);
}
