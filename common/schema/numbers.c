#include "schema/numbers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where no bound says otherwise, digits are limited so that no model gets stuck in them. */
enum { USUAL_DIGITS = 20, MAX_DIGITS = 400 };
#define SMALLEST_USUAL 1e-20

/* A number that is not negative. Its fraction has no trailing zero. */
struct decimal {
    char digits[MAX_DIGITS];
    int n_whole, size;
};

/* The numbers with `n_whole` digits before the point, which are compared with the bounds digit by digit. */
struct band {
    struct rules *rules;
    int n_whole, n_fraction;
};

long double number_value(const json_t *number) {
    return json_is_integer(number) ? (long double)json_integer_value(number) : json_real_value(number);
}

bool number_range_has(struct number_range range, long double value) {
    return (range.low.exclusive ? value > range.low.value : value >= range.low.value) &&
           (range.high.exclusive ? value < range.high.value : value <= range.high.value);
}

/* The fewest digits that read back as `value`: a bound of 1.1 has to admit the text 1.1. */
static struct decimal decimal_of(long double value) {
    struct decimal decimal = {0};
    int n_fraction = 0;
    do {
        decimal.size = snprintf(decimal.digits, MAX_DIGITS, "%#.*Lf", n_fraction++, fabsl(value)) - 1;
    } while (value != floorl(value) && strtod(decimal.digits, NULL) != fabs((double)value));
    decimal.n_whole = (int)strspn(decimal.digits, "0123456789");
    memmove(decimal.digits + decimal.n_whole, decimal.digits + decimal.n_whole + 1, decimal.size - decimal.n_whole + 1);
    return decimal;
}

/* Any digits from the one at index `at` on. */
static rule rule_of_free_digits(const struct band *band, int at) {
    const int n_left = band->n_whole + band->n_fraction - at;
    if (at > band->n_whole) return rule_printf(band->rules, "[0-9]{0,%d}", n_left);
    if (band->n_fraction == 0) return rule_printf(band->rules, "[0-9]{%d}", n_left);
    return rule_printf(band->rules, "[0-9]{%d} (\".\" [0-9]{1,%d})?", band->n_whole - at, band->n_fraction);
}

/* A bound is given for as long as all earlier digits equal its own. */
static rule rule_of_digits(const struct band *band, int at, const struct decimal *low, const struct decimal *high) {
    if (low && at >= low->size) low = NULL;
    if (!low && !high && at > 0) return rule_of_free_digits(band, at);
    struct text options = {0};
    if (at >= band->n_whole && !low) options_add(band->rules, &options, "\"\"");

    const int first = low ? low->digits[at] : at == 0 && band->n_whole > 1 ? '1' : '0';
    const int last = !high ? '9' : at < high->size ? high->digits[at] : '0';
    for (int from = first, to; from <= last && at < band->n_whole + band->n_fraction; from = to + 1) {
        const bool on_low = low && from == first, on_high = high && from == last;
        to = on_low || on_high ? from : last - (high != NULL);
        const rule rest = rule_of_digits(band, at + 1, on_low ? low : NULL, on_high ? high : NULL);
        if (rest)
            options_add(band->rules, &options, "%s[%c-%c] %s", at == band->n_whole ? "\".\" " : "", from, to, rest);
    }
    return rule_of_options(band->rules, &options);
}

static rule rule_of_magnitudes(struct rules *rules, long double from, long double to, bool integers_only) {
    const bool bounded = isfinite(to);
    const struct decimal low = decimal_of(from), high = decimal_of(bounded ? to : 0);
    const int most_whole =
        bounded ? high.n_whole : GGML_MAX(USUAL_DIGITS, low.n_whole + (low.n_whole < DBL_MAX_10_EXP));
    const int n_fraction = GGML_MAX(low.size - low.n_whole, high.size - high.n_whole);
    struct text options = {0};
    for (int n_whole = low.n_whole; n_whole <= most_whole; n_whole++) {
        const struct band band = {rules, n_whole, integers_only ? 0 : GGML_MAX(n_fraction, USUAL_DIGITS)};
        options_add_rule(rules, &options,
                         rule_of_digits(&band, 0, n_whole == low.n_whole ? &low : NULL,
                                        bounded && n_whole == most_whole ? &high : NULL));
    }
    return rule_of_options(rules, &options);
}

/* The least value that a lower bound admits. Readers round to doubles, so an exclusive one gives way by a whole double.
 */
static long double least_within(struct bound bound, bool integers_only) {
    if (isinf(bound.value) || !bound.exclusive) return integers_only ? ceill(bound.value) : bound.value;
    if (integers_only) return fmaxl(floorl(bound.value) + 1, ceill(nextafterl(bound.value, INFINITY)));
    return bound.value == 0 ? SMALLEST_USUAL : nextafter((double)bound.value, INFINITY);
}

rule rule_of_numbers(struct rules *rules, struct number_range range, bool integers_only) {
    const long double low = least_within(range.low, integers_only);
    const long double high = -least_within((struct bound){-range.high.value, range.high.exclusive}, integers_only);
    if (low > high || (low == high && isinf(low))) return NULL;
    if (isinf(low) && isinf(high)) {
        const rule whole = rule_printf(rules, "\"-\"? (\"0\" | [1-9] [0-9]{0,%d})", USUAL_DIGITS - 1);
        if (integers_only) return whole;
        return rule_printf(rules, "%s (\".\" [0-9]{1,%d})? ([eE] [-+]? [0-9]{1,2})?", whole, USUAL_DIGITS);
    }
    struct text options = {0};
    if (high >= 0) options_add_rule(rules, &options, rule_of_magnitudes(rules, fmaxl(low, 0), high, integers_only));
    const rule negative = low < 0 ? rule_of_magnitudes(rules, fmaxl(-high, integers_only), -low, integers_only) : NULL;
    if (negative) options_add(rules, &options, "\"-\" %s", negative);
    return rule_of_options(rules, &options);
}

rule rule_of_number(struct rules *rules, long double value) {
    const struct decimal decimal = decimal_of(value);
    return rule_printf(rules, "\"%s%.*s%s%s\"", value < 0 ? "-" : "", decimal.n_whole, decimal.digits,
                       decimal.size > decimal.n_whole ? "." : "", decimal.digits + decimal.n_whole);
}

rule rule_of_fractions(struct rules *rules) {
    return rule_printf(rules, "\"-\"? (\"0\" | [1-9] [0-9]{0,7}) \".\" [0-9]{0,6} [1-9]");
}
