/* Small conveniences over jansson. */
#pragma once

#include <jansson.h>

#include "util/text.h"

enum { JSON_MAX_NESTING = 128 };

/* Returns NULL unless the text is one JSON value within the nesting limit. The error says where it is wrong. */
json_t *json_parse(const char *text, size_t size);

/* Appends the value on one line, with a space after each comma and colon only if `spaced`. */
bool text_append_json(struct text *out, const json_t *value, bool spaced);

/* The same without spaces, and with all digits if a number needs more than 15. */
bool text_append_exact_json(struct text *out, const json_t *value);

/* A new string; bytes that are not UTF-8 become U+FFFD. */
json_t *json_from_bytes(const char *bytes, size_t size);
static inline json_t *json_from_text(const struct text *text) { return json_from_bytes(text_string(text), text->size); }

/* The member if it is a string, else NULL. */
static inline const char *json_member_string(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* The member, or NULL if it is missing or null. */
json_t *json_member(const json_t *object, const char *key);
bool json_member_is(const json_t *object, const char *key, const char *text);

/* These take over `value`, which may be the NULL of a failed constructor, and record an error if they fail. */
bool json_put(json_t *object, const char *key, json_t *value);
bool json_push(json_t *array, json_t *value);

/* Returns `value` if `ok`. Otherwise releases it. */
json_t *json_keep_if(bool ok, json_t *value);
