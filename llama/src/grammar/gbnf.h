/* From GBNF text to terms. */
#pragma once

#include "grammar/terms.h"

/* Adds the grammar to fresh `terms` and finds the rule `root_name`. Errors give a line and a column. */
bool gbnf_parse(struct terms *terms, const struct llama_vocab *vocab, const char *text, const char *root_name,
                term_id *root);
