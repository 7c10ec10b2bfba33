/* GBNF for a tool's arguments, as a format spells them. */
#pragma once

#include <jansson.h>

#include "chat/format.h"
#include "util/text.h"

/* Defines the rule `name`. `parameters` may be NULL, and admits no further properties unless it says so.
 * Formats other than JSON cannot enforce every keyword: with `is_strict`, such a keyword is an error. */
bool chat_append_argument_rules(struct text *out, const struct chat_format *format, const json_t *parameters,
                                const char *name, bool is_strict);

/* These append a space and then an item of a rule: a literal; or any text up to and including the first `marker`, which
 * is ASCII and has its first character only once. */
bool gbnf_append_word(struct text *out, const char *text, size_t size);
bool gbnf_append_text_through(struct text *out, const char *marker);
