/* Named properties come in the order of their declaration, and any others after them. */
#include "schema/compiler.h"
#include "schema/spelling.h"
#include "schema/strings.h"

#include <stdlib.h>
#include <string.h>

struct member {
    const char *name;
    bool required;
    rule rule;
};

/* From each name to whether it is required. */
static json_t *gather_names(struct rules *rules, const struct conjunction *all) {
    json_t *names = json_object(), *value;
    const char *name;
    size_t index;
    for (size_t i = 0; i < all->count; i++) {
        json_t *properties = json_object_get(all->schemas[i], "properties");
        json_object_foreach(properties, name, value)
            rules_check_json(rules, json_object_set(names, name, json_false()));
    }
    for (size_t i = 0; i < all->count; i++) {
        json_array_foreach(json_object_get(all->schemas[i], "required"), index, value) {
            rules_check_json(rules, json_object_set(names, json_string_value(value), json_true()));
        }
    }
    return names;
}

/* A NULL name stands for those that no schema mentions. */
static rule compile_property(struct compiler *compiler, const struct conjunction *all, const char *name) {
    struct conjunction property = {0};
    for (size_t i = 0; i < all->count; i++) {
        const json_t *own = name ? json_object_get(json_object_get(all->schemas[i], "properties"), name) : NULL;
        conjunction_add(compiler, &property, own ? own : json_object_get(all->schemas[i], "additionalProperties"));
    }
    return compile_conjunction(compiler, &property);
}

static rule rule_of_member(struct rules *rules, rule key, rule value) {
    const rule space = rule_of_space(rules);
    return key ? rule_printf(rules, "%s %s \":\" \" \"? %s", space, key, value) : NULL;
}

static rule rule_of_other_names(struct rules *rules, const struct member *members, size_t count) {
    struct nfa nfa = {0};
    struct dfa dfa = {0};
    for (size_t i = 0; i < count; i++) nfa_forbid_text(&nfa, members[i].name, strlen(members[i].name));
    const bool ok = rules_check(rules, !count || (!nfa.failed && dfa_build(&dfa, &nfa)));
    const rule names = ok ? rule_of_strings(rules, count ? &dfa : NULL, (struct counts){0, COUNT_UNBOUNDED}) : NULL;
    dfa_free(&dfa);
    nfa_free(&nfa);
    return names;
}

/* Returns false if one of the required ones can have no value. */
static bool compile_members(struct compiler *compiler, const struct conjunction *all, struct member *members,
                            size_t count, bool required) {
    struct rules *rules = &compiler->rules;
    for (struct member *member = members; member < members + count; member++) {
        if (member->required != required) continue;
        const rule value = compile_property(compiler, all, member->name);
        if (value) member->rule = rule_of_member(rules, rule_of_text(rules, member->name, strlen(member->name)), value);
        if (required && !member->rule) return false;
    }
    return !rules->failed;
}

/* Works backwards, with two forms of the members from here on: as the object's first, and after another. The first is
 * one flat choice, since each level of a nested one would copy the options below it. */
static rule join_members(struct rules *rules, const struct member *members, size_t count, rule other) {
    rule later = other ? rule_printf(rules, "(\",\" %s)*", other) : "\"\"";
    struct text starts = {0};
    options_add_rule(rules, &starts, other ? rule_printf(rules, "(%s %s)?", other, later) : "\"\"");
    for (size_t i = count; i-- > 0;) {
        const struct member *member = &members[i];
        if (!member->rule) continue;
        if (member->required) text_free(&starts);
        options_add(rules, &starts, "%s %s", member->rule, later);
        later = rule_printf(rules, "(\",\" %s)%s %s", member->rule, member->required ? "" : "?", later);
    }
    const rule first = rule_of_options(rules, &starts);
    return rule_printf(rules, "\"{\" %s %s \"}\"", first, rule_of_space(rules));
}

rule compile_object(struct compiler *compiler, const struct conjunction *all) {
    struct rules *rules = &compiler->rules;
    json_t *names = gather_names(rules, all), *required;
    struct member *members = ggml_heap_alloc(json_object_size(names), sizeof *members);
    rule object = NULL;
    if (rules_check(rules, members) && members) {
        size_t count = 0;
        const char *name;
        json_object_foreach(names, name, required) members[count++] =
            (struct member){name, json_is_true(required), NULL};
        if (compile_members(compiler, all, members, count, true) &&
            compile_members(compiler, all, members, count, false)) {
            const rule value = compile_property(compiler, all, NULL);
            const rule key = value ? rule_of_other_names(rules, members, count) : NULL;
            object = join_members(rules, members, count, rule_of_member(rules, key, value));
        }
    }
    free(members);
    json_decref(names);
    return object;
}
