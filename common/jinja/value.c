#include "jinja/value.h"

#include <string.h>

jinja_value jinja_string(jinja_run *run, jinja_str str) {
    return (jinja_value){.kind = JINJA_STRING, .string = jinja_regrow(run, &str, 1, 1, sizeof(str))};
}

jinja_value jinja_undefined(jinja_value name) {
    static const jinja_str nameless = {.bytes = "item", .size = 4};
    return (jinja_value){.kind = JINJA_UNDEFINED, .string = name.kind == JINJA_STRING ? name.string : &nameless};
}

static jinja_value import_string(jinja_run *run, jinja_str str, bool is_requested, const char *const *own_words) {
    for (const char *const *word = own_words; word && *word; word++) is_requested &= !jinja_str_is(str, *word);
    if (is_requested) str.marks = memset(jinja_alloc(run, str.size, 1), 1, str.size);
    return jinja_string(run, str);
}

jinja_value jinja_from_json(jinja_run *run, const json_t *json, bool is_requested, const char *const *own_words) {
    jinja_value value = jinja_none();
    jinja_descend(run);
    if (json_is_boolean(json)) {
        value = jinja_bool(json_is_true(json));
    } else if (json_is_number(json)) {
        value = json_is_integer(json) ? jinja_int(json_integer_value(json)) : jinja_float(json_real_value(json));
    } else if (json_is_string(json)) {
        const jinja_str str = {.bytes = json_string_value(json), .size = json_string_length(json)};
        value = import_string(run, str, is_requested, own_words);
    } else if (json_is_array(json)) {
        value = jinja_new_list(run, JINJA_LIST);
        for (size_t i = 0; i < json_array_size(json); i++) {
            jinja_push(run, value.list, jinja_from_json(run, json_array_get(json, i), is_requested, own_words));
        }
    } else if (json_is_object(json)) {
        value = jinja_new_dict(run, JINJA_DICT);
        const char *key;
        const json_t *member;
        json_object_foreach((json_t *)json, key, member) {
            jinja_push(run, &value.dict->keys, import_string(run, jinja_literal(key), is_requested, NULL));
            jinja_push(run, &value.dict->values, jinja_from_json(run, member, is_requested, own_words));
        }
    }
    jinja_ascend(run);
    return value;
}

bool jinja_is_true(jinja_value value) {
    if (jinja_is_whole(value)) return value.integer != 0;
    if (jinja_is_indexed(value)) return value.list->count != 0;
    if (value.kind == JINJA_FLOAT) return value.real != 0;
    if (value.kind == JINJA_STRING) return value.string->size != 0;
    if (value.kind == JINJA_DICT) return value.dict->keys.count != 0;
    return value.kind != JINJA_UNDEFINED && value.kind != JINJA_NONE;
}

const char *jinja_kind_name(jinja_value value) {
    static const char *const names[] = {
        [JINJA_UNDEFINED] = "nothing",     [JINJA_NONE] = "none",
        [JINJA_BOOL] = "a boolean",        [JINJA_INT] = "an integer",
        [JINJA_FLOAT] = "a float",         [JINJA_STRING] = "a string",
        [JINJA_LIST] = "a list",           [JINJA_TUPLE] = "a tuple",
        [JINJA_GENERATOR] = "a generator", [JINJA_DICT] = "a mapping",
        [JINJA_NAMESPACE] = "a namespace", [JINJA_LOOP] = "a loop",
        [JINJA_MACRO] = "a macro",         [JINJA_FUNCTION] = "a function",
    };
    return names[value.kind];
}

void jinja_fail_kind(jinja_run *run, const char *expected, jinja_value found) {
    if (found.kind == JINJA_UNDEFINED && found.string)
        jinja_fail(run, "'%.*s' is undefined", JINJA_SHOW(*found.string));
    jinja_fail(run, "expected %s, but got %s", expected, jinja_kind_name(found));
}

jinja_str jinja_as_str(jinja_run *run, jinja_value value) {
    if (value.kind != JINJA_STRING) jinja_fail_kind(run, "a string", value);
    return *value.string;
}

int64_t jinja_as_int(jinja_run *run, jinja_value value) {
    if (!jinja_is_whole(value)) jinja_fail_kind(run, "an integer", value);
    return value.integer;
}

double jinja_as_real(jinja_run *run, jinja_value value) {
    if (!jinja_is_number(value)) jinja_fail_kind(run, "a number", value);
    return value.kind == JINJA_FLOAT ? value.real : (double)value.integer;
}

jinja_dict *jinja_as_dict(jinja_run *run, jinja_value value) {
    if (value.kind != JINJA_DICT) jinja_fail_kind(run, "a mapping", value);
    return value.dict;
}

int64_t jinja_int_or(jinja_run *run, jinja_value value, int64_t fallback) {
    return jinja_is_set(value) ? jinja_as_int(run, value) : fallback;
}

jinja_str jinja_str_or(jinja_run *run, jinja_value value, const char *fallback) {
    return jinja_is_set(value) ? jinja_as_str(run, value) : jinja_literal(fallback);
}

void jinja_spend_on(jinja_run *run, jinja_value value) {
    if (value.kind == JINJA_STRING) jinja_spend(run, value.string->size / 64);
}

/* The index of the first pair of items that differ, or the length of the shorter list. */
static size_t first_difference(jinja_run *run, const jinja_list *a, const jinja_list *b) {
    size_t i = 0;
    jinja_descend(run);
    while (i < a->count && i < b->count && jinja_equal(run, a->items[i], b->items[i])) i++;
    jinja_ascend(run);
    return i;
}

static bool dicts_equal(jinja_run *run, const jinja_dict *a, const jinja_dict *b) {
    bool equal = a->keys.count == b->keys.count;
    jinja_descend(run);
    for (size_t i = 0; equal && i < a->keys.count; i++) {
        const jinja_value *other = jinja_lookup(run, b, a->keys.items[i]);
        equal = other && jinja_equal(run, a->values.items[i], *other);
    }
    jinja_ascend(run);
    return equal;
}

bool jinja_equal(jinja_run *run, jinja_value a, jinja_value b) {
    if (a.kind == JINJA_STRING && b.kind == JINJA_STRING) {
        if (a.string->size != b.string->size) return false;
        jinja_spend_on(run, a);
        return jinja_has_at(*a.string, 0, *b.string);
    }
    if (jinja_is_whole(a) && jinja_is_whole(b)) return a.integer == b.integer;
    if (jinja_is_number(a) && jinja_is_number(b)) return jinja_as_real(run, a) == jinja_as_real(run, b);
    if (a.kind != b.kind) return false;
    if (a.kind == JINJA_UNDEFINED || a.kind == JINJA_NONE || a.list == b.list) return true;
    if (a.kind == JINJA_DICT) return dicts_equal(run, a.dict, b.dict);
    if (!jinja_is_indexed(a) || a.list->count != b.list->count) return false;
    jinja_spend(run, a.list->count);
    return first_difference(run, a.list, b.list) == a.list->count;
}

bool jinja_less(jinja_run *run, jinja_value a, jinja_value b) {
    if (jinja_is_whole(a) && jinja_is_whole(b)) return a.integer < b.integer;
    if (jinja_is_number(a)) return jinja_as_real(run, a) < jinja_as_real(run, b);
    if (a.kind == JINJA_STRING) {
        const jinja_str other = jinja_as_str(run, b);
        jinja_spend_on(run, a);
        const int order = memcmp(a.string->bytes, other.bytes, GGML_MIN(a.string->size, other.size));
        return order ? order < 0 : a.string->size < other.size;
    }
    if (!jinja_is_indexed(a)) jinja_fail_kind(run, "something that has an order", a);
    if (a.kind != b.kind) jinja_fail_kind(run, jinja_kind_name(a), b);

    const size_t i = first_difference(run, a.list, b.list);
    jinja_spend(run, i);
    if (i == a.list->count || i == b.list->count) return a.list->count < b.list->count;
    jinja_descend(run);
    const bool less = jinja_less(run, a.list->items[i], b.list->items[i]);
    jinja_ascend(run);
    return less;
}
