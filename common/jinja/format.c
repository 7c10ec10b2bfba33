/* Python's two ways of formatting strings: "%5.2f" % x, and "{:>5.2f}".format(x). */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "jinja/operators.h"
#include "jinja/print.h"

enum { MAX_DECIMALS = 100 };

struct field {
    jinja_str fill;
    char align; /* '<', '>', '^', or '=' to pad after the sign; 0 for the value's default */
    char sign;  /* '+' or ' ' to put before a positive number */
    char type;
    bool group_thousands;
    int64_t width, precision; /* the precision is negative if not given */
};

struct scanner {
    jinja_run *run;
    jinja_str str;
    size_t at;
};

/* Takes the next byte if it is one of `choices`, and returns it or 0. */
static char take(struct scanner *s, const char *choices) {
    return s->at < s->str.size && s->str.bytes[s->at] && strchr(choices, s->str.bytes[s->at]) ? s->str.bytes[s->at++]
                                                                                              : 0;
}

static int64_t take_number(struct scanner *s) {
    int64_t number = 0;
    for (char digit; (digit = take(s, "0123456789"));) number = GGML_MIN(number * 10 + digit - '0', INT32_MAX);
    return number;
}

/* Takes the bytes before the first of `ends`. */
static jinja_str take_until(struct scanner *s, const char *ends) {
    const size_t start = s->at;
    while (s->at < s->str.size && !(s->str.bytes[s->at] && strchr(ends, s->str.bytes[s->at]))) s->at++;
    return jinja_substring(s->str, start, s->at);
}

static void expect(struct scanner *s, const char *choices) {
    if (!take(s, choices)) jinja_fail(s->run, "malformed format '%.*s'", JINJA_SHOW(s->str));
}

static jinja_str spell_magnitude(jinja_run *run, jinja_value value, const struct field *field) {
    jinja_builder *out = jinja_build(run);
    const int decimals = field->precision < 0 ? 6 : (int)GGML_MIN(field->precision, MAX_DECIMALS);
    const double x = fabs(jinja_as_real(run, value));
    if (strchr("dixXo", field->type)) {
        const int64_t whole = jinja_is_whole(value) ? value.integer : jinja_truncate(run, value.real);
        const char format[] = {'%', 'l', 'l', strchr("di", field->type) ? 'u' : field->type, '\0'};
        jinja_put_format(out, false, format, whole < 0 ? -(unsigned long long)whole : (unsigned long long)whole);
    } else if (field->type == '%') {
        jinja_put_format(out, false, "%.*f%%", decimals, x * 100);
    } else if (field->type == 'r') {
        jinja_put_repr(out, jinja_float(x));
    } else {
        jinja_put_format(out, false, (const char[]){'%', '.', '*', field->type, '\0'}, decimals, x);
    }
    return jinja_built(out);
}

static jinja_str group_thousands(jinja_run *run, jinja_str number) {
    size_t n_digits = 0;
    while (n_digits < number.size && isdigit((uint8_t)number.bytes[n_digits])) n_digits++;
    jinja_builder *out = jinja_build(run);
    for (size_t i = 0; i < number.size; i++) {
        if (i && i < n_digits && (n_digits - i) % 3 == 0) jinja_put_text(out, ",");
        jinja_put(out, jinja_substring(number, i, i + 1));
    }
    return jinja_built(out);
}

static void put_field(jinja_builder *out, jinja_value value, struct field field) {
    char sign[2] = "";
    jinja_str body;
    if (field.type == 's') {
        body = jinja_to_str(out->run, value);
        if (field.precision >= 0) body = jinja_substring(body, 0, jinja_offset_of_char(body, field.precision));
    } else {
        sign[0] = jinja_as_real(out->run, value) < 0 ? '-' : field.sign;
        body = spell_magnitude(out->run, value, &field);
        if (field.group_thousands) body = group_thousands(out->run, body);
    }
    if (!field.align) field.align = field.type == 's' ? '<' : '>';
    const int64_t padding = GGML_MAX(field.width - (int64_t)(jinja_count_chars(body) + strlen(sign)), 0);
    const int64_t before = field.align == '<' ? 0 : field.align == '^' ? padding / 2 : padding;
    if (field.align == '=') jinja_put_text(out, sign);
    jinja_put_repeated(out, field.fill, before);
    if (field.align != '=') jinja_put_text(out, sign);
    jinja_put(out, body);
    jinja_put_repeated(out, field.fill, padding - before);
}

static jinja_value repr_of(jinja_run *run, jinja_value value) {
    jinja_builder *out = jinja_build(run);
    jinja_put_repr(out, value);
    return jinja_string(run, jinja_built(out));
}

static jinja_value argument_at(jinja_run *run, const jinja_list *arguments, size_t index) {
    if (index >= arguments->count) jinja_fail(run, "not enough arguments for the format");
    return arguments->items[index];
}

static jinja_value argument_named(jinja_run *run, const jinja_dict *arguments, jinja_str name) {
    const jinja_value *value = jinja_lookup(run, arguments, jinja_string(run, name));
    if (!value) jinja_fail(run, "the format needs an argument '%.*s'", JINJA_SHOW(name));
    return *value;
}

static struct field take_percent_field(struct scanner *s) {
    struct field field = {.fill = jinja_literal(" "), .align = '>'};
    for (char flag; (flag = take(s, "-+ 0"));) {
        if (flag == '-') field.align = '<';
        if (flag == '0' && field.align != '<') field.align = '=';
        if (flag == '+' || flag == ' ') field.sign = flag;
    }
    field.width = take_number(s);
    field.precision = take(s, ".") ? take_number(s) : -1;
    expect(s, "srdixXofFeEgG");
    field.type = s->str.bytes[s->at - 1];
    if (field.align == '=' && !strchr("sr", field.type)) field.fill = jinja_literal("0");
    return field;
}

jinja_str jinja_format_percent(jinja_run *run, jinja_str format, jinja_value values) {
    const jinja_list *positional = values.kind == JINJA_TUPLE ? values.list : &(jinja_list){&values, 1, 1};
    struct scanner s = {run, format, 0};
    jinja_builder *out = jinja_build(run);
    size_t n_used = 0;
    for (jinja_put(out, take_until(&s, "%")); take(&s, "%"); jinja_put(out, take_until(&s, "%"))) {
        if (take(&s, "%")) {
            jinja_put(out, jinja_substring(format, s.at - 1, s.at));
            continue;
        }
        const bool is_named = take(&s, "(");
        jinja_value value = is_named ? argument_named(run, jinja_as_dict(run, values), take_until(&s, ")"))
                                     : argument_at(run, positional, n_used++);
        if (is_named) expect(&s, ")");
        struct field field = take_percent_field(&s);
        if (field.type == 'r') {
            value = repr_of(run, value);
            field.type = 's';
        }
        put_field(out, value, field);
    }
    if (n_used < positional->count && values.kind != JINJA_DICT) jinja_fail(run, "too many arguments for the format");
    return jinja_built(out);
}

/* Reads [[fill]align][sign][0][width][,][.precision][type]. */
static struct field take_braces_field(struct scanner *s, jinja_value value) {
    struct field field = {.fill = jinja_literal(" ")};
    struct scanner after_fill = *s;
    if (s->at < s->str.size && jinja_next_char(s->str, &after_fill.at) != '}' &&
        (field.align = take(&after_fill, "<>^="))) {
        field.fill = jinja_substring(s->str, s->at, after_fill.at - 1);
        *s = after_fill;
    } else {
        field.align = take(s, "<>^=");
    }
    field.sign = take(s, "+ ");
    if (take(s, "0")) {
        field.fill = jinja_literal("0");
        if (!field.align && jinja_is_number(value)) field.align = '=';
    }
    field.width = take_number(s);
    field.group_thousands = take(s, ",");
    field.precision = take(s, ".") ? take_number(s) : -1;
    field.type = take(s, "sdxXofFeEgG%");
    if (!field.type && value.kind == JINJA_FLOAT) field.type = field.precision < 0 ? 'r' : 'g';
    if (!field.type) field.type = value.kind == JINJA_INT ? 'd' : 's';
    return field;
}

jinja_str jinja_format_braces(jinja_run *run, jinja_str format, const jinja_list *positional, const jinja_dict *named) {
    struct scanner s = {run, format, 0};
    jinja_builder *out = jinja_build(run);
    size_t n_used = 0;
    for (jinja_put(out, take_until(&s, "{}")); s.at < format.size; jinja_put(out, take_until(&s, "{}"))) {
        const char brace[] = {take(&s, "{}"), '\0'};
        if (take(&s, brace)) {
            jinja_put(out, jinja_substring(format, s.at - 1, s.at));
            continue;
        }
        if (brace[0] == '}') expect(&s, brace);
        struct scanner name = {run, take_until(&s, "!:}"), 0};
        const size_t index = name.str.size ? (size_t)take_number(&name) : n_used++;
        jinja_value value =
            name.at == name.str.size ? argument_at(run, positional, index) : argument_named(run, named, name.str);
        if (take(&s, "!"))
            value = take(&s, "sr") == 'r' ? repr_of(run, value) : jinja_string(run, jinja_to_str(run, value));
        take(&s, ":");
        put_field(out, value, take_braces_field(&s, value));
        expect(&s, "}");
    }
    return jinja_built(out);
}
