#include "schema/spelling.h"

#include <ctype.h>
#include <string.h>

static const char escaped_characters[] = "\"\\\b\f\n\r\t/", escape_letters[] = "\"\\bfnrt/";

/* The `n_digits` hexadecimal digits, in either case, of a number from `low` to `high`. */
static rule rule_of_hex(struct rules *rules, uint32_t low, uint32_t high, unsigned n_digits) {
    if (n_digits == 0) return "\"\"";
    const uint32_t unit = 1U << 4 * (n_digits - 1);
    struct text options = {0};
    for (uint32_t end; low <= high; low = end + 1) {
        const bool whole_units = low % unit == 0 && low + unit - 1 <= high;
        end = whole_units ? (high + 1) / unit * unit - 1 : GGML_MIN(high, low | (unit - 1));
        char class[32] = {0};
        for (uint32_t digit = low / unit; digit <= end / unit; digit++)
            snprintf(class + strlen(class), 3, digit < 10 ? "%x" : "%x%X", digit, digit);
        options_add(rules, &options, "[%s] %s", class, rule_of_hex(rules, low % unit, end % unit, n_digits - 1));
    }
    return rule_of_options(rules, &options);
}

static struct code_range clip(struct code_range range, uint32_t low, uint32_t high) {
    return (struct code_range){GGML_MAX(range.low, low), GGML_MIN(range.high, high)};
}

static void add_units(struct rules *rules, struct text *options, struct code_range range) {
    if (range.low <= range.high) options_add_rule(rules, options, rule_of_hex(rules, range.low, range.high, 4));
}

static void add_pairs(struct rules *rules, struct text *options, struct code_range range) {
    enum { UNIT = 1 << SURROGATE_BITS };
    for (uint32_t low = range.low, end; low <= range.high; low = end + 1) {
        const bool whole_units = low % UNIT == 0 && low + UNIT - 1 <= range.high;
        end = whole_units ? (range.high + 1) / UNIT * UNIT - 1 : GGML_MIN(range.high, low | (UNIT - 1));
        const uint32_t base = HIGH_SURROGATES - FIRST_PAIRED_CODE / UNIT;
        const rule first = rule_of_hex(rules, base + low / UNIT, base + end / UNIT, 4);
        const rule second = rule_of_hex(rules, LOW_SURROGATES + low % UNIT, LOW_SURROGATES + end % UNIT, 4);
        options_add(rules, options, "%s \"\\\\u\" %s", first, second);
    }
}

/* Printable ASCII has a \u form only where any character may stand: a date in escapes would be valid, but useless. */
static rule rule_of_unicode_escape(struct rules *rules, const struct charset *set) {
    const bool is_any = set->count == 1 && set->ranges[0].low == 0 && set->ranges[0].high == LAST_CODE;
    struct text options = {0};
    for (size_t i = 0; i < set->count; i++) {
        add_units(rules, &options, clip(set->ranges[i], 0, is_any ? '~' : ' ' - 1));
        add_units(rules, &options, clip(set->ranges[i], '~' + 1, HIGH_SURROGATES - 1));
        add_units(rules, &options, clip(set->ranges[i], AFTER_SURROGATES, FIRST_PAIRED_CODE - 1));
        add_pairs(rules, &options, clip(set->ranges[i], FIRST_PAIRED_CODE, LAST_CODE));
    }
    return rule_of_options(rules, &options);
}

static void add_unescaped(struct rules *rules, struct text *options, const struct charset *set) {
    static const struct code_range unescaped[] = {{' ', '"' - 1}, {'"' + 1, '\\' - 1}, {'\\' + 1, LAST_CODE}};
    struct text class = {0};
    for (size_t i = 0; i < set->count; i++) {
        for (size_t j = 0; j < GGML_COUNTOF(unescaped); j++) {
            const struct code_range range = clip(set->ranges[i], unescaped[j].low, unescaped[j].high);
            const char *format = range.high <= UINT8_MAX ? "\\x%02X-\\x%02X" : "\\U%08X-\\U%08X";
            if (range.low <= range.high) rules_check(rules, text_printf(&class, format, range.low, range.high));
        }
    }
    if (class.size) options_add(rules, options, "[%s]", class.data);
    text_free(&class);
}

rule rule_of_character(struct rules *rules, const struct charset *set) {
    struct text options = {0};
    add_unescaped(rules, &options, set);
    for (size_t i = 0; escaped_characters[i]; i++) {
        if (charset_has(set, (uint32_t)escaped_characters[i]))
            options_add(rules, &options, "\"\\\\\\x%02X\"", escape_letters[i]);
    }
    const rule unicode_escape = rule_of_unicode_escape(rules, set);
    if (unicode_escape) options_add(rules, &options, "\"\\\\u\" %s", unicode_escape);
    return rule_of_options(rules, &options);
}

rule rule_of_any_character(struct rules *rules) {
    const struct charset all = {.ranges = &(struct code_range){0, LAST_CODE}, .count = 1};
    if (!rules->any_character) rules->any_character = rule_of_character(rules, &all);
    return rules->any_character;
}

/* A literal ends after each punctuation mark, so that none spells a control token, which the output would not show. */
rule rule_of_text(struct rules *rules, const char *text, size_t size) {
    json_t *string = json_stringn(text, size);
    struct text json = {0}, body = {0};
    const size_t length = json_dumpb(string, NULL, 0, JSON_ENCODE_ANY);
    if (rules_check_json(rules, length == 0) && rules_check(rules, GGML_RESERVE(json.data, json.capacity, length)))
        json.size = json_dumpb(string, json.data, length, JSON_ENCODE_ANY);
    for (size_t start = 0, end = 1; end <= json.size; end++) {
        if (!ispunct((uint8_t)json.data[end - 1])) continue;
        rules_check(rules, gbnf_append_literal(&body, json.data + start, end - start));
        start = end;
    }
    json_decref(string);
    text_free(&json);
    return rule_of_options(rules, &body);
}
