/* A model's chat template: where it comes from, and the variables that every rendering gets. */
#pragma once

#include "chat/renderer.h"
#include "flags/flags.h"
#include "llama.h"

enum { CHAT_MAX_TEMPLATE_SIZE = 4 << 20 };

/* The values of the chat flags. Zero-initialised, it selects the model's own template. */
struct chat_options {
    const char *template_text; /* a built-in name, or Jinja source */
    const char *template_file;
    const char *template_kwargs; /* a JSON object of further variables */
    enum flag_mode reasoning;
    int32_t merges_reasoning;
    bool strict;         /* refuse a system message that the template cannot place */
    bool describe_tools; /* explain tools to a model whose template knows none */
};

struct flag_group chat_flags(struct chat_options *options);

/* Immutable, so that any number of threads may render with it at once. */
struct chat_template {
    struct chat_renderer usual;
    struct chat_renderer for_tools; /* some models have a second template; otherwise its source is NULL */
    json_t *variables;
    bool strict, describe_tools, merges_reasoning;
};

/* Loads the template that `options` names, else the model's, else ChatML with a warning in the log.
 * The result does not refer to `model`. Returns NULL for an unreadable file, a syntax error or an unknown name. */
struct chat_template *chat_template_load(const struct llama_model *model, const struct chat_options *options);

/* What chat_template_load reads from a model. Any member may be NULL. */
struct chat_model_facts {
    const char *source;
    const char *tool_use_source;
    const char *bos_token;
    const char *eos_token;
};

struct chat_template *chat_template_create(const struct chat_model_facts *model, const struct chat_options *options);
void chat_template_free(struct chat_template *chat);
