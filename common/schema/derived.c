/* Schemas made from others, so that constants and negations need no compiler of their own. */
#include "schema/compiler.h"

#include <string.h>

/* Takes over `schema`, and gives it again for the same purpose and source, so that recursion finds its own rule. */
static const json_t *remember(struct compiler *compiler, const void *const key[2], json_t *schema) {
    const json_t *known = json_object_getn(compiler->derived, (const char *)key, 2 * sizeof *key);
    if (known) {
        json_decref(schema);
        return known;
    }
    const int status = json_object_setn_new_nocheck(compiler->derived, (const char *)key, 2 * sizeof *key, schema);
    return rules_check_json(&compiler->rules, status) ? schema : NULL;
}

static void append(struct compiler *compiler, json_t *list, json_t *item) {
    rules_check_json(&compiler->rules, json_array_append_new(list, item));
}

const json_t *schema_of_constant(struct compiler *compiler, const json_t *array_or_object) {
    json_t *list = json_array(), *properties = json_object(), *value;
    const char *name;
    size_t index;
    json_array_foreach(array_or_object, index, value) append(compiler, list, json_pack("{sO}", "const", value));
    json_object_foreach((json_t *)array_or_object, name, value) {
        append(compiler, list, json_string(name));
        rules_check_json(&compiler->rules, json_object_set_new(properties, name, json_pack("{sO}", "const", value)));
    }
    json_t *schema = json_is_array(array_or_object)
                         ? json_pack("{ss sO sI sb}", "type", "array", "prefixItems", list, "minItems",
                                     (json_int_t)json_array_size(list), "items", false)
                         : json_pack("{ss sO sO sb}", "type", "object", "properties", properties, "required", list,
                                     "additionalProperties", false);
    json_decref(list);
    json_decref(properties);
    return remember(compiler, (const void *[]){array_or_object, NULL}, schema);
}

const json_t *schema_of_discriminator(struct compiler *compiler, const json_t *schema) {
    const char *name = json_string_value(json_object_get(json_object_get(schema, "discriminator"), "propertyName"));
    return name ? remember(compiler, (const void *[]){schema, schema}, json_pack("{s[s]}", "required", name)) : NULL;
}

static bool add_broken_limit(struct compiler *compiler, json_t *ways, const char *keyword, json_t *value) {
    static const struct {
        const char *keyword, *type, *opposite;
        int step;
    } limits[] = {
        {"minimum", "number", "exclusiveMaximum", 0}, {"exclusiveMinimum", "number", "maximum", 0},
        {"maximum", "number", "exclusiveMinimum", 0}, {"exclusiveMaximum", "number", "minimum", 0},
        {"minLength", "string", "maxLength", -1},     {"maxLength", "string", "minLength", 1},
        {"minItems", "array", "maxItems", -1},        {"maxItems", "array", "minItems", 1},
    };
    for (size_t i = 0; i < GGML_COUNTOF(limits); i++) {
        if (strcmp(keyword, limits[i].keyword) != 0) continue;
        const double count = json_number_value(value) + limits[i].step;
        if (limits[i].step && count < 0) return true;
        append(compiler, ways,
               json_pack("{ss so}", "type", limits[i].type, limits[i].opposite,
                         limits[i].step ? json_real(count) : json_incref(value)));
        return true;
    }
    return false;
}

static void add_private(struct compiler *compiler, json_t *ways, json_t *way, const char *keyword,
                        const json_t *value) {
    rules_check_json(&compiler->rules, json_object_set_nocheck(way, keyword, (json_t *)value));
    append(compiler, ways, way);
}

static bool add_other_values(struct compiler *compiler, json_t *ways, json_t *values) {
    bool all_scalar = true;
    for (size_t i = 0; i < json_array_size(values); i++)
        all_scalar &= !json_is_array(json_array_get(values, i)) && !json_is_object(json_array_get(values, i));
    add_private(compiler, ways, json_object(), KEYWORD_EXCEPT, values);
    json_decref(values);
    return all_scalar;
}

static void add_other_types(struct compiler *compiler, json_t *ways, const json_t *schema) {
    const unsigned types = types_named(json_object_get(schema, "type"));
    static const char *const names[] = {"null", "boolean", "number", "string", "array", "object"};
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        json_t *way = json_pack("{ss}", "type", names[i]);
        if (!(types_named(json_object_get(way, "type")) & types)) append(compiler, ways, json_incref(way));
        json_decref(way);
    }
    if ((types & (TYPE_INTEGER | TYPE_FRACTIONAL)) == TYPE_INTEGER)
        add_private(compiler, ways, json_object(), KEYWORD_FRACTIONAL, schema);
}

/* Adds the ways in which a value can break one keyword. Returns false if we cannot list them. */
static bool add_ways(struct compiler *compiler, json_t *ways, const json_t *schema, const char *keyword,
                     json_t *value) {
    static const char *const others[] = {"items", "prefixItems", "additionalProperties", "oneOf", "discriminator"};
    const char *name;
    size_t index;
    json_t *item;
    if (strcmp(keyword, "const") == 0) return add_other_values(compiler, ways, json_pack("[O]", value));
    if (strcmp(keyword, "enum") == 0) return add_other_values(compiler, ways, json_incref(value));
    if (strcmp(keyword, "format") == 0) return !format_pattern(json_string_value(value));
    if (strcmp(keyword, "type") == 0) {
        add_other_types(compiler, ways, schema);
    } else if (strcmp(keyword, "pattern") == 0) {
        add_private(compiler, ways, json_pack("{ss}", "type", "string"), KEYWORD_UNMATCHED, schema);
    } else if (strcmp(keyword, "not") == 0) {
        append(compiler, ways, json_incref(value));
    } else if (strcmp(keyword, "$ref") == 0) {
        append(compiler, ways, json_pack("{sO}", "not", reference_resolve(compiler, schema)));
    } else if (strcmp(keyword, "allOf") == 0) {
        json_array_foreach(value, index, item) append(compiler, ways, json_pack("{sO}", "not", item));
    } else if (strcmp(keyword, "anyOf") == 0) {
        json_t *all = json_array();
        json_array_foreach(value, index, item) append(compiler, all, json_pack("{sO}", "not", item));
        append(compiler, ways, json_pack("{so}", "allOf", all));
    } else if (strcmp(keyword, "required") == 0) {
        json_array_foreach(value, index, item) {
            append(compiler, ways, json_pack("{ss s{sb}}", "type", "object", "properties", json_string_value(item), 0));
        }
    } else if (strcmp(keyword, "properties") == 0) {
        json_object_foreach(value, name, item) {
            append(
                compiler, ways,
                json_pack("{ss s[s] s{s{sO}}}", "type", "object", "required", name, "properties", name, "not", item));
        }
    } else if (!add_broken_limit(compiler, ways, keyword, value)) {
        for (size_t i = 0; i < GGML_COUNTOF(others); i++) {
            if (strcmp(keyword, others[i]) == 0) return false;
        }
    }
    return true;
}

const json_t *schema_of_opposite(struct compiler *compiler, const json_t *schema) {
    if (json_is_boolean(schema)) return json_boolean(json_is_false(schema));
    if (!keywords_check(compiler, schema)) return NULL;
    json_t *ways = json_array(), *value;
    const char *keyword;
    json_object_foreach((json_t *)schema, keyword, value) {
        if (add_ways(compiler, ways, schema, keyword, value)) continue;
        compiler_refuse(compiler, schema, keyword, GGML_ERROR_UNSUPPORTED,
                        "it cannot be ruled out, as not or a oneOf with overlapping options requires");
    }
    return remember(compiler, (const void *[]){NULL, schema}, json_pack("{so}", "anyOf", ways));
}
