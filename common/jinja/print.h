/* Values as text, spelled as Python spells them. */
#pragma once

#include "jinja/value.h"

/* Python's str() and repr(). */
jinja_str jinja_to_str(jinja_run *run, jinja_value value);
void jinja_put_repr(jinja_builder *out, jinja_value value);

/* Escapes for HTML, unless the value is marked as safe. */
jinja_value jinja_escape(jinja_run *run, jinja_value value);

/* The arguments of Python's json.dumps. */
struct jinja_json_style {
    const jinja_str *indent; /* NULL for one line */
    jinja_str comma, colon;
    bool ensure_ascii, sort_keys;
};

void jinja_put_json(jinja_builder *out, jinja_value value, const struct jinja_json_style *style, int level);

/* Python's `format % values`, and its format.format(*positional, **named). */
jinja_str jinja_format_percent(jinja_run *run, jinja_str format, jinja_value values);
jinja_str jinja_format_braces(jinja_run *run, jinja_str format, const jinja_list *positional, const jinja_dict *named);
