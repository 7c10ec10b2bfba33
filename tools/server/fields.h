/* Typed members of a request. A missing or null one leaves `*out` as it was; a wrong one is an error that names it. */
#pragma once

#include "util/json.h"

bool field_bool(const json_t *object, const char *key, bool *out);
bool field_int(const json_t *object, const char *key, int32_t min, int32_t max, int32_t *out);
bool field_float(const json_t *object, const char *key, float *out);
bool field_string(const json_t *object, const char *key, const char **out);
bool field_array(const json_t *object, const char *key, const json_t **out);
bool field_object(const json_t *object, const char *key, const json_t **out);

/* Fails if the member is missing. */
bool field_require(const json_t *object, const char *key);

/* Records that `key` must be `expected`, and returns false. */
bool field_refuse(const char *key, const char *expected);

/* A string without a NUL inside, or NULL. */
const char *json_c_string(const json_t *value);

/* A number that prints with a float's digits; JSON has no infinity, so that becomes the largest float. */
json_t *json_float(float value);
