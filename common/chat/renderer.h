/* One template, Jinja or built in, and what trial renderings showed that it can take. */
#pragma once

#include "chat/format.h"
#include "jinja/jinja.h"

struct chat_renderer {
    char *source;                  /* or the name of a built-in format */
    struct jinja_template *parsed; /* NULL for a built-in format */
    const json_t *variables;       /* the template's own: special tokens and --chat-template-kwargs */
    const struct chat_format *format;
    bool takes_system, takes_late_system, takes_developer, takes_null_content;
    bool knows_tools;
    bool needs_tools; /* it fails if `tools` is none, so it gets an empty list */
};

/* `variables` must outlive the renderer. Free it even if this fails. */
bool chat_renderer_init(struct chat_renderer *renderer, const char *source, const json_t *variables);
void chat_renderer_free(struct chat_renderer *renderer);

/* `requested` has "messages" and "add_generation_prompt", and any further variables. */
bool chat_renderer_run(const struct chat_renderer *renderer, const json_t *requested, struct jinja_output *output);

bool chat_is_builtin_name(const char *name);
