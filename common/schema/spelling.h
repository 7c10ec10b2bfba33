/* How JSON writes characters and constants. */
#pragma once

#include "schema/charset.h"
#include "schema/rules.h"

/* One character of a string, from `set`. */
rule rule_of_character(struct rules *rules, const struct charset *set);
rule rule_of_any_character(struct rules *rules);

/* A string, with its quotes, in its shortest spelling. */
rule rule_of_text(struct rules *rules, const char *text, size_t size);
