/* The slash commands. */
#pragma once

#include "chat.h"

/* Whether the line starts with a slash and a word. "/usr/bin is..." is a message. */
bool is_command(const char *line);

bool run_command(struct chat *chat, const char *line);
