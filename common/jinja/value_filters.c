/* Filters on single values: defaults, attributes and numbers. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "jinja/builtins.h"
#include "jinja/operators.h"

static jinja_value with_default(jinja_run *run, const jinja_args *args) {
    const bool is_missing =
        jinja_is_true(args->at[1]) ? !jinja_is_true(args->self) : args->self.kind == JINJA_UNDEFINED;
    if (!is_missing) return args->self;
    return jinja_is_given(args->at[0]) ? args->at[0] : jinja_string(run, jinja_literal(""));
}

static jinja_value attribute(jinja_run *run, const jinja_args *args) {
    return jinja_member(run, args->self, args->at[0]);
}

static jinja_value absolute(jinja_run *run, const jinja_args *args) {
    return jinja_apply(run, "*", args->self, jinja_int(signbit(jinja_as_real(run, args->self)) ? -1 : 1));
}

/* A string without the white space around it, for strtod and strtoll. */
static const char *number_text(jinja_run *run, jinja_value string) {
    return jinja_c_string(run, jinja_strip(*string.string, NULL, JINJA_BOTH));
}

static bool read_real(jinja_run *run, jinja_value value, double *x) {
    if (value.kind != JINJA_STRING) {
        if (jinja_is_number(value) || value.kind == JINJA_UNDEFINED) *x = jinja_as_real(run, value);
        return jinja_is_number(value);
    }
    const char *text = number_text(run, value);
    char *end;
    *x = strtod(text, &end);
    return *text && !*end && !strpbrk(text, "xX");
}

static jinja_value to_float(jinja_run *run, const jinja_args *args) {
    double x;
    if (read_real(run, args->self, &x)) return jinja_float(x);
    return jinja_is_given(args->at[0]) ? args->at[0] : jinja_float(0);
}

static jinja_value to_int(jinja_run *run, const jinja_args *args) {
    if (jinja_is_whole(args->self)) return jinja_int(args->self.integer);
    const int64_t base = jinja_int_or(run, args->at[1], 10);
    if (args->self.kind == JINJA_STRING && base >= 2 && base <= 36) {
        const char *text = number_text(run, args->self);
        char *end;
        errno = 0;
        const int64_t whole = strtoll(text, &end, (int)base);
        if (*text && !*end && !errno) return jinja_int(whole);
    }
    double x;
    if (read_real(run, args->self, &x) && isfinite(x)) return jinja_int(jinja_truncate(run, x));
    return jinja_is_given(args->at[0]) ? args->at[0] : jinja_int(0);
}

static jinja_value round_number(jinja_run *run, const jinja_args *args) {
    const double x = jinja_as_real(run, args->self);
    const int64_t decimals = jinja_int_or(run, args->at[0], 0);
    const jinja_str method = jinja_str_or(run, args->at[1], "common");
    const double scale = pow(10, (double)decimals);
    if (jinja_str_is(method, "ceil")) return jinja_float(ceil(x * scale) / scale);
    if (jinja_str_is(method, "floor")) return jinja_float(floor(x * scale) / scale);
    if (!jinja_str_is(method, "common")) jinja_fail(run, "round: the method must be common, ceil or floor");

    const bool is_whole = jinja_is_whole(args->self);
    if (decimals < 0) {
        const double unit = pow(10, -(double)decimals), rounded = nearbyint(x / unit) * unit;
        return is_whole ? jinja_int(jinja_truncate(run, rounded)) : jinja_float(rounded);
    }
    if (is_whole) return jinja_int(args->self.integer);
    /* Like Python, printf rounds the exact binary value; scaling first would round twice. */
    char text[512];
    snprintf(text, sizeof(text), "%.*f", (int)GGML_MIN(decimals, 100), x);
    return jinja_float(strtod(text, NULL));
}

const struct jinja_builtin jinja_value_filters[] = {
    {"abs", absolute, "", 0},
    {"attr", attribute, "name", 0},
    {"d", with_default, "default_value boolean", 0},
    {"default", with_default, "default_value boolean", 0},
    {"float", to_float, "default", 0},
    {"int", to_int, "default base", 0},
    {"round", round_number, "precision method", 0},
    {0},
};
