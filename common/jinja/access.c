/* Attributes, items and slices. */
#include "jinja/builtins.h"
#include "jinja/evaluate.h"
#include "jinja/operators.h"

jinja_value jinja_member(jinja_run *run, jinja_value object, jinja_value name) {
    if (object.kind == JINJA_UNDEFINED) jinja_fail_kind(run, "an object", object);
    if (name.kind != JINJA_STRING) return jinja_undefined(name);
    if (object.kind == JINJA_LOOP) return jinja_loop_member(run, object, name);
    if (object.kind == JINJA_TUPLE && object.list->count == 2) { /* as groupby makes them */
        if (jinja_str_is(*name.string, "grouper")) return object.list->items[0];
        if (jinja_str_is(*name.string, "list")) return object.list->items[1];
    }
    const jinja_value *stored = object.kind == JINJA_NAMESPACE ? jinja_lookup(run, object.dict, name) : NULL;
    if (stored) return *stored;
    const struct jinja_builtin *method = jinja_find_method(object, *name.string);
    return method ? jinja_bind(run, method, object) : jinja_undefined(name);
}

/* Returns an argument that was left out if there is no such item. */
static jinja_value find_item(jinja_run *run, jinja_value object, jinja_value key) {
    const jinja_value missing = {0};
    if (object.kind == JINJA_DICT) {
        const jinja_value *value = jinja_lookup(run, object.dict, key);
        return value ? *value : missing;
    }
    const bool is_string = object.kind == JINJA_STRING;
    if (!jinja_is_whole(key) || (!is_string && !jinja_is_indexed(object))) return missing;
    jinja_spend_on(run, object);
    const int64_t count = is_string ? jinja_count_chars(*object.string) : object.list->count;
    const int64_t index = key.integer < 0 ? key.integer + count : key.integer;
    if (index < 0 || index >= count) return missing;
    return is_string ? jinja_slice(run, object, jinja_int(index), jinja_int(index + 1), missing)
                     : object.list->items[index];
}

jinja_value jinja_item(jinja_run *run, jinja_value object, jinja_value key) {
    const jinja_value item = find_item(run, object, key);
    return jinja_is_given(item) ? item : jinja_member(run, object, key);
}

jinja_value jinja_attribute(jinja_run *run, jinja_value object, jinja_value name) {
    const jinja_value member = jinja_member(run, object, name);
    if (member.kind != JINJA_UNDEFINED) return member;
    const jinja_value item = find_item(run, object, name);
    return jinja_is_given(item) ? item : member;
}

/* Counts a negative bound from the end, and keeps it within what a walk in the direction of `step` can reach. */
static int64_t clamp_bound(jinja_run *run, jinja_value bound, int64_t count, int64_t step, bool is_start) {
    const int64_t lowest = step < 0 ? -1 : 0, highest = count + lowest;
    if (!jinja_is_set(bound)) return is_start == (step > 0) ? lowest : highest;
    const int64_t index = jinja_as_int(run, bound);
    return index < 0 ? GGML_MAX(index + count, lowest) : GGML_MIN(index, highest);
}

jinja_value jinja_slice(jinja_run *run, jinja_value object, jinja_value start, jinja_value stop, jinja_value step) {
    const bool is_string = object.kind == JINJA_STRING;
    if (!is_string && !jinja_is_indexed(object)) jinja_fail_kind(run, "a string or a list to slice", object);
    const int64_t wanted_stride = jinja_int_or(run, step, 1);
    if (!wanted_stride) jinja_fail(run, "the step of a slice is zero");
    jinja_spend_on(run, object);

    const int64_t stride = GGML_MAX(GGML_MIN(wanted_stride, INT32_MAX), -INT32_MAX);
    const int64_t count = is_string ? jinja_count_chars(*object.string) : object.list->count;
    const int64_t first = clamp_bound(run, start, count, stride, true);
    const int64_t end = clamp_bound(run, stop, count, stride, false);
    if (is_string && stride == 1) {
        const jinja_str str = *object.string;
        return jinja_string(run, jinja_substring(str, jinja_offset_of_char(str, first),
                                                 jinja_offset_of_char(str, GGML_MAX(first, end))));
    }
    const jinja_list *all = jinja_elements(run, object);
    const jinja_value chosen = jinja_new_list(run, is_string ? JINJA_LIST : object.kind);
    for (int64_t i = first; stride > 0 ? i < end : i > end; i += stride) jinja_push(run, chosen.list, all->items[i]);
    return is_string ? jinja_join(run, chosen.list, jinja_literal("")) : chosen;
}
