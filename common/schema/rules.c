#include "schema/rules.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_GRAMMAR_BYTES = 32 << 20 };

bool rules_check(struct rules *rules, bool ok) {
    rules->failed |= !ok;
    return !rules->failed;
}

bool rules_check_json(struct rules *rules, int status) {
    return !rules->failed && rules_check(rules, status == 0 || ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory"));
}

bool rules_init(struct rules *rules, struct text *out, const char *prefix) {
    *rules = (struct rules){.out = out, .prefix = prefix, .names = json_array(), .by_body = json_object()};
    return rules_check_json(rules, !rules->names || !rules->by_body);
}

void rules_free(struct rules *rules) {
    json_decref(rules->names);
    json_decref(rules->by_body);
}

static json_t *new_name(struct rules *rules) {
    json_t *name = json_sprintf("%s-%zu", rules->prefix, json_array_size(rules->names));
    return rules_check_json(rules, json_array_append_new(rules->names, name)) ? name : NULL;
}

rule rule_reserve(struct rules *rules) { return json_string_value(new_name(rules)); }

void rule_define(struct rules *rules, rule name, const char *body) {
    if (rules->failed || !rules_check(rules, text_printf(rules->out, "%s ::= %s\n", name, body))) return;
    if (rules->out->size <= MAX_GRAMMAR_BYTES) return;
    rules_check(rules, ggml_set_error(GGML_ERROR_LIMIT, "the grammar would be over %d MiB", MAX_GRAMMAR_BYTES >> 20));
}

static rule rule_of_body(struct rules *rules, const char *body) {
    if (rules->failed) return NULL;
    json_t *name = json_object_get(rules->by_body, body);
    if (name) return json_string_value(name);
    name = new_name(rules);
    rule_define(rules, json_string_value(name), body);
    return rules_check_json(rules, json_object_set_nocheck(rules->by_body, body, name)) ? json_string_value(name)
                                                                                        : NULL;
}

static void add_option(struct rules *rules, struct text *options, const char *format, va_list arguments) {
    json_t *option = rules->failed ? NULL : json_vsprintf(format, arguments);
    if (rules_check_json(rules, !option))
        rules_check(rules, text_printf(options, "%s%s", options->size ? " | " : "", json_string_value(option)));
    json_decref(option);
}

void options_add(struct rules *rules, struct text *options, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_option(rules, options, format, arguments);
    va_end(arguments);
}

void options_add_rule(struct rules *rules, struct text *options, rule option) {
    if (option) options_add(rules, options, "%s", option);
}

rule rule_of_options(struct rules *rules, struct text *options) {
    const rule name = options->size ? rule_of_body(rules, options->data) : NULL;
    text_free(options);
    return name;
}

rule rule_printf(struct rules *rules, const char *format, ...) {
    struct text body = {0};
    va_list arguments;
    va_start(arguments, format);
    add_option(rules, &body, format, arguments);
    va_end(arguments);
    return rule_of_options(rules, &body);
}

rule rule_repeat(struct rules *rules, rule body, struct counts counts) {
    if (counts.min > counts.max || (!body && counts.min)) return NULL;
    if (!body) return rule_printf(rules, "\"\"");
    if (counts.max == COUNT_UNBOUNDED) return rule_printf(rules, "%s{%zu,}", body, counts.min);
    return rule_printf(rules, "%s{%zu,%zu}", body, counts.min, counts.max);
}

rule rule_of_space(struct rules *rules) { return rule_of_body(rules, "(\" \" | \"\\n\" [ \\t]{0,40})?"); }

bool gbnf_append_literal(struct text *gbnf, const char *bytes, size_t size) {
    bool ok = text_append_string(gbnf, "\"");
    for (const char *at = bytes; ok && at < bytes + size; at++) {
        const bool needs_escape = (uint8_t)*at < ' ' || *at == '"' || *at == '\\';
        ok = needs_escape ? text_printf(gbnf, "\\x%02X", *at) : text_append(gbnf, at, 1);
    }
    return ok && text_append_string(gbnf, "\"");
}
