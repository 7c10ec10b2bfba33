#include "chat/argument_rules.h"

#include <stdlib.h>
#include <string.h>

#include "chat/calls.h"
#include "schema/schema.h"
#include "util/json.h"

bool gbnf_append_word(struct text *out, const char *text, size_t size) {
    return text_append_string(out, " ") && gbnf_append_literal(out, text, size);
}

static bool word(struct text *out, const char *text) { return gbnf_append_word(out, text, strlen(text)); }

/* The proper starts of the marker, each followed, if `diverges`, by a character that neither continues nor restarts it.
 */
static bool append_starts(struct text *out, const char *marker, bool diverges) {
    bool ok = text_append_string(out, " (");
    for (size_t size = 1; ok && marker[size]; size++) {
        ok = (size == 1 || text_append_string(out, " |")) && gbnf_append_word(out, marker, size) &&
             (!diverges || text_printf(out, " [^\\x%02X\\x%02X]", marker[0], marker[size]));
    }
    return ok && text_append_string(out, diverges ? ")" : ")*");
}

bool gbnf_append_text_through(struct text *out, const char *marker) {
    return text_printf(out, " ([^\\x%02X] |", marker[0]) && append_starts(out, marker, false) &&
           append_starts(out, marker, true) && text_append_string(out, ")*") && append_starts(out, marker, false) &&
           word(out, marker);
}

struct writer {
    struct text *rules; /* finished ones; the rule that is being written is kept apart */
    const struct chat_format *format;
    const json_t *root;
    const char *name;
    size_t n_rules;
    bool is_strict;
};

static bool has_keyword(const json_t *schema, const char *const *keywords, const char **found) {
    while (*keywords && !json_object_get(schema, *keywords)) keywords++;
    return (*found = *keywords);
}

static bool check_enforced(const struct writer *writer, const json_t *schema, const char *const *keywords) {
    const char *found;
    return !writer->is_strict || !has_keyword(schema, keywords, &found) ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s cannot be enforced in the %s format", found,
                          writer->format->name);
}

static const char *const string_keywords[] = {"pattern", "format", "minLength", "maxLength", "$ref", "allOf", NULL};

/* Appends the name of a new rule for the JSON of `schema`, whose references still lead to the root's definitions. */
static bool append_json(struct writer *writer, struct text *rule, const json_t *schema) {
    json_t *copy = json_copy((json_t *)schema);
    json_object_set(copy, "$defs", json_object_get(writer->root, "$defs"));
    json_object_set(copy, "definitions", json_object_get(writer->root, "definitions"));
    const size_t start = rule->size + 1;
    const bool ok = text_printf(rule, " %s-j%zu", writer->name, writer->n_rules++) &&
                    schema_append_rules(writer->rules, copy, rule->data + start);
    json_decref(copy);
    return ok;
}

static bool is_required(const json_t *schema, const char *key) {
    const json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *name = json_string_value(json_array_get(required, i));
        if (name && strcmp(name, key) == 0) return true;
    }
    return false;
}

/* Appends the values of an enum or const as alternatives, with `quote` around the strings. */
static bool append_listed(struct text *rule, const json_t *schema, const char *quote) {
    const json_t *list = json_object_get(schema, "enum"),
                 *value = list ? json_array_get(list, 0) : json_object_get(schema, "const");
    struct text text = {0};
    bool ok = (value || ggml_set_error(GGML_ERROR_INVALID, "enum must be an array of values")) &&
              text_append_string(rule, " (");
    for (size_t i = 0; ok && value; value = json_array_get(list, ++i)) {
        text_truncate(&text, 0);
        ok = (json_is_string(value) ? text_printf(&text, "%s%s%s", quote, json_string_value(value), quote)
                                    : text_append_json(&text, value, false)) &&
             (!i || text_append_string(rule, " |")) && gbnf_append_word(rule, text.data, text.size);
    }
    text_free(&text);
    return ok && text_append_string(rule, ")");
}

static bool is_listed(const json_t *schema) {
    return json_object_get(schema, "enum") || json_object_get(schema, "const");
}

/* `ending` is what follows the value in the spelling. A NULL schema takes any text. */
static bool append_bare_value(struct writer *writer, struct text *rule, const json_t *schema, const char *ending) {
    if (is_listed(schema)) return append_listed(rule, schema, "") && word(rule, ending);
    if (schema && !chat_schema_names_type(schema, "string"))
        return append_json(writer, rule, schema) && word(rule, ending);
    const char *start = ending + (*ending == '\n');
    char *closer = ggml_heap_copy(start, strcspn(start, "\n"));
    const bool ok = closer && check_enforced(writer, schema, string_keywords) &&
                    gbnf_append_text_through(rule, closer) && word(rule, start + strlen(closer));
    free(closer);
    return ok;
}

static bool append_tagged(struct writer *writer, struct text *rule, const char *key, const json_t *schema) {
    const char *spelling = writer->format->argument, *name = strstr(spelling, "%k"), *value = strstr(spelling, "%v");
    return text_append_string(rule, " (") && gbnf_append_word(rule, spelling, name - spelling) &&
           (key ? word(rule, key) : text_append_string(rule, " [^<>\\n]+")) &&
           gbnf_append_word(rule, name + 2, value - name - 2) && append_bare_value(writer, rule, schema, value + 2) &&
           text_append_string(rule, !key                             ? ")*"
                                    : is_required(writer->root, key) ? ")"
                                                                     : ")?");
}

static bool append_all_tagged(struct writer *writer, struct text *rule) {
    const json_t *more = json_object_get(writer->root, "additionalProperties"), *schema;
    const char *key;
    json_object_foreach(json_object_get(writer->root, "properties"), key, schema) {
        if (!append_tagged(writer, rule, key, schema)) return ggml_prefix_error("%s", key);
    }
    return json_is_false(more) ? word(rule, "") : append_tagged(writer, rule, NULL, json_is_object(more) ? more : NULL);
}

static bool append_quoted(struct writer *writer, struct text *rule, const json_t *schema);

static int compare_keys(const void *a, const void *b) {
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

/* Rules `id`-N and `id`-N-more are the members from the Nth on, without and with a comma before them. */
static bool define_member(struct writer *writer, const char *id, size_t n, const char *key, const json_t *object) {
    struct text member = {0};
    const bool is_optional = !is_required(object, key);
    const bool ok =
        word(&member, key) && word(&member, ":") &&
        (append_quoted(writer, &member, json_object_get(json_object_get(object, "properties"), key)) ||
         ggml_prefix_error("%s", key)) &&
        text_printf(writer->rules, "%s-%zu-member ::=%s\n", id, n, member.data) &&
        text_printf(writer->rules, "%s-%zu-more ::= (\",\" %s-%zu-member)%s %s-%zu-more\n", id, n, id, n,
                    is_optional ? "?" : "", id, n + 1) &&
        text_printf(writer->rules, "%s-%zu ::= %s-%zu-member %s-%zu-more", id, n, id, n, id, n + 1) &&
        (is_optional ? text_printf(writer->rules, " | %s-%zu\n", id, n + 1) : text_append_string(writer->rules, "\n"));
    text_free(&member);
    return ok;
}

/* The members come in alphabetical order, as the template writes them. */
static bool append_quoted_object(struct writer *writer, struct text *rule, const json_t *schema) {
    json_t *properties = json_object_get(schema, "properties"), *value;
    const char **keys = ggml_heap_alloc(json_object_size(properties), sizeof *keys), *key;
    char *id = ggml_heap_printf("%s-o%zu", writer->name, writer->n_rules++);
    size_t count = 0;
    bool ok = keys && id;
    if (ok) {
        json_object_foreach(properties, key, value) keys[count++] = key;
        qsort(keys, count, sizeof *keys, compare_keys);
    }
    for (size_t i = 0; ok && i < count; i++) ok = define_member(writer, id, i, keys[i], schema);
    ok = ok && text_printf(writer->rules, "%s-%zu ::= \"\"\n%s-%zu-more ::= \"\"\n", id, count, id, count) &&
         text_printf(rule, " \"{\" %s-0 \"}\"", id);
    free(keys);
    free(id);
    return ok;
}

static bool append_quoted_array(struct writer *writer, struct text *rule, const json_t *items) {
    struct text item = {0};
    const size_t id = writer->n_rules++;
    const char *name = writer->name;
    const bool ok = append_quoted(writer, &item, items) &&
                    text_printf(writer->rules, "%s-a%zu ::=%s\n", name, id, item.data) &&
                    text_printf(rule, " \"[\" (%s-a%zu (\",\" %s-a%zu)*)? \"]\"", name, id, name, id);
    text_free(&item);
    return ok;
}

static bool append_quoted(struct writer *writer, struct text *rule, const json_t *schema) {
    static const char *const unenforced[] = {"minItems", "maxItems", "uniqueItems", "prefixItems",
                                             "anyOf",    "oneOf",    NULL};
    static const char *const scalars[] = {"integer", "number", "boolean", "null"};
    if (is_listed(schema)) return append_listed(rule, schema, writer->format->quote);
    if (!check_enforced(writer, schema, string_keywords) || !check_enforced(writer, schema, unenforced)) return false;
    for (size_t i = 0; i < GGML_COUNTOF(scalars); i++) {
        if (json_member_is(schema, "type", scalars[i])) return append_json(writer, rule, schema);
    }
    if (json_member_is(schema, "type", "array"))
        return append_quoted_array(writer, rule, json_object_get(schema, "items"));
    const bool is_object = json_member_is(schema, "type", "object");
    if (is_object && (json_object_size(json_object_get(schema, "properties")) ||
                      json_is_false(json_object_get(schema, "additionalProperties")))) {
        return append_quoted_object(writer, rule, schema);
    }
    return text_printf(rule, " %s-%s", writer->name,
                       is_object                                  ? "object"
                       : json_member_is(schema, "type", "string") ? "string"
                                                                  : "any");
}

static bool define_any_quoted(const struct writer *writer) {
    static const char any[] =
        "\n@-any ::= @-string | @-object | \"[\" (@-any (\",\" @-any)*)? \"]\" | \"true\" | \"false\""
        " | \"null\" | \"-\"? (\"0\" | [1-9] [0-9]{0,15}) (\".\" [0-9]{1,16})?\n"
        "@-member ::= [^:,{}<> \\t\\r\\n]+ \":\" @-any\n"
        "@-object ::= \"{\" (@-member (\",\" @-member)*)? \"}\"\n";
    struct text *out = writer->rules;
    bool ok = text_printf(out, "%s-string ::=", writer->name) && word(out, writer->format->quote) &&
              gbnf_append_text_through(out, writer->format->quote);
    for (const char *c = any; ok && *c; c++)
        ok = *c == '@' ? text_append_string(out, writer->name) : text_append(out, c, 1);
    return ok;
}

static json_t *close_schema(const json_t *parameters) {
    static const char *const composing[] = {"additionalProperties", "$ref", "allOf", "anyOf", "oneOf", NULL};
    json_t *schema = parameters ? json_copy((json_t *)parameters) : json_object();
    const char *found;
    const bool ok = json_put(schema, "type", json_string("object")) &&
                    (has_keyword(schema, composing, &found) || json_put(schema, "additionalProperties", json_false()));
    return json_keep_if(ok, schema);
}

bool chat_append_argument_rules(struct text *out, const struct chat_format *format, const json_t *parameters,
                                const char *name, bool is_strict) {
    json_t *schema = close_schema(parameters);
    struct writer writer = {.rules = out, .format = format, .root = schema, .name = name, .is_strict = is_strict};
    struct text rule = {0};
    bool ok = schema;
    if (ok && (format->argument || format->quote)) {
        ok = (format->argument ? append_all_tagged(&writer, &rule)
                               : define_any_quoted(&writer) && append_quoted(&writer, &rule, schema)) &&
             text_printf(out, "%s ::=%s\n", name, rule.data);
    } else if (ok) {
        ok = schema_append_rules(out, schema, name);
    }
    text_free(&rule);
    json_decref(schema);
    return ok;
}
