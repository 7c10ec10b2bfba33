/* The prompt that asks a code model to fill the gap between a prefix and a suffix. */
#pragma once

#include "server.h"

/* Keeps what is nearest to the gap, within three quarters of the context. */
bool infill_make_prompt(const struct server *server, const json_t *body, struct tokens *prompt);
