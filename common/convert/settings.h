/* Reading checked values from config.json, in the spellings of transformers 4 and 5. */
#pragma once

#include <jansson.h>
#include <math.h>

#include "ggml.h"

/* The fallback of a setting that has none. */
#define SETTING_REQUIRED NAN

/* Brings nested settings to the top, and gives each its usual name. */
bool settings_normalise(json_t *root);

/* NULL if it is absent or, as in Python, null. */
json_t *setting(const json_t *object, const char *key);

bool setting_is(const json_t *object, const char *key, const char *text);
bool setting_positive(const json_t *object, const char *key, double fallback, double *out);
/* Positive, unless it is the fallback. */
bool setting_count(const json_t *object, const char *key, double fallback, uint32_t limit, uint32_t *out);

/* `accepted_json` lists the values that some keys may have, if they are set. */
bool settings_check_accepted(const json_t *object, const char *accepted_json);
