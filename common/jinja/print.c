#include "jinja/print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* The fewest digits that read back as the same number, with an exponent only outside [1e-4, 1e16). */
static void put_float(jinja_builder *out, double x) {
    if (!isfinite(x)) {
        jinja_put_text(out, isnan(x) ? "nan" : x < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int decimals = 0;
    while (snprintf(text, sizeof(text), "%.*e", decimals, x) && decimals < 16 && strtod(text, NULL) != x) decimals++;
    const int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16) {
        jinja_put_text(out, text);
    } else {
        jinja_put_format(out, false, "%.*f", GGML_MAX(decimals - exponent, 1), x);
    }
}

/* Writes the escape of `c` if it is among `specials`, each of which has its letter in `letters`. */
static bool put_short_escape(jinja_builder *out, int32_t c, bool mark, const char *specials, const char *letters) {
    const char *special = c > 0 && c < 0x80 ? strchr(specials, c) : NULL;
    if (special) jinja_put_format(out, mark, "\\%c", letters[special - specials]);
    return special;
}

static bool is_printable(int32_t c) {
    const char family = utf8proc_category_string(c)[0];
    return c == ' ' || (family != 'C' && family != 'Z');
}

static void put_python_string(jinja_builder *out, jinja_str str) {
    const bool double_quoted = memchr(str.bytes, '\'', str.size) && !memchr(str.bytes, '"', str.size);
    jinja_put_text(out, double_quoted ? "\"" : "'");
    for (size_t i = 0; i < str.size;) {
        const bool mark = jinja_mark_at(str, i);
        const int32_t c = jinja_next_char(str, &i);
        if (put_short_escape(out, c, mark, double_quoted ? "\\\n\r\t" : "\\\n\r\t'", "\\nrt'")) continue;
        if (is_printable(c)) {
            jinja_put_char(out, c, mark);
        } else {
            jinja_put_format(out, mark, c < 0x100 ? "\\x%02x" : c < 0x10000 ? "\\u%04x" : "\\U%08x", c);
        }
    }
    jinja_put_text(out, double_quoted ? "\"" : "'");
}

static void put_python_items(jinja_builder *out, const char *open, const jinja_list *keys, const jinja_list *values,
                             const char *close) {
    jinja_descend(out->run);
    jinja_put_text(out, open);
    for (size_t i = 0; i < values->count; i++) {
        if (i) jinja_put_text(out, ", ");
        if (keys) {
            jinja_put_repr(out, keys->items[i]);
            jinja_put_text(out, ": ");
        }
        jinja_put_repr(out, values->items[i]);
    }
    jinja_put_text(out, close);
    jinja_ascend(out->run);
}

void jinja_put_repr(jinja_builder *out, jinja_value value) {
    const jinja_dict *dict = value.dict;
    switch (value.kind) {
    case JINJA_UNDEFINED: jinja_put_text(out, "Undefined"); break;
    case JINJA_NONE: jinja_put_text(out, "None"); break;
    case JINJA_BOOL: jinja_put_text(out, value.integer ? "True" : "False"); break;
    case JINJA_INT: jinja_put_format(out, false, "%lld", (long long)value.integer); break;
    case JINJA_FLOAT: put_float(out, value.real); break;
    case JINJA_STRING: put_python_string(out, *value.string); break;
    case JINJA_LIST: put_python_items(out, "[", NULL, value.list, "]"); break;
    case JINJA_TUPLE: put_python_items(out, "(", NULL, value.list, value.list->count == 1 ? ",)" : ")"); break;
    case JINJA_DICT: put_python_items(out, "{", &dict->keys, &dict->values, "}"); break;
    case JINJA_NAMESPACE: put_python_items(out, "<Namespace {", &dict->keys, &dict->values, "}>"); break;
    default: jinja_put_format(out, false, "<%s>", jinja_kind_name(value));
    }
}

jinja_str jinja_to_str(jinja_run *run, jinja_value value) {
    if (value.kind == JINJA_STRING) return *value.string;
    if (value.kind == JINJA_UNDEFINED) return jinja_literal("");
    jinja_builder *out = jinja_build(run);
    jinja_put_repr(out, value);
    return jinja_built(out);
}

jinja_value jinja_escape(jinja_run *run, jinja_value value) {
    static const char specials[] = "&<>'\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
    if (value.is_markup) return value;
    const jinja_str str = jinja_to_str(run, value);
    jinja_builder *out = jinja_build(run);
    for (size_t i = 0; i < str.size; i++) {
        const char *special = memchr(specials, str.bytes[i], GGML_COUNTOF(entities));
        if (special) {
            jinja_put_format(out, jinja_mark_at(str, i), "%s", entities[special - specials]);
        } else {
            jinja_put(out, jinja_substring(str, i, i + 1));
        }
    }
    value = jinja_string(run, jinja_built(out));
    value.is_markup = true;
    return value;
}

static void put_json_string(jinja_builder *out, jinja_str str, bool ensure_ascii) {
    jinja_put_text(out, "\"");
    for (size_t i = 0; i < str.size;) {
        const bool mark = jinja_mark_at(str, i);
        const int32_t c = jinja_next_char(str, &i);
        if (put_short_escape(out, c, mark, "\"\\\n\r\t\b\f", "\"\\nrtbf")) continue;
        if (c >= ' ' && (c < 0x7F || !ensure_ascii)) {
            jinja_put_char(out, c, mark);
        } else if (c < 0x10000) {
            jinja_put_format(out, mark, "\\u%04x", c);
        } else {
            jinja_put_format(out, mark, "\\u%04x\\u%04x", 0xD800 + ((c - 0x10000) >> 10), 0xDC00 + (c & 0x3FF));
        }
    }
    jinja_put_text(out, "\"");
}

static void put_json_line(jinja_builder *out, const struct jinja_json_style *style, int level) {
    if (!style->indent) return;
    jinja_put_text(out, "\n");
    jinja_put_repeated(out, *style->indent, level);
}

static void put_json_key(jinja_builder *out, jinja_value key, const struct jinja_json_style *style) {
    if (key.kind != JINJA_STRING && key.kind != JINJA_NONE && !jinja_is_number(key)) {
        jinja_fail_kind(out->run, "a string as a JSON key", key);
    }
    const char *quote = key.kind == JINJA_STRING ? "" : "\"";
    jinja_put_text(out, quote);
    jinja_put_json(out, key, style, 0);
    jinja_put_text(out, quote);
    jinja_put(out, style->colon);
}

static void put_json_container(jinja_builder *out, jinja_value value, const struct jinja_json_style *style, int level) {
    const bool is_dict = value.kind == JINJA_DICT;
    jinja_list *items = is_dict ? jinja_dict_items(out->run, value.dict, JINJA_LIST).list : value.list;
    if (is_dict && style->sort_keys) jinja_sort(out->run, items, &value.dict->keys, false);

    jinja_descend(out->run);
    jinja_put_text(out, is_dict ? "{" : "[");
    for (size_t i = 0; i < items->count; i++) {
        const jinja_value item = items->items[i];
        if (i) jinja_put(out, style->comma);
        put_json_line(out, style, level + 1);
        if (is_dict) put_json_key(out, item.list->items[0], style);
        jinja_put_json(out, is_dict ? item.list->items[1] : item, style, level + 1);
    }
    if (items->count) put_json_line(out, style, level);
    jinja_put_text(out, is_dict ? "}" : "]");
    jinja_ascend(out->run);
}

void jinja_put_json(jinja_builder *out, jinja_value value, const struct jinja_json_style *style, int level) {
    switch (value.kind) {
    case JINJA_NONE: jinja_put_text(out, "null"); break;
    case JINJA_BOOL: jinja_put_text(out, value.integer ? "true" : "false"); break;
    case JINJA_INT:
    case JINJA_FLOAT: jinja_put_repr(out, value); break;
    case JINJA_STRING: put_json_string(out, *value.string, style->ensure_ascii); break;
    case JINJA_LIST:
    case JINJA_TUPLE:
    case JINJA_DICT: put_json_container(out, value, style, level); break;
    default: jinja_fail_kind(out->run, "a value that JSON can hold", value);
    }
}
