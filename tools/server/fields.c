#include "fields.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool field_refuse(const char *key, const char *expected) {
    return ggml_set_error(GGML_ERROR_INVALID, "%s must be %s", key, expected);
}

bool field_require(const json_t *object, const char *key) {
    return json_member(object, key) || ggml_set_error(GGML_ERROR_INVALID, "%s is missing", key);
}

const char *json_c_string(const json_t *value) {
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool field_bool(const json_t *object, const char *key, bool *out) {
    const json_t *value = json_member(object, key);
    if (json_is_boolean(value)) *out = json_is_true(value);
    return !value || json_is_boolean(value) || field_refuse(key, "true or false");
}

bool field_int(const json_t *object, const char *key, int32_t min, int32_t max, int32_t *out) {
    const json_t *value = json_member(object, key);
    const double number = json_number_value(value);
    if (!value) return true;
    if (!json_is_number(value) || number != floor(number) || number < min || number > max) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s must be a whole number from %d to %d", key, min, max);
    }
    *out = (int32_t)number;
    return true;
}

bool field_float(const json_t *object, const char *key, float *out) {
    const json_t *value = json_member(object, key);
    const bool fits = json_is_number(value) && fabs(json_number_value(value)) <= FLT_MAX;
    if (fits) *out = (float)json_number_value(value);
    return !value || fits || field_refuse(key, "a number");
}

bool field_string(const json_t *object, const char *key, const char **out) {
    const json_t *value = json_member(object, key);
    if (json_c_string(value)) *out = json_string_value(value);
    return !value || json_c_string(value) || field_refuse(key, "a string without NUL");
}

bool field_array(const json_t *object, const char *key, const json_t **out) {
    const json_t *value = json_member(object, key);
    if (json_is_array(value)) *out = value;
    return !value || json_is_array(value) || field_refuse(key, "an array");
}

bool field_object(const json_t *object, const char *key, const json_t **out) {
    const json_t *value = json_member(object, key);
    if (json_is_object(value)) *out = value;
    return !value || json_is_object(value) || field_refuse(key, "an object");
}

json_t *json_float(float value) {
    char digits[32];
    value = fminf(fmaxf(value, -FLT_MAX), FLT_MAX);
    snprintf(digits, sizeof digits, "%.7g", value);
    if (strtof(digits, NULL) != value) snprintf(digits, sizeof digits, "%.9g", value);
    return json_real(strtod(digits, NULL));
}
