/* The flags that llama-cli and llama-completion share. */
#pragma once

#include "flags/sampling.h"
#include "generation/options.h"
#include "model/options.h"

/* Text that comes from the command line or from a file. */
struct text_source {
    const char *text;
    const char *file;
};

struct console_options {
    struct model_options model;
    struct sampling_flags sampling;
    struct generator_options generator;
    struct text_source prompt, negative_prompt;
    struct flag_strings stops;
    int32_t max_tokens, n_keep;
    bool escape, special, context_shift;
};

struct console_options console_options_default(void);
struct flag_group console_flags(struct console_options *options);

#define CONSOLE_FLAG_GROUPS(options)                                                                                   \
    console_flags(options), MODEL_FLAG_GROUPS(&(options)->model), sampling_flags_group(&(options)->sampling),          \
        draft_flags(&(options)->generator.draft)

static inline bool console_is_guided(const struct console_options *options) {
    return options->sampling.options.guidance_scale != 1;
}
