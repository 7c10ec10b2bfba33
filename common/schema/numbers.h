/* Rules for JSON numbers in a range. */
#pragma once

#include "schema/rules.h"

/* A long double holds every 64-bit integer and every double. An absent bound is infinite. */
struct bound {
    long double value;
    bool exclusive;
};

struct number_range {
    struct bound low, high;
};

long double number_value(const json_t *number);
bool number_range_has(struct number_range range, long double value);

/* Numbers with a bound are written without an exponent, and integers without a fraction too. */
rule rule_of_numbers(struct rules *rules, struct number_range range, bool integers_only);
rule rule_of_number(struct rules *rules, long double value);

/* Numbers that are no integers, with few enough digits that no reader rounds them to one. */
rule rule_of_fractions(struct rules *rules);
