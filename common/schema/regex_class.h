/* The parts of an ECMA-262 regular expression that stand for one character. */
#pragma once

#include "schema/charset.h"

/* Reads a literal, an escape, a dot or a [class] from valid UTF-8 at `*at`, and adds its characters to `set`. */
bool regex_read_class(const char **at, struct charset *set);
