#include "console/options.h"

#define FIELD(name) FLAG_FIELD(struct console_options, name)
static const struct flag flags[] = {
    {"-p --prompt", "TEXT", "the prompt", FIELD(prompt.text)},
    {"-f --file", "FILE", "the prompt, from a file, less its final newline", FIELD(prompt.file)},
    {"-e --escape", NULL, "read \\n, \\r, \\t, \\', \\\", \\\\ and \\xHH in text on the command line", FIELD(escape),
     .negations = "--no-escape"},
    {"-n --predict --n-predict", "N", "most tokens to generate; -1 is no limit, -2 ends when the context is full",
     FIELD(max_tokens), FLAG_AT_LEAST(-2), .env = "LLAMA_ARG_N_PREDICT"},
    {"-r --reverse-prompt --stop", "TEXT", "end before this text; may repeat", FIELD(stops)},
    {"-sp --special", NULL, "print control tokens", FIELD(special)},
    {"--context-shift", NULL, "when a reply fills the context, forget the older half and carry on",
     FIELD(context_shift), .negations = "--no-context-shift", .env = "LLAMA_ARG_CONTEXT_SHIFT"},
    {"--keep", "N", "prompt tokens that a shift keeps; -1 is all", FIELD(n_keep), FLAG_AT_LEAST(-1)},
    {"--cfg-negative-prompt", "TEXT", "what --cfg-scale guides away from", FIELD(negative_prompt.text)},
    {"--cfg-negative-prompt-file", "FILE", "the same, from a file", FIELD(negative_prompt.file)},
};

struct console_options console_options_default(void) {
    return (struct console_options){
        .model = model_options_default(),
        .sampling = {.options = sampling_options_default()},
        .generator = {.draft = draft_options_default()},
        .max_tokens = -1,
        .escape = true,
    };
}

struct flag_group console_flags(struct console_options *options) {
    return (struct flag_group)FLAG_GROUP("Generation", flags, options);
}
