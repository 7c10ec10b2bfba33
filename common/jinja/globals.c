/* Global functions: Jinja's own, and the two that transformers adds. */
#include <string.h>

#include "jinja/builtins.h"
#include "jinja/print.h"

enum { MAX_RANGE = 100000 }; /* as in Jinja's sandbox */

static jinja_value range(jinja_run *run, const jinja_args *args) {
    const bool has_start = jinja_is_given(args->at[1]);
    const int64_t stop = jinja_as_int(run, args->at[has_start]), step = jinja_int_or(run, args->at[2], 1);
    if (!step) jinja_fail(run, "the step of a range is zero");
    const jinja_value numbers = jinja_new_list(run, JINJA_LIST);
    for (int64_t i = has_start ? jinja_as_int(run, args->at[0]) : 0; step > 0 ? i < stop : i > stop;) {
        if (numbers.list->count == MAX_RANGE) jinja_exceed(run, MAX_RANGE, "numbers in a range");
        jinja_push(run, numbers.list, jinja_int(i));
        if (__builtin_add_overflow(i, step, &i)) break;
    }
    return numbers;
}

/* The variant is the kind. */
static jinja_value make_dict(jinja_run *run, const jinja_args *args) {
    const jinja_value dict = jinja_new_dict(run, args->variant);
    jinja_update(run, dict.dict, args);
    return dict;
}

/* The state is the pair of what to return next, and what to return after that. */
static jinja_value call_joiner(jinja_run *run, const jinja_args *args) {
    GGML_UNUSED(run);
    jinja_value *state = args->self.list->items;
    const jinja_value result = state[0];
    state[0] = state[1];
    return result;
}

static jinja_value make_joiner(jinja_run *run, const jinja_args *args) {
    static const struct jinja_builtin joiner = {"joiner", call_joiner, "", 0};
    const jinja_value separator = jinja_string(run, jinja_str_or(run, args->at[0], ", "));
    return jinja_bind(run, &joiner, jinja_pair(run, jinja_string(run, jinja_literal("")), separator));
}

/* The state is the cycler, its items and its position. The variant is whether to advance or to start again. */
static jinja_value move_cycler(jinja_run *run, const jinja_args *args) {
    jinja_value *state = args->self.list->items;
    const jinja_list *items = state[1].list;
    const jinja_value result = args->variant ? items->items[state[2].integer] : jinja_none();
    state[2].integer = args->variant ? (state[2].integer + 1) % (int64_t)items->count : 0;
    jinja_store_name(run, state[0].dict, "current", items->items[state[2].integer]);
    return result;
}

static jinja_value make_cycler(jinja_run *run, const jinja_args *args) {
    static const struct jinja_builtin methods[] = {{"next", move_cycler, "", true}, {"reset", move_cycler, "", false}};
    if (!args->positional.count) jinja_fail(run, "a cycler needs items");
    const jinja_value cycler = jinja_new_dict(run, JINJA_NAMESPACE);
    const jinja_value state = jinja_pair(run, cycler, jinja_copy_list(run, &args->positional, JINJA_TUPLE));
    jinja_push(run, state.list, jinja_int(0));
    jinja_store_name(run, cycler.dict, "current", args->positional.items[0]);
    for (size_t i = 0; i < GGML_COUNTOF(methods); i++) {
        jinja_store_name(run, cycler.dict, methods[i].name, jinja_bind(run, &methods[i], state));
    }
    return cycler;
}

static jinja_value raise_exception(jinja_run *run, const jinja_args *args) {
    ggml_set_error(GGML_ERROR_INVALID, "%s", jinja_c_string(run, jinja_to_str(run, args->at[0])));
    jinja_leave_with_error(run);
}

static jinja_value format_now(jinja_run *run, const jinja_args *args) {
    const jinja_str format = jinja_as_str(run, args->at[0]);
    const size_t room = 16 * format.size + 64;
    char *text = jinja_alloc(run, room, 1);
    struct tm local;
    const size_t size = localtime_r(&run->now, &local) ? strftime(text, room, jinja_c_string(run, format), &local) : 0;
    jinja_builder *out = jinja_build(run);
    jinja_put_marked(out, text, size, format.marks && memchr(format.marks, 1, format.size));
    return jinja_string(run, jinja_built(out));
}

const struct jinja_builtin jinja_globals[] = {
    {"cycler", make_cycler, "*", 0},
    {"dict", make_dict, "*", JINJA_DICT},
    {"joiner", make_joiner, "sep", 0},
    {"namespace", make_dict, "*", JINJA_NAMESPACE},
    {"raise_exception", raise_exception, "message", 0},
    {"range", range, "start stop step", 0},
    {"strftime_now", format_now, "format", 0},
    {0},
};
