/* The methods of Python's strings. */
#include <string.h>
#include <utf8proc.h>

#include "jinja/builtins.h"
#include "jinja/operators.h"
#include "jinja/print.h"

static jinja_value part_of(jinja_run *run, jinja_str str, size_t start, size_t end) {
    return jinja_string(run, jinja_substring(str, start, end));
}

static jinja_value change_case(jinja_run *run, const jinja_args *args) {
    return jinja_change_case(run, *args->self.string, args->variant);
}

static jinja_value has_case(jinja_run *run, const jinja_args *args) {
    GGML_UNUSED(run);
    return jinja_bool(jinja_has_case(*args->self.string, args->variant));
}

enum char_class { LETTERS = 1, DIGITS = 2, NUMERALS = 4, SPACES = 8 };

static jinja_value is_all(jinja_run *run, const jinja_args *args) {
    GGML_UNUSED(run);
    const jinja_str str = *args->self.string;
    for (size_t i = 0; i < str.size;) {
        const int32_t c = jinja_next_char(str, &i);
        const char *category = utf8proc_category_string(c);
        const int classes = (category[0] == 'L' ? LETTERS : 0) | (!strcmp(category, "Nd") ? DIGITS : 0) |
                            (category[0] == 'N' ? NUMERALS : 0) | (jinja_is_space(c) ? SPACES : 0);
        if (!(classes & args->variant)) return jinja_bool(false);
    }
    return jinja_bool(str.size);
}

static jinja_value strip(jinja_run *run, const jinja_args *args) {
    const jinja_str set = jinja_str_or(run, args->at[0], "");
    return jinja_string(run, jinja_strip(*args->self.string, jinja_is_set(args->at[0]) ? &set : NULL, args->variant));
}

/* The part that the optional arguments `start` and `end` choose. */
static jinja_str window(jinja_run *run, const jinja_args *args) {
    if (!jinja_is_set(args->at[1]) && !jinja_is_set(args->at[2])) return *args->self.string;
    return *jinja_slice(run, args->self, args->at[1], args->at[2], jinja_none()).string;
}

static bool has_affix(jinja_str str, jinja_str affix, enum jinja_sides side) {
    return affix.size <= str.size && jinja_has_at(str, side == JINJA_LEFT ? 0 : str.size - affix.size, affix);
}

static jinja_value starts_or_ends_with(jinja_run *run, const jinja_args *args) {
    const jinja_str str = window(run, args);
    const bool has_choices = args->at[0].kind == JINJA_TUPLE;
    for (size_t i = 0; i < (has_choices ? args->at[0].list->count : 1); i++) {
        const jinja_value affix = has_choices ? args->at[0].list->items[i] : args->at[0];
        if (has_affix(str, jinja_as_str(run, affix), args->variant)) return jinja_bool(true);
    }
    return jinja_bool(false);
}

static jinja_value remove_affix(jinja_run *run, const jinja_args *args) {
    const jinja_str str = *args->self.string, affix = jinja_as_str(run, args->at[0]);
    if (!has_affix(str, affix, args->variant)) return args->self;
    return args->variant == JINJA_LEFT ? part_of(run, str, affix.size, str.size)
                                       : part_of(run, str, 0, str.size - affix.size);
}

static size_t find_from_side(jinja_str str, jinja_str part, enum jinja_sides side) {
    return side == JINJA_LEFT ? jinja_find(str, part, 0) : jinja_find_last(str, part);
}

static jinja_value find(jinja_run *run, const jinja_args *args) {
    const jinja_str whole = *args->self.string, str = window(run, args);
    const size_t offset = find_from_side(str, jinja_as_str(run, args->at[0]), args->variant);
    if (offset == JINJA_NOT_FOUND) return jinja_int(-1);
    return jinja_int(jinja_count_chars(jinja_substring(whole, 0, str.bytes - whole.bytes + offset)));
}

static jinja_value find_or_fail(jinja_run *run, const jinja_args *args) {
    const jinja_value index = find(run, args);
    if (index.integer < 0) jinja_fail(run, "'%.*s' is not in the string", JINJA_SHOW(*args->at[0].string));
    return index;
}

static jinja_value count(jinja_run *run, const jinja_args *args) {
    const jinja_str str = window(run, args), part = jinja_as_str(run, args->at[0]);
    if (!part.size) return jinja_int(jinja_count_chars(str) + 1);
    int64_t n = 0;
    for (size_t at = 0; (at = jinja_find(str, part, at)) != JINJA_NOT_FOUND; at += part.size) n++;
    return jinja_int(n);
}

static jinja_value replace(jinja_run *run, const jinja_args *args) {
    const jinja_str str = *args->self.string, old = jinja_as_str(run, args->at[0]),
                    new = jinja_as_str(run, args->at[1]);
    jinja_builder *out = jinja_build(run);
    size_t copied = 0, at = 0;
    for (uint64_t n = jinja_int_or(run, args->at[2], -1); n && (at = jinja_find(str, old, at)) != JINJA_NOT_FOUND;
         n--) {
        jinja_put(out, jinja_substring(str, copied, at));
        jinja_put(out, new);
        copied = at += old.size;
        if (!old.size) jinja_next_char(str, &at);
    }
    jinja_put(out, jinja_substring(str, copied, str.size));
    return jinja_string(run, jinja_built(out));
}

/* The white space that is nearest to `side`, or a string without bytes. */
static jinja_str find_space(jinja_str str, enum jinja_sides side) {
    for (size_t edge = side == JINJA_LEFT ? 0 : str.size; side == JINJA_LEFT ? edge < str.size : edge > 0;) {
        const size_t start = side == JINJA_LEFT ? edge : jinja_previous_offset(str, edge);
        size_t end = start;
        if (jinja_is_space(jinja_next_char(str, &end))) return jinja_substring(str, start, end);
        edge = side == JINJA_LEFT ? end : start;
    }
    return (jinja_str){0};
}

static jinja_str find_separator(jinja_run *run, jinja_str str, jinja_value separator, enum jinja_sides side) {
    const jinja_str part = jinja_as_str(run, separator);
    if (!part.size) jinja_fail(run, "the separator is empty");
    const size_t at = find_from_side(str, part, side);
    return at == JINJA_NOT_FOUND ? (jinja_str){0} : jinja_substring(str, at, at + part.size);
}

static jinja_value split(jinja_run *run, const jinja_args *args) {
    const enum jinja_sides side = args->variant;
    const bool at_spaces = !jinja_is_set(args->at[0]);
    const jinja_value parts = jinja_new_list(run, JINJA_LIST);
    jinja_str rest = *args->self.string;
    for (uint64_t n = jinja_int_or(run, args->at[1], -1);; n--) {
        if (at_spaces) rest = jinja_strip(rest, NULL, side);
        const jinja_str gap = at_spaces ? find_space(rest, side) : find_separator(run, rest, args->at[0], side);
        if (!n || !gap.bytes) break;
        const jinja_str before = jinja_substring(rest, 0, gap.bytes - rest.bytes);
        const jinja_str after = jinja_substring(rest, before.size + gap.size, rest.size);
        jinja_push(run, parts.list, jinja_string(run, side == JINJA_LEFT ? before : after));
        rest = side == JINJA_LEFT ? after : before;
    }
    if (rest.size || !at_spaces) jinja_push(run, parts.list, jinja_string(run, rest));
    return side == JINJA_LEFT ? parts : jinja_slice(run, parts, jinja_none(), jinja_none(), jinja_int(-1));
}

static jinja_value partition(jinja_run *run, const jinja_args *args) {
    const jinja_str str = *args->self.string, gap = find_separator(run, str, args->at[0], args->variant);
    const size_t start = gap.bytes ? (size_t)(gap.bytes - str.bytes) : args->variant == JINJA_LEFT ? str.size : 0;
    const jinja_value parts = jinja_pair(run, part_of(run, str, 0, start), part_of(run, str, start, start + gap.size));
    jinja_push(run, parts.list, part_of(run, str, start + gap.size, str.size));
    return parts;
}

static bool ends_line(int32_t c) {
    return (c >= '\n' && c <= '\r') || (c >= 0x1C && c <= 0x1E) || c == 0x85 || c == 0x2028 || c == 0x2029;
}

jinja_value jinja_split_lines(jinja_run *run, jinja_str str, bool keep_ends) {
    const jinja_value lines = jinja_new_list(run, JINJA_LIST);
    size_t start = 0;
    for (size_t i = 0; i < str.size;) {
        const size_t end = i;
        if (!ends_line(jinja_next_char(str, &i))) continue;
        i += jinja_has_at(str, end, jinja_literal("\r\n"));
        jinja_push(run, lines.list, part_of(run, str, start, keep_ends ? i : end));
        start = i;
    }
    if (start < str.size) jinja_push(run, lines.list, part_of(run, str, start, str.size));
    return lines;
}

static jinja_value split_lines(jinja_run *run, const jinja_args *args) {
    return jinja_split_lines(run, *args->self.string, jinja_is_true(args->at[0]));
}

jinja_value jinja_join(jinja_run *run, const jinja_list *items, jinja_str separator) {
    jinja_builder *out = jinja_build(run);
    jinja_spend(run, items->count);
    for (size_t i = 0; i < items->count; i++) {
        if (i) jinja_put(out, separator);
        jinja_put(out, jinja_to_str(run, items->items[i]));
    }
    return jinja_string(run, jinja_built(out));
}

static jinja_value join(jinja_run *run, const jinja_args *args) {
    return jinja_join(run, jinja_elements(run, args->at[0]), *args->self.string);
}

/* The variant is the side that gets the padding. */
static jinja_value pad(jinja_run *run, const jinja_args *args) {
    const int64_t width = jinja_as_int(run, args->at[0]), length = jinja_count_chars(*args->self.string);
    const int64_t padding = width > length ? width - length : 0;
    const int64_t centered = padding / 2 + (padding & width & 1);
    const int64_t before = args->variant == JINJA_BOTH ? centered : args->variant == JINJA_LEFT ? padding : 0;
    const jinja_str fill = jinja_str_or(run, args->at[1], " ");
    jinja_builder *out = jinja_build(run);
    jinja_put_repeated(out, fill, before);
    jinja_put(out, *args->self.string);
    jinja_put_repeated(out, fill, padding - before);
    return jinja_string(run, jinja_built(out));
}

static jinja_value zero_fill(jinja_run *run, const jinja_args *args) {
    const jinja_str str = *args->self.string;
    const size_t sign = str.size && (str.bytes[0] == '-' || str.bytes[0] == '+');
    jinja_builder *out = jinja_build(run);
    jinja_put(out, jinja_substring(str, 0, sign));
    const int64_t width = jinja_as_int(run, args->at[0]);
    jinja_put_repeated(out, jinja_literal("0"), GGML_MAX(width, 0) - (int64_t)jinja_count_chars(str));
    jinja_put(out, jinja_substring(str, sign, str.size));
    return jinja_string(run, jinja_built(out));
}

static jinja_value format(jinja_run *run, const jinja_args *args) {
    return jinja_string(run, jinja_format_braces(run, *args->self.string, &args->positional, &args->named));
}

const struct jinja_builtin jinja_string_methods[] = {
    {"capitalize", change_case, "", JINJA_CAPITALIZED},
    {"center", pad, "width fillchar", JINJA_BOTH},
    {"count", count, "sub start end", 0},
    {"endswith", starts_or_ends_with, "suffix start end", JINJA_RIGHT},
    {"find", find, "sub start end", JINJA_LEFT},
    {"format", format, "*", 0},
    {"index", find_or_fail, "sub start end", JINJA_LEFT},
    {"isalnum", is_all, "", LETTERS | NUMERALS},
    {"isalpha", is_all, "", LETTERS},
    {"isdecimal", is_all, "", DIGITS},
    {"isdigit", is_all, "", DIGITS},
    {"islower", has_case, "", JINJA_LOWER},
    {"isnumeric", is_all, "", NUMERALS},
    {"isspace", is_all, "", SPACES},
    {"istitle", has_case, "", JINJA_TITLE},
    {"isupper", has_case, "", JINJA_UPPER},
    {"join", join, "iterable", 0},
    {"ljust", pad, "width fillchar", JINJA_RIGHT},
    {"lower", change_case, "", JINJA_LOWER},
    {"lstrip", strip, "chars", JINJA_LEFT},
    {"partition", partition, "sep", JINJA_LEFT},
    {"removeprefix", remove_affix, "prefix", JINJA_LEFT},
    {"removesuffix", remove_affix, "suffix", JINJA_RIGHT},
    {"replace", replace, "old new count", 0},
    {"rfind", find, "sub start end", JINJA_RIGHT},
    {"rindex", find_or_fail, "sub start end", JINJA_RIGHT},
    {"rjust", pad, "width fillchar", JINJA_LEFT},
    {"rpartition", partition, "sep", JINJA_RIGHT},
    {"rsplit", split, "sep maxsplit", JINJA_RIGHT},
    {"rstrip", strip, "chars", JINJA_RIGHT},
    {"split", split, "sep maxsplit", JINJA_LEFT},
    {"splitlines", split_lines, "keepends", 0},
    {"startswith", starts_or_ends_with, "prefix start end", JINJA_LEFT},
    {"strip", strip, "chars", JINJA_BOTH},
    {"swapcase", change_case, "", JINJA_SWAPPED},
    {"title", change_case, "", JINJA_TITLE},
    {"upper", change_case, "", JINJA_UPPER},
    {"zfill", zero_fill, "width", 0},
    {0},
};

jinja_value jinja_call_string_method(jinja_run *run, const char *name, const jinja_args *args) {
    jinja_args converted = *args;
    converted.self = jinja_string(run, jinja_to_str(run, args->self));
    const struct jinja_builtin *method = jinja_find_builtin(jinja_string_methods, jinja_literal(name));
    converted.variant = method->variant;
    return method->function(run, &converted);
}
