/* Lists and mappings. */
#include "jinja/value.h"

#include <string.h>

jinja_value jinja_new_list(jinja_run *run, enum jinja_kind kind) {
    return (jinja_value){.kind = kind, .list = JINJA_NEW(run, jinja_list)};
}

jinja_value jinja_new_dict(jinja_run *run, enum jinja_kind kind) {
    return (jinja_value){.kind = kind, .dict = JINJA_NEW(run, jinja_dict)};
}

static void reserve(jinja_run *run, jinja_list *list, size_t count) {
    if (list->items && count <= list->capacity) return;
    list->capacity = GGML_MAX(count, 2 * list->capacity);
    list->items = jinja_regrow(run, list->items, list->count, list->capacity, sizeof(jinja_value));
}

void jinja_push(jinja_run *run, jinja_list *list, jinja_value item) {
    reserve(run, list, list->count + 1);
    list->items[list->count++] = item;
}

void jinja_extend(jinja_run *run, jinja_list *list, const jinja_list *items) {
    if (!items->count) return;
    reserve(run, list, list->count + items->count);
    memcpy(list->items + list->count, items->items, items->count * sizeof(jinja_value));
    list->count += items->count;
}

jinja_value jinja_copy_list(jinja_run *run, const jinja_list *list, enum jinja_kind kind) {
    const jinja_value copy = jinja_new_list(run, kind);
    jinja_extend(run, copy.list, list);
    return copy;
}

jinja_value jinja_pair(jinja_run *run, jinja_value first, jinja_value second) {
    return jinja_copy_list(run, &(jinja_list){.items = (jinja_value[]){first, second}, .count = 2}, JINJA_TUPLE);
}

const jinja_list *jinja_elements(jinja_run *run, jinja_value value) {
    if (jinja_has_list(value)) return value.list;
    if (value.kind == JINJA_DICT) return &value.dict->keys;
    jinja_list *list = JINJA_NEW(run, jinja_list);
    if (value.kind == JINJA_UNDEFINED) return list;
    if (value.kind != JINJA_STRING) jinja_fail_kind(run, "something to iterate over", value);
    for (size_t start = 0, end = 0; end < value.string->size; start = end) {
        jinja_next_char(*value.string, &end);
        jinja_push(run, list, jinja_string(run, jinja_substring(*value.string, start, end)));
    }
    return list;
}

size_t jinja_index_of(jinja_run *run, const jinja_list *list, jinja_value item) {
    size_t i = 0;
    while (i < list->count && !jinja_equal(run, list->items[i], item)) i++;
    jinja_spend(run, i / 4);
    return i < list->count ? i : JINJA_NOT_FOUND;
}

jinja_value *jinja_lookup(jinja_run *run, const jinja_dict *dict, jinja_value key) {
    const size_t i = jinja_index_of(run, &dict->keys, key);
    return i == JINJA_NOT_FOUND ? NULL : &dict->values.items[i];
}

jinja_value *jinja_lookup_name(jinja_run *run, const jinja_dict *dict, const char *name) {
    const jinja_str key = jinja_literal(name);
    return jinja_lookup(run, dict, (jinja_value){.kind = JINJA_STRING, .string = &key});
}

void jinja_store(jinja_run *run, jinja_dict *dict, jinja_value key, jinja_value value) {
    jinja_value *slot = jinja_lookup(run, dict, key);
    if (slot) {
        *slot = value;
    } else {
        jinja_push(run, &dict->keys, key);
        jinja_push(run, &dict->values, value);
    }
}

void jinja_store_name(jinja_run *run, jinja_dict *dict, const char *name, jinja_value value) {
    jinja_store(run, dict, jinja_string(run, jinja_literal(name)), value);
}

void jinja_store_all(jinja_run *run, jinja_dict *dict, const jinja_dict *other) {
    for (size_t i = 0; i < other->keys.count; i++) jinja_store(run, dict, other->keys.items[i], other->values.items[i]);
}

jinja_value jinja_dict_items(jinja_run *run, const jinja_dict *dict, enum jinja_kind kind) {
    const jinja_value items = jinja_new_list(run, kind);
    for (size_t i = 0; i < dict->keys.count; i++) {
        jinja_push(run, items.list, jinja_pair(run, dict->keys.items[i], dict->values.items[i]));
    }
    return items;
}

/* A merge sort of our own, because a comparison may fail, and a jump out of qsort would leak its buffer. */
static void sort_indices(jinja_run *run, const jinja_value *keys, bool reverse, size_t *order, size_t *spare,
                         size_t n) {
    if (n < 2) return;
    const size_t half = n / 2;
    sort_indices(run, keys, reverse, order, spare, half);
    sort_indices(run, keys, reverse, order + half, spare, n - half);
    jinja_spend(run, n);
    memcpy(spare, order, n * sizeof(*order));
    for (size_t left = 0, right = half, i = 0; i < n; i++) {
        bool take_right = left == half;
        if (left < half && right < n) {
            const jinja_value a = keys[spare[left]], b = keys[spare[right]];
            take_right = reverse ? jinja_less(run, a, b) : jinja_less(run, b, a);
        }
        order[i] = spare[take_right ? right++ : left++];
    }
}

void jinja_sort(jinja_run *run, jinja_list *items, const jinja_list *keys, bool reverse) {
    const size_t n = items->count;
    size_t *order = jinja_alloc(run, 2 * n, sizeof(*order));
    for (size_t i = 0; i < n; i++) order[i] = i;
    sort_indices(run, keys->items, reverse, order, order + n, n);
    const jinja_value *unsorted = jinja_regrow(run, items->items, n, n, sizeof(*unsorted));
    for (size_t i = 0; i < n; i++) items->items[i] = unsorted[order[i]];
}
