#include "options.h"

#include "flags/tool.h"

#define FIELD(name) FLAG_FIELD(struct cli_options, name)
static const struct flag flags[] = {
    {"-sys --system-prompt", "TEXT", "the system message", FIELD(system.text)},
    {"-sysf --system-prompt-file", "FILE", "the same, from a file", FIELD(system.file)},
    {"-st --single-turn", NULL, "answer once, to -p, -f or standard input, and end", FIELD(single_turn)},
    {"--show-timings", NULL, "print the speed after each reply", FIELD(show_timings), .negations = "--no-show-timings",
     .env = "LLAMA_ARG_SHOW_TIMINGS"},
    {"-co --color", "[on|off|auto]", "dim reasoning and notes; auto heeds NO_COLOR", FIELD(color),
     .choices = flag_on_off_auto},
    {"--history", NULL, "keep typed lines for later runs", FIELD(history), .negations = "--no-history",
     .env = "LLAMA_ARG_HISTORY"},
    {"--simple-io", NULL, "read plain lines, without editing", FIELD(simple_io)},
    {"-cnv --conversation", NULL, "no effect: llama-completion is the program for raw text", FLAG_IGNORED},
    {"--display-prompt", NULL, "no effect: only replies are printed", FLAG_IGNORED, .negations = "--no-display-prompt"},
};

void cli_options_parse(struct cli_options *options, int argc, char *const *argv) {
    *options = (struct cli_options){.console = console_options_default(), .show_timings = true, .history = true};
    const struct flag_group groups[] = {FLAG_GROUP("Chat", flags, options), chat_flags(&options->chat),
                                        CONSOLE_FLAG_GROUPS(&options->console)};
    const struct command command = {"llama-cli", "-m MODEL | -hf OWNER/NAME [options]",
                                    "Chats with a model. The prompt, if given, is the first message.", groups,
                                    GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
}
