/* Rules for JSON strings, with their quotes. */
#pragma once

#include "schema/dfa.h"
#include "schema/rules.h"

/* Any string whose length in characters is within `length`, and which `dfa` accepts unless it is NULL. */
rule rule_of_strings(struct rules *rules, const struct dfa *dfa, struct counts length);
