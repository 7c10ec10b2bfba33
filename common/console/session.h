/* A model and a generator for one user at a terminal, whose Ctrl-C stops the reply. */
#pragma once

#include "console/options.h"
#include "generation/generation.h"

struct session {
    struct console_options *options;
    struct llama_model *model;
    const struct llama_vocab *vocab;
    struct llama_context *ctx;
    struct generator *generator;
    struct text negative_prompt;
    char *stops[FLAG_MAX_VALUES];
    bool spells_control_tokens;
};

/* Close the session even if this fails. Closing also frees what the options own. */
bool session_open(struct session *session, struct console_options *options);
void session_close(struct session *session);

/* `negative_prompt` counts only with --cfg-scale. */
struct generation *session_submit(const struct session *session, const struct tokens *prompt,
                                  const struct tokens *negative_prompt);

typedef bool (*session_reader)(const char *text, size_t size, void *user_data);

/* Runs a generation to its end, passing on its text as it grows. Ctrl-C cancels it, which is no failure. */
bool session_stream(const struct session *session, struct generation *generation, session_reader read, void *user_data);

/* Appends one line, without a newline, on the speed of the prompt and of the reply. */
bool session_describe_speed(const struct generation_output *output, struct text *out);
