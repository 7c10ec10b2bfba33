/* Reads tool calls from the text that a model wrote. */
#pragma once

#include <jansson.h>

#include "chat/format.h"

/* Returns a new array of {"name", "arguments": {...}, "id"?} if the whole of `text`, which ends in a NUL, is one call
 * or one list of calls. Otherwise returns NULL. The schemas of `tools` tell a bare "42" from 42. */
json_t *chat_calls_read(const struct chat_format *format, const json_t *tools, const char *text, size_t size);

/* The "function" object of the tool called `name`, or NULL. */
const json_t *chat_find_tool(const json_t *tools, const char *name);

/* Whether the schema names `type`, or has a value of it, in its own keywords or those of its alternatives. */
bool chat_schema_names_type(const json_t *schema, const char *type);
