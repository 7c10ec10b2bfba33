/* Filters on lists, mappings and whatever else can be iterated over. */
#include <stdlib.h>

#include "jinja/builtins.h"
#include "jinja/operators.h"
#include "jinja/print.h"

static const jinja_list *split_at(jinja_run *run, jinja_value string, const char *separator) {
    const jinja_args args = {.self = string, .at = {jinja_string(run, jinja_literal(separator))}};
    return jinja_call_string_method(run, "split", &args).list;
}

/* Follows a path such as "function.arguments.0". Without one, returns the item itself. */
static jinja_value follow(jinja_run *run, jinja_value item, jinja_value path, jinja_value fallback) {
    if (!jinja_is_set(path)) return item;
    const jinja_list *steps = path.kind == JINJA_STRING ? split_at(run, path, ".") : &(jinja_list){&path, 1, 1};
    for (size_t i = 0; i < steps->count; i++) {
        jinja_value key = steps->items[i];
        if (key.kind == JINJA_STRING && jinja_call_string_method(run, "isdigit", &(jinja_args){.self = key}).integer) {
            key = jinja_int(strtoll(jinja_c_string(run, *key.string), NULL, 10));
        }
        item = jinja_item(run, item, key);
        if (item.kind == JINJA_UNDEFINED && jinja_is_set(fallback)) item = fallback;
    }
    return item;
}

/* What is at `path` in each item. */
static jinja_list *pluck(jinja_run *run, const jinja_list *items, jinja_value path, jinja_value fallback) {
    jinja_list *values = JINJA_NEW(run, jinja_list);
    for (size_t i = 0; i < items->count; i++) jinja_push(run, values, follow(run, items->items[i], path, fallback));
    return values;
}

/* What items are compared by. */
static jinja_list *keys_of(jinja_run *run, const jinja_list *items, jinja_value path, jinja_value case_sensitive) {
    jinja_list *keys = pluck(run, items, path, jinja_none());
    for (size_t i = 0; i < keys->count && !jinja_is_true(case_sensitive); i++) {
        jinja_value *key = &keys->items[i];
        if (key->kind == JINJA_STRING) *key = jinja_change_case(run, *key->string, JINJA_LOWER);
    }
    return keys;
}

static jinja_value length(jinja_run *run, const jinja_args *args) {
    if (args->self.kind == JINJA_STRING) return jinja_int(jinja_count_chars(*args->self.string));
    return jinja_int(jinja_elements(run, args->self)->count);
}

static jinja_value to_list(jinja_run *run, const jinja_args *args) {
    return jinja_copy_list(run, jinja_elements(run, args->self), JINJA_LIST);
}

/* The variant is the index. */
static jinja_value end_item(jinja_run *run, const jinja_args *args) {
    if (args->self.kind == JINJA_STRING) return jinja_item(run, args->self, jinja_int(args->variant));
    const jinja_list *items = jinja_elements(run, args->self);
    return items->count ? items->items[args->variant ? items->count - 1 : 0] : jinja_undefined(jinja_none());
}

static jinja_value reverse(jinja_run *run, const jinja_args *args) {
    const bool is_string = args->self.kind == JINJA_STRING;
    jinja_value reversed =
        jinja_slice(run, is_string ? args->self : to_list(run, args), jinja_none(), jinja_none(), jinja_int(-1));
    if (!is_string) reversed.kind = JINJA_GENERATOR;
    return reversed;
}

static jinja_value join(jinja_run *run, const jinja_args *args) {
    const jinja_list *items = pluck(run, jinja_elements(run, args->self), args->at[1], jinja_none());
    return jinja_join(run, items, jinja_to_str(run, args->at[0]));
}

static jinja_value sum(jinja_run *run, const jinja_args *args) {
    const jinja_list *items = pluck(run, jinja_elements(run, args->self), args->at[0], jinja_none());
    jinja_value total = jinja_is_given(args->at[1]) ? args->at[1] : jinja_int(0);
    for (size_t i = 0; i < items->count; i++) total = jinja_apply(run, "+", total, items->items[i]);
    return total;
}

/* The variant is whether to take the greatest. */
static jinja_value extreme(jinja_run *run, const jinja_args *args) {
    const jinja_list *items = jinja_elements(run, args->self);
    const jinja_value *keys = keys_of(run, items, args->at[1], args->at[0])->items;
    size_t best = 0;
    for (size_t i = 1; i < items->count; i++) {
        if (args->variant ? jinja_less(run, keys[best], keys[i]) : jinja_less(run, keys[i], keys[best])) best = i;
    }
    return items->count ? items->items[best] : jinja_undefined(jinja_none());
}

static jinja_value sort(jinja_run *run, const jinja_args *args) {
    const jinja_value sorted = to_list(run, args);
    jinja_value path = args->at[2];
    const jinja_list *paths = path.kind == JINJA_STRING ? split_at(run, path, ",") : &(jinja_list){&path, 1, 1};
    /* Stable sorts from the last key to the first order by all of them. */
    for (size_t i = paths->count; i--;) {
        jinja_sort(run, sorted.list, keys_of(run, sorted.list, paths->items[i], args->at[1]),
                   jinja_is_true(args->at[0]));
    }
    return sorted;
}

static jinja_value sort_dict(jinja_run *run, const jinja_args *args) {
    const jinja_str by = jinja_str_or(run, args->at[1], "key");
    if (!jinja_str_is(by, "key") && !jinja_str_is(by, "value")) jinja_fail(run, "dictsort sorts by 'key' or 'value'");
    const jinja_value pairs = jinja_dict_items(run, jinja_as_dict(run, args->self), JINJA_LIST);
    const jinja_list *keys = keys_of(run, pairs.list, jinja_int(jinja_str_is(by, "value")), args->at[0]);
    jinja_sort(run, pairs.list, keys, jinja_is_true(args->at[2]));
    return pairs;
}

static jinja_value items_of(jinja_run *run, const jinja_args *args) {
    if (args->self.kind == JINJA_UNDEFINED) return jinja_new_list(run, JINJA_GENERATOR);
    return jinja_dict_items(run, jinja_as_dict(run, args->self), JINJA_GENERATOR);
}

static jinja_value unique(jinja_run *run, const jinja_args *args) {
    const jinja_list *items = jinja_elements(run, args->self), *keys = keys_of(run, items, args->at[1], args->at[0]);
    const jinja_value result = jinja_new_list(run, JINJA_GENERATOR);
    for (size_t i = 0; i < items->count; i++) {
        if (jinja_index_of(run, keys, keys->items[i]) >= i) jinja_push(run, result.list, items->items[i]);
    }
    return result;
}

/* Returns (grouper, list) pairs. */
static jinja_value group_by(jinja_run *run, const jinja_args *args) {
    const jinja_list *items = jinja_elements(run, args->self), *groupers = pluck(run, items, args->at[0], args->at[1]);
    const jinja_list *keys = keys_of(run, groupers, jinja_none(), args->at[2]);
    jinja_dict groups = {0};
    for (size_t i = 0; i < items->count; i++) {
        const jinja_value *known = jinja_lookup(run, &groups, keys->items[i]);
        const jinja_value group = known ? *known : jinja_pair(run, groupers->items[i], jinja_new_list(run, JINJA_LIST));
        jinja_push(run, group.list->items[1].list, items->items[i]);
        jinja_store(run, &groups, keys->items[i], group);
    }
    jinja_sort(run, &groups.values, &groups.keys, false);
    return jinja_copy_list(run, &groups.values, JINJA_LIST);
}

/* `batch` is given the size of the parts, and `slice` their number. */
static jinja_value divide(jinja_run *run, const jinja_args *args) {
    const jinja_value all = to_list(run, args), parts = jinja_new_list(run, JINJA_GENERATOR);
    const int64_t n = jinja_as_int(run, args->at[0]), count = all.list->count;
    if (n < 1 || n > INT32_MAX) jinja_fail(run, "expected a positive count, but got %lld", (long long)n);
    const bool is_batch = args->variant;
    const int64_t n_parts = is_batch ? GGML_CEIL_DIV(count, n) : n, full_size = is_batch ? n : count / n + 1;
    for (int64_t i = 0, start = 0; i < n_parts; i++) {
        const int64_t end = start + full_size - (!is_batch && i >= count % n);
        const jinja_value part = jinja_slice(run, all, jinja_int(start), jinja_int(end), jinja_none());
        while (jinja_is_set(args->at[1]) && (int64_t)part.list->count < full_size)
            jinja_push(run, part.list, args->at[1]);
        jinja_push(run, parts.list, part);
        start = end;
    }
    return parts;
}

/* Applies the filter or test that is named by the positional argument at `index` with the arguments after it. */
static jinja_value apply_named(jinja_run *run, const jinja_args *args, size_t index,
                               const struct jinja_builtin *(*find)(jinja_str name), jinja_value item) {
    const jinja_str name = jinja_as_str(run, args->positional.items[index]);
    const struct jinja_builtin *builtin = find(name);
    if (!builtin)
        jinja_fail(run, "no %s is named '%.*s'", find == jinja_find_test ? "test" : "filter", JINJA_SHOW(name));
    const jinja_list rest = {.items = args->positional.items + index + 1, .count = args->positional.count - index - 1};
    return jinja_call(run, builtin, item, (jinja_args){.positional = rest, .named = args->named});
}

/* map and select take whatever is false for an empty list. */
static const jinja_list *elements_if_true(jinja_run *run, jinja_value value) {
    return jinja_is_true(value) ? jinja_elements(run, value) : JINJA_NEW(run, jinja_list);
}

static jinja_value map(jinja_run *run, const jinja_args *args) {
    const jinja_list *items = elements_if_true(run, args->self);
    if (!args->positional.count) {
        const jinja_value *path = jinja_lookup_name(run, &args->named, "attribute");
        const jinja_value *fallback = jinja_lookup_name(run, &args->named, "default");
        if (!path) jinja_fail(run, "map needs a filter or an attribute");
        return (jinja_value){.kind = JINJA_GENERATOR,
                             .list = pluck(run, items, *path, fallback ? *fallback : jinja_none())};
    }
    const jinja_value result = jinja_new_list(run, JINJA_GENERATOR);
    for (size_t i = 0; i < items->count; i++) {
        jinja_push(run, result.list, apply_named(run, args, 0, jinja_find_filter, items->items[i]));
    }
    return result;
}

enum selection { KEEP_PASSING = 1, BY_ATTRIBUTE = 2 };

static jinja_value select_items(jinja_run *run, const jinja_args *args) {
    const size_t test_index = args->variant & BY_ATTRIBUTE ? 1 : 0;
    if (args->positional.count < test_index) jinja_fail(run, "the name of an attribute is missing");
    const jinja_list *items = elements_if_true(run, args->self);
    const jinja_list *tested = test_index ? pluck(run, items, args->positional.items[0], jinja_none()) : items;
    const jinja_value result = jinja_new_list(run, JINJA_GENERATOR);
    jinja_spend(run, items->count);
    for (size_t i = 0; i < items->count; i++) {
        jinja_value verdict = tested->items[i];
        if (args->positional.count > test_index) verdict = apply_named(run, args, test_index, jinja_find_test, verdict);
        if (jinja_is_true(verdict) == (args->variant & KEEP_PASSING)) jinja_push(run, result.list, items->items[i]);
    }
    return result;
}

const struct jinja_builtin jinja_sequence_filters[] = {
    {"batch", divide, "linecount fill_with", true},
    {"count", length, "", 0},
    {"dictsort", sort_dict, "case_sensitive by reverse", 0},
    {"first", end_item, "", 0},
    {"groupby", group_by, "attribute default case_sensitive", 0},
    {"items", items_of, "", 0},
    {"join", join, "d attribute", 0},
    {"last", end_item, "", -1},
    {"length", length, "", 0},
    {"list", to_list, "", 0},
    {"map", map, "*", 0},
    {"max", extreme, "case_sensitive attribute", true},
    {"min", extreme, "case_sensitive attribute", false},
    {"reject", select_items, "*", 0},
    {"rejectattr", select_items, "*", BY_ATTRIBUTE},
    {"reverse", reverse, "", 0},
    {"select", select_items, "*", KEEP_PASSING},
    {"selectattr", select_items, "*", KEEP_PASSING | BY_ATTRIBUTE},
    {"slice", divide, "slices fill_with", false},
    {"sort", sort, "reverse case_sensitive attribute", 0},
    {"sum", sum, "attribute start", 0},
    {"unique", unique, "case_sensitive attribute", 0},
    {0},
};
