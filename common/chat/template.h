/* A model's chat template: where it comes from, and the variables that every rendering gets. */
#pragma once

#include "llama.h"

/* The values of the chat flags. Zero-initialised, it selects the model's own template. */
struct chat_options {
    const char *template_text;   /* --chat-template: a built-in name, or Jinja source */
    const char *template_file;   /* --chat-template-file */
    const char *template_kwargs; /* --chat-template-kwargs: a JSON object of further variables */
};

/* Immutable, so that any number of threads may render with it at once. */
struct chat_template;

/* Loads the template that `options` names, else the model's, else ChatML with a warning in the log.
 * The result does not refer to `model`. Returns NULL for an unreadable file, a syntax error or an unknown name. */
struct chat_template *chat_template_load(const struct llama_model *model, const struct chat_options *options);

/* What chat_template_load reads from a model. Any member may be NULL. */
struct chat_model_facts {
    const char *source;
    const char *tool_use_source; /* some models have a second template for requests with tools */
    const char *bos_token;
    const char *eos_token;
};

struct chat_template *chat_template_create(const struct chat_model_facts *model, const struct chat_options *options);
void chat_template_free(struct chat_template *chat);
