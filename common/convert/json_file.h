/* The JSON documents of a checkpoint, each of which is an object. The caller owns the results. */
#pragma once

#include <jansson.h>

json_t *json_parse_object(const char *text, size_t size);
json_t *json_read_object(const char *folder, const char *name);

/* A whole number, whether it is written 12 or 12.0. */
json_int_t json_whole_or(const json_t *value, json_int_t fallback);
