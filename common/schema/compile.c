/* Resolves references and combinations, until a value has only plain keywords to satisfy. */
#include "schema/compiler.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 512, MAX_STEPS = 1 << 18 };

static const char *const choice_keywords[] = {"const", "enum", "anyOf", "oneOf"};
enum { CHOICE_CONST, CHOICE_ENUM, CHOICE_ANY_OF, CHOICE_ONE_OF, N_CHOICES };

/* What one line of choices has settled. Its schemas are the first `count` of a list that all lines share. */
struct line {
    struct conjunction *all;
    size_t count;
    size_t next_choice; /* counts N_CHOICES for each schema */
    unsigned types;
    const json_t *constant; /* never an array or object */
};

/* The schemas through which one was reached, with no step into the value. */
struct trail {
    const json_t *schema;
    const struct trail *before;
};

static bool conjunction_has(const struct conjunction *all, const json_t *schema) {
    for (size_t i = 0; i < all->count; i++) {
        if (all->schemas[i] == schema) return true;
    }
    return false;
}

void conjunction_add(struct compiler *compiler, struct conjunction *all, const json_t *schema) {
    if (!schema || json_is_true(schema) || conjunction_has(all, schema)) return;
    if (rules_check(&compiler->rules, GGML_RESERVE(all->schemas, all->capacity, all->count + 1)))
        all->schemas[all->count++] = schema;
}

static bool take_step(struct compiler *compiler) {
    if (compiler->rules.failed) return false;
    if (compiler->depth > MAX_DEPTH) {
        return rules_check(&compiler->rules,
                           ggml_set_error(GGML_ERROR_LIMIT, "schemas and choices nest over %d deep", MAX_DEPTH));
    }
    return ++compiler->n_steps <= MAX_STEPS ||
           rules_check(&compiler->rules,
                       ggml_set_error(GGML_ERROR_LIMIT, "its choices have over %d combinations", MAX_STEPS));
}

/* Looks for a schema that applies to a value through itself, which has no meaning. */
static void check_loops(struct compiler *compiler, const json_t *schema, const struct trail *before) {
    static const char *const lists[] = {"allOf", "anyOf", "oneOf"};
    if (!json_is_object(schema) || json_object_getn(compiler->derived, (const char *)&schema, sizeof(void *))) return;
    for (const struct trail *at = before; at; at = at->before) {
        if (at->schema == schema) compiler_refuse(compiler, schema, "$ref", GGML_ERROR_INVALID, "it leads back here");
    }
    if (!take_step(compiler) || !keywords_check(compiler, schema)) return;
    const struct trail trail = {schema, before};
    compiler->depth++;
    if (json_object_get(schema, "$ref")) check_loops(compiler, reference_resolve(compiler, schema), &trail);
    check_loops(compiler, json_object_get(schema, "not"), &trail);
    for (size_t i = 0; i < GGML_COUNTOF(lists); i++) {
        const json_t *list = json_object_get(schema, lists[i]);
        for (size_t j = 0; j < json_array_size(list); j++) check_loops(compiler, json_array_get(list, j), &trail);
    }
    compiler->depth--;
    rules_check_json(&compiler->rules,
                     json_object_setn_nocheck(compiler->derived, (const char *)&schema, sizeof(void *), json_true()));
}

/* Adds a schema, with all that applies whenever it does. */
static void include(struct compiler *compiler, struct line *line, const json_t *schema) {
    line->all->count = line->count;
    if (json_is_false(schema)) line->types = 0;
    check_loops(compiler, schema, NULL);
    if (!json_is_object(schema) || conjunction_has(line->all, schema) || !take_step(compiler)) return;
    conjunction_add(compiler, line->all, schema);
    line->count = line->all->count;
    line->types &= types_named(json_object_get(schema, "type"));
    if (json_object_get(schema, KEYWORD_FRACTIONAL)) line->types &= TYPE_FRACTIONAL;

    compiler->depth++;
    if (json_object_get(schema, "$ref")) include(compiler, line, reference_resolve(compiler, schema));
    const json_t *parts = json_object_get(schema, "allOf"), *unwanted = json_object_get(schema, "not");
    for (size_t i = 0; i < json_array_size(parts); i++) include(compiler, line, json_array_get(parts, i));
    include(compiler, line, schema_of_discriminator(compiler, schema));
    if (unwanted) include(compiler, line, schema_of_opposite(compiler, unwanted));
    compiler->depth--;
}

static rule follow(struct compiler *compiler, struct line line);

static rule follow_with(struct compiler *compiler, struct line line, const json_t *one, const json_t *other) {
    include(compiler, &line, one);
    include(compiler, &line, other);
    return follow(compiler, line);
}

static rule follow_constant(struct compiler *compiler, struct line line, const json_t *value) {
    if (json_is_array(value) || json_is_object(value))
        return follow_with(compiler, line, schema_of_constant(compiler, value), NULL);
    if (line.constant && !scalars_are_equal(line.constant, value)) return NULL;
    line.constant = value;
    return follow(compiler, line);
}

/* Another option needs ruling out only if a value can satisfy both. */
static rule follow_alone(struct compiler *compiler, struct line line, const json_t *options, size_t chosen) {
    include(compiler, &line, json_array_get(options, chosen));
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *other = json_array_get(options, i);
        if (i != chosen && follow_with(compiler, line, other, NULL))
            include(compiler, &line, schema_of_opposite(compiler, other));
    }
    return follow(compiler, line);
}

static rule follow_options(struct compiler *compiler, struct line line, size_t kind, const json_t *options) {
    if (kind == CHOICE_CONST) return follow_constant(compiler, line, options);
    struct text body = {0};
    for (size_t i = 0; i < json_array_size(options) && !compiler->rules.failed; i++) {
        const json_t *option = json_array_get(options, i);
        options_add_rule(&compiler->rules, &body,
                         kind == CHOICE_ENUM     ? follow_constant(compiler, line, option)
                         : kind == CHOICE_ANY_OF ? follow_with(compiler, line, option, NULL)
                                                 : follow_alone(compiler, line, options, i));
    }
    return rule_of_options(&compiler->rules, &body);
}

static rule follow(struct compiler *compiler, struct line line) {
    if (!line.types || !take_step(compiler)) return NULL;
    const json_t *options = NULL;
    size_t kind = 0;
    for (; !options && line.next_choice < line.count * N_CHOICES; line.next_choice++) {
        kind = line.next_choice % N_CHOICES;
        options = json_object_get(line.all->schemas[line.next_choice / N_CHOICES], choice_keywords[kind]);
    }
    line.all->count = line.count;
    compiler->depth++;
    const rule result = options ? follow_options(compiler, line, kind, options)
                                : compile_value(compiler, line.all, line.types, line.constant);
    compiler->depth--;
    return result;
}

static rule compile_anew(struct compiler *compiler, const struct conjunction *given) {
    struct conjunction all = {0};
    struct line line = {.all = &all, .types = TYPE_ANY};
    for (size_t i = 0; i < given->count; i++) include(compiler, &line, given->schemas[i]);
    const rule result = follow(compiler, line);
    free(all.schemas);
    return result;
}

/* The table holds true while a rule is under way, null for one that matches nothing, and otherwise its name. */
static rule compile_once(struct compiler *compiler, const struct conjunction *all) {
    struct rules *rules = &compiler->rules;
    const char *key = all->count ? (const char *)all->schemas : "";
    const size_t size = all->count * sizeof(void *);
    const json_t *known = json_object_getn(compiler->compiled, key, size);
    if (known && !json_is_true(known)) return json_string_value(known);

    rule result = NULL;
    if (known) {
        result = rule_reserve(rules);
    } else if (rules_check_json(rules, json_object_setn_nocheck(compiler->compiled, key, size, json_true()))) {
        result = compile_anew(compiler, all);
        const char *reserved = json_string_value(json_object_getn(compiler->compiled, key, size));
        if (reserved) rule_define(rules, reserved, result ? result : "[]");
        if (reserved) return result;
    }
    json_t *entry = result ? json_string(result) : json_null();
    return rules_check_json(rules, json_object_setn_new_nocheck(compiler->compiled, key, size, entry)) ? result : NULL;
}

rule compile_conjunction(struct compiler *compiler, struct conjunction *all) {
    const rule result = compile_once(compiler, all);
    free(all->schemas);
    return result;
}

bool schema_append_rules(struct text *gbnf, const json_t *schema, const char *name) {
    if (!json_is_object(schema) && !json_is_boolean(schema))
        return ggml_set_error(GGML_ERROR_INVALID, "a schema is an object or a boolean");
    struct compiler compiler = {.root = schema, .compiled = json_object(), .derived = json_object()};
    const size_t old_size = gbnf->size;
    ggml_clear_error();
    rules_init(&compiler.rules, gbnf, name);
    struct conjunction all = {0};
    conjunction_add(&compiler, &all, schema);
    const rule value = compile_conjunction(&compiler, &all);
    if (value) rule_define(&compiler.rules, name, value);
    if (!value && !compiler.rules.failed) ggml_set_error(GGML_ERROR_INVALID, "no value satisfies the schema");

    const bool ok = value && !compiler.rules.failed;
    if (!ok) text_truncate(gbnf, old_size);
    rules_free(&compiler.rules);
    json_decref(compiler.compiled);
    json_decref(compiler.derived);
    return ok;
}
