#include "jinja/builtins.h"

#include <string.h>

const struct jinja_builtin *jinja_find_builtin(const struct jinja_builtin *table, jinja_str name) {
    for (; name.size && table->name; table++) {
        if (table->name[0] == name.bytes[0] && jinja_str_is(name, table->name)) return table;
    }
    return NULL;
}

const struct jinja_builtin *jinja_find_filter(jinja_str name) {
    const struct jinja_builtin *found = jinja_find_builtin(jinja_value_filters, name);
    if (!found) found = jinja_find_builtin(jinja_text_filters, name);
    return found ? found : jinja_find_builtin(jinja_sequence_filters, name);
}

const struct jinja_builtin *jinja_find_test(jinja_str name) { return jinja_find_builtin(jinja_tests, name); }
const struct jinja_builtin *jinja_find_global(jinja_str name) { return jinja_find_builtin(jinja_globals, name); }

const struct jinja_builtin *jinja_find_method(jinja_value object, jinja_str name) {
    if (object.kind == JINJA_STRING) return jinja_find_builtin(jinja_string_methods, name);
    if (object.kind == JINJA_DICT) return jinja_find_builtin(jinja_dict_methods, name);
    return jinja_is_indexed(object) ? jinja_find_builtin(jinja_list_methods, name) : NULL;
}

jinja_value jinja_bind(jinja_run *run, const struct jinja_builtin *builtin, jinja_value self) {
    struct jinja_function *function = JINJA_NEW(run, struct jinja_function);
    *function = (struct jinja_function){builtin, self};
    return (jinja_value){.kind = JINJA_FUNCTION, .function = function};
}

static void match_parameters(jinja_run *run, const struct jinja_builtin *builtin, jinja_args *args) {
    size_t n_matched = 0, i = 0;
    for (const char *rest = builtin->parameters; *rest; i++) {
        const jinja_str name = {.bytes = rest, .size = strcspn(rest, " ")};
        rest += name.size + (rest[name.size] == ' ');
        const jinja_value *value =
            i < args->positional.count
                ? &args->positional.items[i]
                : jinja_lookup(run, &args->named, (jinja_value){.kind = JINJA_STRING, .string = &name});
        args->at[i] = value ? *value : (jinja_value){0};
        n_matched += value != NULL;
    }
    if (n_matched < args->positional.count + args->named.keys.count) {
        jinja_fail(run, "unexpected argument for %s(%s)", builtin->name, builtin->parameters);
    }
}

jinja_value jinja_call(jinja_run *run, const struct jinja_builtin *builtin, jinja_value self, jinja_args args) {
    args.self = self;
    args.variant = builtin->variant;
    if (builtin->parameters[0] != '*') match_parameters(run, builtin, &args);
    jinja_spend_on(run, self);
    jinja_descend(run);
    const jinja_value result = builtin->function(run, &args);
    jinja_ascend(run);
    return result;
}
