/* Operators on values: arithmetic, comparison, attributes, items and slices. */
#pragma once

#include "jinja/value.h"

/* From the loosest binding to the tightest. */
enum jinja_precedence { JINJA_COMPARISON, JINJA_SUM, JINJA_CONCAT, JINJA_PRODUCT, JINJA_POWER, JINJA_N_PRECEDENCES };

struct jinja_operator {
    const char *spelling;
    enum jinja_precedence precedence;
    jinja_value (*apply)(jinja_run *run, jinja_value left, jinja_value right);
};

/* Returns NULL if there is none. */
const struct jinja_operator *jinja_find_operator(jinja_str spelling);
jinja_value jinja_apply(jinja_run *run, const char *spelling, jinja_value left, jinja_value right);

/* Rounds towards zero, and fails if the result does not fit. */
int64_t jinja_truncate(jinja_run *run, double x);

/* `object.name` tries methods before items, and `object[key]` items before methods. What is missing is undefined. */
jinja_value jinja_attribute(jinja_run *run, jinja_value object, jinja_value name);
jinja_value jinja_item(jinja_run *run, jinja_value object, jinja_value key);

/* As jinja_attribute, but never an item. */
jinja_value jinja_member(jinja_run *run, jinja_value object, jinja_value name);

jinja_value jinja_slice(jinja_run *run, jinja_value object, jinja_value start, jinja_value stop, jinja_value step);
