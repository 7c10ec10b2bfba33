#include "jinja/operators.h"

#include <math.h>

#include "jinja/print.h"

static bool both_whole(jinja_value a, jinja_value b) { return jinja_is_whole(a) && jinja_is_whole(b); }

static void check_fits(jinja_run *run, bool overflowed) {
    if (overflowed) jinja_fail(run, "an integer does not fit in 64 bits");
}

int64_t jinja_truncate(jinja_run *run, double x) {
    check_fits(run, !(fabs(x) < 0x1p63));
    return (int64_t)x;
}

static jinja_value add_strings(jinja_run *run, jinja_value a, jinja_value b) {
    const bool is_markup = a.is_markup || b.is_markup;
    jinja_as_str(run, b);
    if (is_markup) {
        a = jinja_escape(run, a);
        b = jinja_escape(run, b);
    }
    jinja_value sum = jinja_string(run, jinja_concat(run, *a.string, *b.string));
    sum.is_markup = is_markup;
    return sum;
}

static jinja_value add(jinja_run *run, jinja_value a, jinja_value b) {
    if (a.kind == JINJA_STRING) return add_strings(run, a, b);
    if (jinja_is_indexed(a)) {
        if (a.kind != b.kind) jinja_fail_kind(run, jinja_kind_name(a), b);
        const jinja_value sum = jinja_copy_list(run, a.list, a.kind);
        jinja_extend(run, sum.list, b.list);
        return sum;
    }
    if (!jinja_is_number(a)) jinja_fail_kind(run, "something to add to", a);
    if (!both_whole(a, b)) return jinja_float(jinja_as_real(run, a) + jinja_as_real(run, b));
    check_fits(run, __builtin_add_overflow(a.integer, b.integer, &a.integer));
    return jinja_int(a.integer);
}

static jinja_value subtract(jinja_run *run, jinja_value a, jinja_value b) {
    if (!both_whole(a, b)) return jinja_float(jinja_as_real(run, a) - jinja_as_real(run, b));
    check_fits(run, __builtin_sub_overflow(a.integer, b.integer, &a.integer));
    return jinja_int(a.integer);
}

static jinja_value multiply(jinja_run *run, jinja_value a, jinja_value b) {
    if (jinja_is_whole(a) && !jinja_is_number(b)) return multiply(run, b, a);
    if (a.kind == JINJA_STRING) {
        jinja_builder *out = jinja_build(run);
        jinja_put_repeated(out, *a.string, jinja_as_int(run, b));
        return jinja_string(run, jinja_built(out));
    }
    if (jinja_is_indexed(a)) {
        const jinja_value repeated = jinja_new_list(run, a.kind);
        for (int64_t n = jinja_as_int(run, b); n > 0 && a.list->count; n--) jinja_extend(run, repeated.list, a.list);
        return repeated;
    }
    if (!both_whole(a, b)) return jinja_float(jinja_as_real(run, a) * jinja_as_real(run, b));
    check_fits(run, __builtin_mul_overflow(a.integer, b.integer, &a.integer));
    return jinja_int(a.integer);
}

static double divisor(jinja_run *run, jinja_value value) {
    const double x = jinja_as_real(run, value);
    if (x == 0) jinja_fail(run, "division by zero");
    return x;
}

static jinja_value divide(jinja_run *run, jinja_value a, jinja_value b) {
    return jinja_float(jinja_as_real(run, a) / divisor(run, b));
}

/* The remainder takes the sign of the divisor. */
static jinja_value modulo(jinja_run *run, jinja_value a, jinja_value b) {
    if (a.kind == JINJA_STRING) return jinja_string(run, jinja_format_percent(run, *a.string, b));
    const double x = jinja_as_real(run, a), y = divisor(run, b);
    if (!both_whole(a, b)) {
        const double rest = fmod(x, y);
        return jinja_float(rest == 0 ? copysign(0, y) : (rest < 0) != (y < 0) ? rest + y : rest);
    }
    const int64_t rest = b.integer == -1 ? 0 : a.integer % b.integer;
    return jinja_int(rest && (rest < 0) != (b.integer < 0) ? rest + b.integer : rest);
}

static jinja_value floor_divide(jinja_run *run, jinja_value a, jinja_value b) {
    const double y = divisor(run, b);
    jinja_as_real(run, a);
    const jinja_value multiple = subtract(run, a, modulo(run, a, b));
    if (!both_whole(a, b)) return jinja_float(round(multiple.real / y));
    return b.integer == -1 ? multiply(run, a, b) : jinja_int(multiple.integer / b.integer);
}

static jinja_value power(jinja_run *run, jinja_value a, jinja_value b) {
    if (!both_whole(a, b) || b.integer < 0) return jinja_float(pow(jinja_as_real(run, a), jinja_as_real(run, b)));
    jinja_value result = jinja_int(1);
    for (int64_t exponent = b.integer; exponent; exponent /= 2) {
        if (exponent % 2) result = multiply(run, result, a);
        if (exponent > 1) a = multiply(run, a, a);
    }
    return result;
}

static jinja_value concat(jinja_run *run, jinja_value a, jinja_value b) {
    return jinja_string(run, jinja_concat(run, jinja_to_str(run, a), jinja_to_str(run, b)));
}

static jinja_value equal(jinja_run *run, jinja_value a, jinja_value b) { return jinja_bool(jinja_equal(run, a, b)); }
static jinja_value unequal(jinja_run *run, jinja_value a, jinja_value b) { return jinja_bool(!jinja_equal(run, a, b)); }
static jinja_value less(jinja_run *run, jinja_value a, jinja_value b) { return jinja_bool(jinja_less(run, a, b)); }
static jinja_value greater(jinja_run *run, jinja_value a, jinja_value b) { return less(run, b, a); }

static jinja_value at_most(jinja_run *run, jinja_value a, jinja_value b) {
    return jinja_bool(jinja_less(run, a, b) || jinja_equal(run, a, b));
}

static jinja_value at_least(jinja_run *run, jinja_value a, jinja_value b) { return at_most(run, b, a); }

static jinja_value is_in(jinja_run *run, jinja_value item, jinja_value container) {
    jinja_spend_on(run, container);
    const size_t found = container.kind == JINJA_STRING ? jinja_find(*container.string, jinja_as_str(run, item), 0)
                                                        : jinja_index_of(run, jinja_elements(run, container), item);
    return jinja_bool(found != JINJA_NOT_FOUND);
}

static jinja_value is_not_in(jinja_run *run, jinja_value item, jinja_value container) {
    return jinja_bool(!is_in(run, item, container).integer);
}

static const struct jinja_operator operators[] = {
    {"==", JINJA_COMPARISON, equal},
    {"!=", JINJA_COMPARISON, unequal},
    {"<", JINJA_COMPARISON, less},
    {">", JINJA_COMPARISON, greater},
    {"<=", JINJA_COMPARISON, at_most},
    {">=", JINJA_COMPARISON, at_least},
    {"in", JINJA_COMPARISON, is_in},
    {"not in", JINJA_COMPARISON, is_not_in},
    {"+", JINJA_SUM, add},
    {"-", JINJA_SUM, subtract},
    {"~", JINJA_CONCAT, concat},
    {"*", JINJA_PRODUCT, multiply},
    {"/", JINJA_PRODUCT, divide},
    {"//", JINJA_PRODUCT, floor_divide},
    {"%", JINJA_PRODUCT, modulo},
    {"**", JINJA_POWER, power},
};

const struct jinja_operator *jinja_find_operator(jinja_str spelling) {
    for (size_t i = 0; i < GGML_COUNTOF(operators); i++) {
        if (jinja_str_is(spelling, operators[i].spelling)) return &operators[i];
    }
    return NULL;
}

jinja_value jinja_apply(jinja_run *run, const char *spelling, jinja_value left, jinja_value right) {
    return jinja_find_operator(jinja_literal(spelling))->apply(run, left, right);
}
