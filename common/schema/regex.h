/* ECMA-262 regular expressions, without look-around, back-references, word borders and Unicode properties. */
#pragma once

#include "schema/nfa.h"

/* Adds the condition that `pattern` is found somewhere in the string, or with NFA_FORBIDDEN that it is not. */
bool nfa_add_regex(struct nfa *nfa, const char *pattern, enum nfa_kind verdict);
