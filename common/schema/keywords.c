/* Which keywords are enforced, and what their values must be. One that no draft makes a constraint is an annotation. */
#include "schema/compiler.h"

#include <math.h>
#include <string.h>

#define LEAP_YEAR "(\\d\\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
#define YEAR "([1-9]\\d\\d\\d|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])"
#define DATE                                                                                                           \
    "(" YEAR "-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|" LEAP_YEAR "-02-"  \
    "29)"
#define HOUR_AND_MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR_AND_MINUTE ":[0-5]\\d(\\.\\d{1,9})?(Z|[+-]" HOUR_AND_MINUTE ")"
#define HEX "[0-9a-fA-F]"
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"

const char *format_pattern(const char *format) {
    static const char *const patterns[][2] = {
        {"date", "^" DATE "$"},
        {"time", "^" TIME "$"},
        {"date-time", "^" DATE "T" TIME "$"},
        {"uuid", "^" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$"},
        {"ipv4", "^" OCTET "(\\." OCTET "){3}$"},
        {"email", "^[\\w+%-]+(\\.[\\w+%-]+)*@([a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*\\.)+[a-zA-Z]{2,}$"},
    };
    for (size_t i = 0; format && i < GGML_COUNTOF(patterns); i++) {
        if (strcmp(format, patterns[i][0]) == 0) return patterns[i][1];
    }
    return NULL;
}

static unsigned type_named(const json_t *name) {
    static const struct {
        const char *name;
        unsigned types;
    } rows[] = {{"null", TYPE_NULL},     {"boolean", TYPE_BOOLEAN}, {"integer", TYPE_INTEGER},
                {"string", TYPE_STRING}, {"array", TYPE_ARRAY},     {"number", TYPE_INTEGER | TYPE_FRACTIONAL},
                {"object", TYPE_OBJECT}};
    for (size_t i = 0; json_is_string(name) && i < GGML_COUNTOF(rows); i++) {
        if (strcmp(json_string_value(name), rows[i].name) == 0) return rows[i].types;
    }
    return 0;
}

unsigned types_named(const json_t *type) {
    unsigned types = type ? type_named(type) : TYPE_ANY;
    for (size_t i = 0; i < json_array_size(type); i++) types |= type_named(json_array_get(type, i));
    return types;
}

static bool is_list_of(const json_t *value, bool (*is_item)(const json_t *)) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!is_item(json_array_get(value, i))) return false;
    }
    return json_is_array(value);
}

static bool is_schema(const json_t *value) { return json_is_object(value) || json_is_boolean(value); }
static bool is_schemas(const json_t *value) { return is_list_of(value, is_schema); }
static bool is_items(const json_t *value) { return is_schema(value) || is_schemas(value); }
static bool is_list(const json_t *value) { return json_is_array(value); }
static bool is_number(const json_t *value) { return json_is_number(value); }
static bool is_type_name(const json_t *value) { return type_named(value) != 0; }
static bool is_type(const json_t *value) { return is_type_name(value) || is_list_of(value, is_type_name); }

static bool is_text(const json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool is_texts(const json_t *value) { return is_list_of(value, is_text); }

static bool is_count(const json_t *value) {
    const double count = json_number_value(value);
    return json_is_number(value) && count >= 0 && count == floor(count);
}

static bool is_schema_by_name(const json_t *value) {
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)value, key, member) {
        if (!is_schema(member)) return false;
    }
    return json_is_object(value);
}

static bool is_in(const char *keyword, const char *list) {
    const size_t length = strlen(keyword);
    for (const char *at = list; *at; at += strspn(at, " ")) {
        const size_t size = strcspn(at, " ");
        if (size == length && memcmp(at, keyword, size) == 0) return true;
        at += size;
    }
    return false;
}

static const struct {
    const char *keywords;
    bool (*is_valid)(const json_t *value);
    const char *complaint;
} enforced[] = {
    {"type", is_type, "expected null, boolean, integer, number, string, array or object, or a list of these"},
    {"properties", is_schema_by_name, "expected an object of schemas"},
    {"additionalProperties additionalItems not", is_schema, "expected a schema"},
    {"items", is_items, "expected a schema"},
    {"prefixItems allOf anyOf oneOf", is_schemas, "expected a list of schemas"},
    {"required", is_texts, "expected a list of strings"},
    {"enum", is_list, "expected a list"},
    {"$ref pattern format", is_text, "expected a string"},
    {"minimum maximum exclusiveMinimum exclusiveMaximum", is_number, "expected a number"},
    {"minLength maxLength minItems maxItems", is_count, "expected a whole number, 0 or more"},
};

static bool is_unenforced(const json_t *schema, const char *keyword, const json_t *value) {
    if (is_in(keyword, "uniqueItems")) return !json_is_false(value);
    if (is_in(keyword, "if")) return json_object_get(schema, "then") || json_object_get(schema, "else");
    if (is_in(keyword, "propertyNames") && json_object_size(value) == 1)
        return types_named(json_object_get(value, "type")) != TYPE_STRING;
    return is_in(keyword, "multipleOf contains minProperties maxProperties patternProperties propertyNames "
                          "dependencies dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties "
                          "$dynamicRef $recursiveRef");
}

bool keywords_check(struct compiler *compiler, const json_t *schema) {
    const char *keyword;
    json_t *value;
    json_object_foreach((json_t *)schema, keyword, value) {
        if (is_unenforced(schema, keyword, value))
            compiler_refuse(compiler, schema, keyword, GGML_ERROR_UNSUPPORTED, "this keyword cannot be enforced");
        for (size_t i = 0; i < GGML_COUNTOF(enforced); i++) {
            if (is_in(keyword, enforced[i].keywords) && !enforced[i].is_valid(value))
                compiler_refuse(compiler, schema, keyword, GGML_ERROR_INVALID, enforced[i].complaint);
        }
    }
    compiler->has_inner_id |= schema != compiler->root && json_is_string(json_object_get(schema, "$id"));
    return !compiler->rules.failed;
}
