/* From JSON Schema to GBNF. Every text of the grammar is valid under the schema. */
#pragma once

#include <jansson.h>

#include "util/text.h"

/* Appends GBNF that defines the rule `name`, and helpers called `name`-NUMBER. The value has no space around it.
 * Fails, naming the keyword and its path, if the schema is malformed or has a constraint that cannot be enforced. */
bool schema_append_rules(struct text *gbnf, const json_t *schema, const char *name);

/* Appends `bytes`, which are UTF-8, as a GBNF literal. */
bool gbnf_append_literal(struct text *gbnf, const char *bytes, size_t size);
