/* llama-cli's flags. */
#pragma once

#include "chat/template.h"
#include "console/options.h"

struct cli_options {
    struct console_options console;
    struct chat_options chat;
    struct text_source system;
    enum flag_mode color;
    bool single_turn, show_timings, history, simple_io;
};

/* As tool_start, it ends the program after a mistake. */
void cli_options_parse(struct cli_options *options, int argc, char *const *argv);
