#include "flags/value.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct flag_choice truth_values[] = {
    {"1", 1}, {"0", 0}, {"true", 1}, {"false", 0}, {"on", 1}, {"off", 0}, {"enabled", 1}, {"disabled", 0}, {NULL, 0},
};

const struct flag_choice flag_on_off_auto[] = {
    {"on", FLAG_ON}, {"off", FLAG_OFF}, {"auto", FLAG_AUTO}, {"1", FLAG_ON}, {"0", FLAG_OFF}, {NULL, 0},
};

const struct flag_choice *flag_find_choice(const struct flag_choice *choices, const char *name, size_t size) {
    for (; choices->name; choices++) {
        if (strlen(choices->name) == size && strncasecmp(choices->name, name, size) == 0) return choices;
    }
    return NULL;
}

bool flag_list_choices(const struct flag_choice *choices, const char *separator, struct text *out) {
    for (size_t i = 0; choices[i].name; i++) {
        if (!text_printf(out, "%s%s", i ? separator : "", choices[i].name)) return false;
    }
    return true;
}

static bool read_choice(const struct flag_choice *choices, const char *text, size_t size, int64_t *value) {
    const struct flag_choice *choice = flag_find_choice(choices, text, size);
    if (choice) {
        *value = choice->value;
        return true;
    }
    struct text names = {0};
    if (flag_list_choices(choices, ", ", &names)) {
        ggml_set_error(GGML_ERROR_INVALID, "expected one of %s, found '%.*s'", names.data, (int)size, text);
    }
    text_free(&names);
    return false;
}

static bool check_range(const struct flag *flag, double value) {
    double min = flag->min, max = flag->max;
    if (min == 0 && max == 0) {
        min = flag->kind == FLAG_FLOAT ? -FLT_MAX : flag->kind == FLAG_UINT32 ? -1 : (double)INT32_MIN;
        max = flag->kind == FLAG_FLOAT ? FLT_MAX : flag->kind == FLAG_UINT32 ? (double)UINT32_MAX : (double)INT32_MAX;
    }
    if (value < min) return ggml_set_error(GGML_ERROR_INVALID, "expected at least %.10g, found %.10g", min, value);
    if (value > max) return ggml_set_error(GGML_ERROR_INVALID, "expected at most %.10g, found %.10g", max, value);
    return true;
}

static bool read_integer(const struct flag *flag, const char *text, int64_t *value) {
    if (flag->choices) return read_choice(flag->choices, text, strlen(text), value);
    char *end;
    *value = strtoll(text, &end, 10);
    if (end == text || *end) return ggml_set_error(GGML_ERROR_INVALID, "expected a whole number, found '%s'", text);
    return check_range(flag, (double)*value);
}

static bool read_float(const struct flag *flag, const char *text, float *value) {
    char *end;
    const double number = strtod(text, &end);
    if (end == text || *end || isnan(number)) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected a number, found '%s'", text);
    }
    if (!check_range(flag, number)) return false;
    *value = (float)number;
    return true;
}

static bool check_room(size_t count) {
    return count < FLAG_MAX_VALUES || ggml_set_error(GGML_ERROR_LIMIT, "more than %d values", FLAG_MAX_VALUES);
}

static bool add_number(struct flag_numbers *list, int64_t value) {
    if (!check_room(list->count)) return false;
    list->values[list->count++] = (int32_t)value;
    return true;
}

/* Adds FIRST, FIRST-LAST, FIRST-LAST+STEP or FIRST-LAST*FACTOR. */
static bool add_range(const struct flag *flag, const char *text, size_t size, struct flag_numbers *list) {
    char *end;
    const int64_t first = strtoll(text, &end, 10);
    const bool has_first = end != text;
    int64_t last = first, step = 1;
    bool multiplies = false;
    if (*end == '-' && isdigit((unsigned char)end[1])) {
        last = strtoll(end + 1, &end, 10);
        multiplies = *end == '*';
        if (multiplies || *end == '+') step = strtoll(end + 1, &end, 10);
    }
    const bool advances = step <= INT32_MAX && (multiplies ? step > 1 && first > 0 : step > 0);
    if (!has_first || end != text + size || last < first || !advances) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected a number or a rising range, found '%.*s'", (int)size, text);
    }
    if (!check_range(flag, (double)first) || !check_range(flag, (double)last)) return false;
    for (int64_t value = first; value <= last; value = multiplies ? value * step : value + step) {
        if (!add_number(list, value)) return false;
    }
    return true;
}

static bool add_numbers(const struct flag *flag, const char *text, struct flag_numbers *list) {
    if (!list->given) list->count = 0;
    list->given = true;
    do {
        const size_t size = strcspn(text, ",");
        int64_t choice = 0;
        const bool ok = flag->choices ? read_choice(flag->choices, text, size, &choice) && add_number(list, choice)
                                      : add_range(flag, text, size, list);
        if (!ok) return false;
        text += size;
    } while (*text++);
    return true;
}

static bool add_string(struct flag_strings *list, const char *text) {
    if (!check_room(list->count)) return false;
    list->values[list->count++] = text;
    return true;
}

bool flag_set(const struct flag *flag, void *options, const char *text) {
    void *field = (char *)options + flag->offset;
    int64_t number = 0;
    switch (flag->kind) {
    case FLAG_CUSTOM:
        if (flag->choices && !read_integer(flag, text, &number)) return false;
        return !flag->apply || flag->apply(options, text);
    case FLAG_BOOL:
        if (!read_choice(truth_values, text, strlen(text), &number)) return false;
        *(bool *)field = number;
        return true;
    case FLAG_INT32:
    case FLAG_UINT32:
        if (!read_integer(flag, text, &number)) return false;
        *(uint32_t *)field = (uint32_t)number;
        return true;
    case FLAG_FLOAT: return read_float(flag, text, field);
    case FLAG_STRING: *(const char **)field = text; return true;
    case FLAG_NUMBERS: return add_numbers(flag, text, field);
    case FLAG_STRINGS: return add_string(field, text);
    }
    return false;
}

static bool show_integer(const struct flag *flag, int32_t value, struct text *out) {
    if (!flag->choices) return text_printf(out, "%" PRId32, value);
    for (const struct flag_choice *choice = flag->choices; choice->name; choice++) {
        if (choice->value == value) return text_append_string(out, choice->name);
    }
    return true;
}

static bool show_numbers(const struct flag *flag, const struct flag_numbers *list, struct text *out) {
    for (size_t i = 0; i < list->count; i++) {
        if (!text_append_string(out, i ? "," : "") || !show_integer(flag, list->values[i], out)) return false;
    }
    return true;
}

bool flag_show(const struct flag *flag, const void *options, struct text *out) {
    if (flag->kind == FLAG_CUSTOM) return true;
    const void *field = (const char *)options + flag->offset;
    switch (flag->kind) {
    case FLAG_BOOL:
        if (!flag->value && !flag->negations) return true;
        return text_append_string(out, *(const bool *)field ? "on" : "off");
    case FLAG_INT32:
    case FLAG_UINT32: return show_integer(flag, *(const int32_t *)field, out);
    case FLAG_FLOAT: return text_printf(out, "%g", *(const float *)field);
    case FLAG_STRING: return !*(const char *const *)field || text_append_string(out, *(const char *const *)field);
    case FLAG_NUMBERS: return show_numbers(flag, field, out);
    default: return true;
    }
}
