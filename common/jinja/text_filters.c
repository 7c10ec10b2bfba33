/* Filters that make text. */
#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

#include "jinja/builtins.h"
#include "jinja/print.h"

static jinja_value change_case(jinja_run *run, const jinja_args *args) {
    return jinja_change_case(run, jinja_to_str(run, args->self), args->variant);
}

static jinja_value trim(jinja_run *run, const jinja_args *args) { return jinja_call_string_method(run, "strip", args); }

static jinja_value center(jinja_run *run, const jinja_args *args) {
    const jinja_args padding = {.self = args->self, .at = {jinja_int(jinja_int_or(run, args->at[0], 80))}};
    return jinja_call_string_method(run, "center", &padding);
}

static jinja_value replace(jinja_run *run, const jinja_args *args) {
    jinja_args strings = *args;
    for (int i = 0; i < 2; i++) strings.at[i] = jinja_string(run, jinja_to_str(run, args->at[i]));
    return jinja_call_string_method(run, "replace", &strings);
}

static jinja_value to_string(jinja_run *run, const jinja_args *args) {
    jinja_value string = jinja_string(run, jinja_to_str(run, args->self));
    string.is_markup = args->self.is_markup || args->variant;
    return string;
}

static jinja_value escape(jinja_run *run, const jinja_args *args) {
    jinja_value value = args->self;
    if (args->variant) value.is_markup = false;
    return jinja_escape(run, value);
}

static jinja_value format(jinja_run *run, const jinja_args *args) {
    jinja_dict named = args->named;
    const jinja_value values = named.keys.count ? (jinja_value){.kind = JINJA_DICT, .dict = &named}
                                                : jinja_copy_list(run, &args->positional, JINJA_TUPLE);
    return jinja_string(run, jinja_format_percent(run, jinja_to_str(run, args->self), values));
}

/* A string as it is, or a number of spaces. */
static jinja_str indentation(jinja_run *run, jinja_value width) {
    if (width.kind == JINJA_STRING) return *width.string;
    jinja_builder *out = jinja_build(run);
    jinja_put_repeated(out, jinja_literal(" "), jinja_int_or(run, width, 4));
    return jinja_built(out);
}

static jinja_value indent(jinja_run *run, const jinja_args *args) {
    const jinja_str prefix = indentation(run, args->at[0]);
    const jinja_str ended = jinja_concat(run, jinja_as_str(run, args->self), jinja_literal("\n"));
    const jinja_list *lines = jinja_split_lines(run, ended, false).list;
    jinja_builder *out = jinja_build(run);
    for (size_t i = 0; i < lines->count; i++) {
        const jinja_str line = *lines->items[i].string;
        if (i) jinja_put_text(out, "\n");
        if (i ? line.size || jinja_is_true(args->at[2]) : jinja_is_true(args->at[1])) jinja_put(out, prefix);
        jinja_put(out, line);
    }
    return jinja_string(run, jinja_built(out));
}

static jinja_value truncate_text(jinja_run *run, const jinja_args *args) {
    const jinja_str str = jinja_to_str(run, args->self), end = jinja_str_or(run, args->at[2], "...");
    const int64_t length = jinja_int_or(run, args->at[0], 255), leeway = jinja_int_or(run, args->at[3], 5);
    const int64_t end_length = jinja_count_chars(end);
    if (length < end_length || leeway < 0) jinja_fail(run, "truncate: the length is less than that of the ending");
    if ((int64_t)jinja_count_chars(str) - leeway <= length) return args->self;
    jinja_str kept = jinja_substring(str, 0, jinja_offset_of_char(str, length - end_length));
    const size_t last_space = jinja_find_last(kept, jinja_literal(" "));
    if (!jinja_is_true(args->at[1]) && last_space != JINJA_NOT_FOUND) kept.size = last_space;
    return jinja_string(run, jinja_concat(run, kept, end));
}

static jinja_value count_words(jinja_run *run, const jinja_args *args) {
    const jinja_str str = jinja_to_str(run, args->self);
    int64_t n_words = 0;
    bool was_in_word = false;
    for (size_t i = 0; i < str.size;) {
        const int32_t c = jinja_next_char(str, &i);
        const bool is_in_word = c == '_' || strchr("LN", utf8proc_category_string(c)[0]);
        n_words += is_in_word && !was_in_word;
        was_in_word = is_in_word;
    }
    return jinja_int(n_words);
}

static jinja_value encode_url(jinja_run *run, const jinja_args *args) {
    const jinja_str str = jinja_as_str(run, args->self);
    jinja_builder *out = jinja_build(run);
    for (size_t i = 0; i < str.size; i++) {
        const uint8_t byte = str.bytes[i];
        const bool is_kept = byte && byte < 0x80 && (isalnum(byte) || strchr("_.-~/", byte));
        jinja_put_format(out, jinja_mark_at(str, i), is_kept ? "%c" : "%%%02X", byte);
    }
    return jinja_string(run, jinja_built(out));
}

/* As transformers defines it: keys keep their order, and nothing is escaped for HTML. */
static jinja_value to_json(jinja_run *run, const jinja_args *args) {
    const bool is_indented = jinja_is_set(args->at[1]);
    const jinja_str prefix = indentation(run, args->at[1]);
    struct jinja_json_style style = {.indent = is_indented ? &prefix : NULL,
                                     .comma = jinja_literal(is_indented ? "," : ", "),
                                     .colon = jinja_literal(": "),
                                     .ensure_ascii = jinja_is_true(args->at[0]),
                                     .sort_keys = jinja_is_true(args->at[3])};
    if (jinja_is_set(args->at[2])) {
        const jinja_list *separators = jinja_elements(run, args->at[2]);
        if (separators->count != 2) jinja_fail(run, "tojson: expected two separators");
        style.comma = jinja_as_str(run, separators->items[0]);
        style.colon = jinja_as_str(run, separators->items[1]);
    }
    jinja_builder *out = jinja_build(run);
    jinja_put_json(out, args->self, &style, 0);
    return jinja_string(run, jinja_built(out));
}

const struct jinja_builtin jinja_text_filters[] = {
    {"capitalize", change_case, "", JINJA_CAPITALIZED},
    {"center", center, "width", 0},
    {"e", escape, "", false},
    {"escape", escape, "", false},
    {"forceescape", escape, "", true},
    {"format", format, "*", 0},
    {"indent", indent, "width first blank", 0},
    {"lower", change_case, "", JINJA_LOWER},
    {"replace", replace, "old new count", 0},
    {"safe", to_string, "", true},
    {"string", to_string, "", false},
    {"title", change_case, "", JINJA_TITLE_WORDS},
    {"tojson", to_json, "ensure_ascii indent separators sort_keys", 0},
    {"trim", trim, "chars", 0},
    {"truncate", truncate_text, "length killwords end leeway", 0},
    {"upper", change_case, "", JINJA_UPPER},
    {"urlencode", encode_url, "", 0},
    {"wordcount", count_words, "", 0},
    {0},
};
