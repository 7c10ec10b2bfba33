/* The methods of Python's lists and dictionaries. Those that change one are beyond what transformers allows, but
 * templates in GGUF files use them. They only ever see a rendering's own copy of the input. */
#include <string.h>

#include "jinja/builtins.h"

static jinja_value remove_at(jinja_list *list, size_t index) {
    const jinja_value item = list->items[index];
    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof(item));
    return item;
}

static jinja_list *changeable_list(jinja_run *run, jinja_value value) {
    if (value.kind != JINJA_LIST) jinja_fail_kind(run, "a list to change", value);
    return value.list;
}

static jinja_value append(jinja_run *run, const jinja_args *args) {
    jinja_push(run, changeable_list(run, args->self), args->at[0]);
    return jinja_none();
}

static jinja_value extend(jinja_run *run, const jinja_args *args) {
    jinja_extend(run, changeable_list(run, args->self), jinja_elements(run, args->at[0]));
    return jinja_none();
}

static jinja_value pop_item(jinja_run *run, const jinja_args *args) {
    jinja_list *list = changeable_list(run, args->self);
    const int64_t index = jinja_int_or(run, args->at[0], -1), count = list->count;
    if (index < -count || index >= count) jinja_fail(run, "there is no item %lld to pop", (long long)index);
    jinja_spend(run, count / 16);
    return remove_at(list, index < 0 ? index + count : index);
}

static jinja_value index_of(jinja_run *run, const jinja_args *args) {
    const size_t index = jinja_index_of(run, args->self.list, args->at[0]);
    if (index == JINJA_NOT_FOUND) jinja_fail(run, "the value is not in the list");
    return jinja_int(index);
}

static jinja_value count(jinja_run *run, const jinja_args *args) {
    const jinja_list *list = args->self.list;
    int64_t n = 0;
    jinja_spend(run, list->count);
    for (size_t i = 0; i < list->count; i++) n += jinja_equal(run, list->items[i], args->at[0]);
    return jinja_int(n);
}

static jinja_value copy_list(jinja_run *run, const jinja_args *args) {
    return jinja_copy_list(run, args->self.list, args->self.kind);
}

const struct jinja_builtin jinja_list_methods[] = {
    {"append", append, "object", 0},
    {"copy", copy_list, "", 0},
    {"count", count, "value", 0},
    {"extend", extend, "iterable", 0},
    {"index", index_of, "value", 0},
    {"pop", pop_item, "index", 0},
    {0},
};

static jinja_value get(jinja_run *run, const jinja_args *args) {
    const jinja_value *value = jinja_lookup(run, args->self.dict, args->at[0]);
    return value ? *value : jinja_is_given(args->at[1]) ? args->at[1] : jinja_none();
}

static jinja_value pop_key(jinja_run *run, const jinja_args *args) {
    jinja_dict *dict = args->self.dict;
    const size_t index = jinja_index_of(run, &dict->keys, args->at[0]);
    if (index == JINJA_NOT_FOUND && !jinja_is_given(args->at[1])) jinja_fail(run, "there is no such key to pop");
    if (index == JINJA_NOT_FOUND) return args->at[1];
    remove_at(&dict->keys, index);
    return remove_at(&dict->values, index);
}

static jinja_value items(jinja_run *run, const jinja_args *args) {
    return jinja_dict_items(run, args->self.dict, JINJA_LIST);
}

static jinja_value keys(jinja_run *run, const jinja_args *args) {
    return jinja_copy_list(run, &args->self.dict->keys, JINJA_LIST);
}

static jinja_value values(jinja_run *run, const jinja_args *args) {
    return jinja_copy_list(run, &args->self.dict->values, JINJA_LIST);
}

static jinja_value copy_dict(jinja_run *run, const jinja_args *args) {
    const jinja_value copy = jinja_new_dict(run, JINJA_DICT);
    jinja_store_all(run, copy.dict, args->self.dict);
    return copy;
}

void jinja_update(jinja_run *run, jinja_dict *dict, const jinja_args *args) {
    for (size_t i = 0; i < args->positional.count; i++) {
        const jinja_value other = args->positional.items[i];
        const jinja_list *pairs =
            other.kind == JINJA_DICT ? jinja_dict_items(run, other.dict, JINJA_LIST).list : jinja_elements(run, other);
        for (size_t j = 0; j < pairs->count; j++) {
            const jinja_list *pair = jinja_elements(run, pairs->items[j]);
            if (pair->count != 2) jinja_fail(run, "expected a key and a value, but got %zu items", pair->count);
            jinja_store(run, dict, pair->items[0], pair->items[1]);
        }
    }
    jinja_store_all(run, dict, &args->named);
}

static jinja_value update(jinja_run *run, const jinja_args *args) {
    jinja_update(run, args->self.dict, args);
    return jinja_none();
}

const struct jinja_builtin jinja_dict_methods[] = {
    {"copy", copy_dict, "", 0},
    {"get", get, "key default", 0},
    {"items", items, "", 0},
    {"keys", keys, "", 0},
    {"pop", pop_key, "key default", 0},
    {"update", update, "*", 0},
    {"values", values, "", 0},
    {0},
};
