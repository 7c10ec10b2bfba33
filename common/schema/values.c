/* The rule for a value under plain keywords: a choice among its possible types. */
#include "schema/compiler.h"
#include "schema/regex.h"
#include "schema/spelling.h"
#include "schema/strings.h"

#include <math.h>

struct counts conjunction_counts(const struct conjunction *all, const char *min_keyword, const char *max_keyword) {
    double min = 0, max = COUNT_UNBOUNDED;
    for (size_t i = 0; i < all->count; i++) {
        const json_t *upper = json_object_get(all->schemas[i], max_keyword);
        min = fmax(min, json_number_value(json_object_get(all->schemas[i], min_keyword)));
        if (upper) max = fmin(max, json_number_value(upper));
    }
    return (struct counts){(size_t)fmin(min, COUNT_UNBOUNDED), (size_t)max};
}

bool scalars_are_equal(const json_t *a, const json_t *b) {
    return json_is_number(a) && json_is_number(b) ? number_value(a) == number_value(b) : json_equal(a, b);
}

static bool is_excepted(const struct conjunction *all, const json_t *scalar) {
    for (size_t i = 0; i < all->count; i++) {
        const json_t *values = json_object_get(all->schemas[i], KEYWORD_EXCEPT);
        for (size_t j = 0; j < json_array_size(values); j++) {
            if (scalars_are_equal(json_array_get(values, j), scalar)) return true;
        }
    }
    return false;
}

/* The part of `range` below its lowest excepted number. */
static struct number_range first_stretch(const struct conjunction *all, struct number_range range) {
    for (size_t i = 0; i < all->count; i++) {
        const json_t *values = json_object_get(all->schemas[i], KEYWORD_EXCEPT);
        for (size_t j = 0; j < json_array_size(values); j++) {
            const json_t *value = json_array_get(values, j);
            if (json_is_number(value) && number_range_has(range, number_value(value)))
                range.high = (struct bound){number_value(value), true};
        }
    }
    return range;
}

static rule compile_stretches(struct compiler *compiler, const struct conjunction *all, struct number_range range,
                              bool integers_only) {
    struct text options = {0};
    for (struct number_range stretch; !compiler->rules.failed; range.low = stretch.high) {
        stretch = first_stretch(all, range);
        options_add_rule(&compiler->rules, &options, rule_of_numbers(&compiler->rules, stretch, integers_only));
        if (stretch.high.value == range.high.value) break;
    }
    return rule_of_options(&compiler->rules, &options);
}

static rule compile_fraction(struct compiler *compiler, const struct conjunction *all, struct number_range range) {
    const struct number_range stretch = first_stretch(all, range);
    if (isinf(stretch.low.value) && isinf(stretch.high.value)) return rule_of_fractions(&compiler->rules);
    for (size_t i = 0; i < all->count; i++) {
        const json_t *source = json_object_get(all->schemas[i], KEYWORD_FRACTIONAL);
        if (source)
            compiler_refuse(compiler, source, "type", GGML_ERROR_UNSUPPORTED,
                            "integers cannot be ruled out of a range");
    }
    return NULL;
}

static void tighten(struct bound *bound, const json_t *limit, bool exclusive, bool is_lower) {
    if (!limit) return;
    const long double value = number_value(limit);
    if (value == bound->value ? exclusive : (value > bound->value) == is_lower)
        *bound = (struct bound){value, exclusive};
}

static rule compile_number(struct compiler *compiler, const struct conjunction *all, unsigned types,
                           const json_t *constant) {
    struct number_range range = {{-INFINITY, false}, {INFINITY, false}};
    for (size_t i = 0; i < all->count; i++) {
        tighten(&range.low, json_object_get(all->schemas[i], "minimum"), false, true);
        tighten(&range.low, json_object_get(all->schemas[i], "exclusiveMinimum"), true, true);
        tighten(&range.high, json_object_get(all->schemas[i], "maximum"), false, false);
        tighten(&range.high, json_object_get(all->schemas[i], "exclusiveMaximum"), true, false);
    }
    if (!constant && !(types & TYPE_INTEGER)) return compile_fraction(compiler, all, range);
    if (!constant) return compile_stretches(compiler, all, range, !(types & TYPE_FRACTIONAL));
    return number_range_has(range, number_value(constant)) ? rule_of_number(&compiler->rules, number_value(constant))
                                                           : NULL;
}

static rule compile_text(struct rules *rules, const struct dfa *dfa, struct counts length, const json_t *constant) {
    if (!constant) return rule_of_strings(rules, dfa, length);
    const char *text = json_string_value(constant);
    const size_t size = json_string_length(constant);
    size_t n_characters = 0;
    for (size_t i = 0; i < size; i++) n_characters += ((uint8_t)text[i] & 0xC0) != 0x80;
    const bool fits = n_characters >= length.min && n_characters <= length.max;
    return fits && (!dfa || dfa_accepts(dfa, text, size)) ? rule_of_text(rules, text, size) : NULL;
}

/* Returns the schema to blame for a failure, or NULL if `schema` says nothing of a string's characters. */
static const json_t *add_conditions(struct nfa *nfa, const json_t *schema) {
    const json_t *unmatched = json_object_get(schema, KEYWORD_UNMATCHED),
                 *values = json_object_get(schema, KEYWORD_EXCEPT);
    const json_t *source = unmatched ? unmatched : schema;
    const char *pattern = json_string_value(json_object_get(source, "pattern"));
    const char *format = format_pattern(json_string_value(json_object_get(schema, "format")));
    if (format) nfa_add_regex(nfa, format, NFA_REQUIRED);
    if (pattern) nfa_add_regex(nfa, pattern, unmatched ? NFA_FORBIDDEN : NFA_REQUIRED);
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (json_is_string(value)) nfa_forbid_text(nfa, json_string_value(value), json_string_length(value));
    }
    return format || pattern || values ? source : NULL;
}

static rule compile_string(struct compiler *compiler, const struct conjunction *all, const json_t *constant) {
    struct nfa nfa = {0};
    const json_t *culprit = NULL;
    for (size_t i = 0; i < all->count && !nfa.failed; i++) {
        const json_t *source = add_conditions(&nfa, all->schemas[i]);
        if (source) culprit = source;
    }
    struct dfa dfa = {0};
    rule result = NULL;
    if (rules_check(&compiler->rules, !culprit || (!nfa.failed && dfa_build(&dfa, &nfa)))) {
        const struct counts length = conjunction_counts(all, "minLength", "maxLength");
        result = compile_text(&compiler->rules, culprit ? &dfa : NULL, length, constant);
    }
    if (culprit && compiler->rules.failed)
        compiler_blame(compiler, culprit, json_object_get(culprit, "pattern") ? "pattern" : "format");
    dfa_free(&dfa);
    nfa_free(&nfa);
    return result;
}

static unsigned type_of(const json_t *scalar) {
    if (json_is_number(scalar))
        return number_value(scalar) == floorl(number_value(scalar)) ? TYPE_INTEGER : TYPE_FRACTIONAL;
    return json_is_string(scalar) ? TYPE_STRING : json_is_boolean(scalar) ? TYPE_BOOLEAN : TYPE_NULL;
}

rule compile_value(struct compiler *compiler, const struct conjunction *all, unsigned types, const json_t *constant) {
    struct rules *rules = &compiler->rules;
    struct text options = {0};
    if (constant) types &= is_excepted(all, constant) ? 0 : type_of(constant);
    if (types & TYPE_STRING) options_add_rule(rules, &options, compile_string(compiler, all, constant));
    if (types & (TYPE_INTEGER | TYPE_FRACTIONAL))
        options_add_rule(rules, &options, compile_number(compiler, all, types, constant));
    if (types & TYPE_OBJECT) options_add_rule(rules, &options, compile_object(compiler, all));
    if (types & TYPE_ARRAY) options_add_rule(rules, &options, compile_array(compiler, all));
    if (types & TYPE_BOOLEAN && !json_is_false(constant) && !is_excepted(all, json_true()))
        options_add(rules, &options, "\"true\"");
    if (types & TYPE_BOOLEAN && !json_is_true(constant) && !is_excepted(all, json_false()))
        options_add(rules, &options, "\"false\"");
    if (types & TYPE_NULL && !is_excepted(all, json_null())) options_add(rules, &options, "\"null\"");
    return rule_of_options(rules, &options);
}
