#include "grammar/gbnf.h"

#include "grammar/characters.h"
#include "grammar/source.h"
#include "vocab/bytes.h"

#include <stdlib.h>

enum { MAX_GROUP_DEPTH = 256, FIRST_TABLE_SIZE = 64 };

struct rule_name {
    const char *text; /* in its definition, or else its first use */
    size_t length;
    bool defined;
};

enum progress { UNSEEN, OPEN, SETTLED };

struct parser {
    struct gbnf_source source;
    struct terms *terms;
    struct rule_name *names; /* by rule */
    size_t names_capacity;
    uint32_t *table; /* from a name to its rule, plus one */
    size_t table_size;
    term_id *items; /* of the sequences under construction */
    size_t n_items, items_capacity;
    uint8_t *progress; /* by term */
};

static size_t name_length(const char *text) {
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
}

static uint32_t *find_slot(const struct parser *parser, const char *text, size_t length) {
    for (size_t i = hash_bytes(text, length) >> 32;; i++) {
        uint32_t *slot = &parser->table[i & (parser->table_size - 1)];
        if (!*slot) return slot;
        const struct rule_name *name = &parser->names[*slot - 1];
        if (name->length == length && memcmp(name->text, text, length) == 0) return slot;
    }
}

static bool make_room_for_rule(struct parser *parser) {
    struct terms *terms = parser->terms;
    if (!GGML_RESERVE(parser->names, parser->names_capacity, terms->n_rules + 1) ||
        !GGML_RESERVE(terms->rules, terms->rules_capacity, terms->n_rules + 1))
        return false;
    if (2 * terms->n_rules < parser->table_size) return true;
    free(parser->table);
    parser->table_size = GGML_MAX(2 * parser->table_size, FIRST_TABLE_SIZE);
    parser->table = ggml_heap_alloc(parser->table_size, sizeof *parser->table);
    for (size_t i = 0; parser->table && i < terms->n_rules; i++)
        *find_slot(parser, parser->names[i].text, parser->names[i].length) = i + 1;
    return parser->table;
}

static term_id read_rule_name(struct parser *parser) {
    struct terms *terms = parser->terms;
    const char *text = parser->source.at;
    const size_t length = name_length(text);
    parser->source.at += length;
    terms->failed = terms->failed || !make_room_for_rule(parser);
    if (terms->failed) return TERM_NOTHING;
    uint32_t *slot = find_slot(parser, text, length);
    if (!*slot) {
        parser->names[terms->n_rules] = (struct rule_name){text, length, false};
        *slot = ++terms->n_rules;
    }
    return term_leaf(terms, KIND_RULE, *slot - 1, 0);
}

static term_id read_choice(struct parser *parser, unsigned depth);

static term_id read_group(struct parser *parser, unsigned depth) {
    struct gbnf_source *source = &parser->source;
    const char *opening = source->at++;
    if (depth == MAX_GROUP_DEPTH) return source_fail(source, opening, "groups nest over %d deep", MAX_GROUP_DEPTH);
    const term_id group = read_choice(parser, depth + 1);
    return source_take(source, ")") ? group : source_fail(source, opening, "this ( is never closed");
}

static term_id read_atom(struct parser *parser, unsigned depth) {
    struct gbnf_source *source = &parser->source;
    switch (*source->at) {
    case '"': return source_read_literal(source);
    case '[': return source_read_class(source);
    case '<':
    case '!': return source_read_token(source);
    case '(': return read_group(parser, depth);
    case '.': source->at++; return term_of_characters(parser->terms, NULL, 0, true);
    default:
        if (name_length(source->at)) return read_rule_name(parser);
        return source_fail(source, source->at, "expected a rule's name, a literal, a class, a token or a group");
    }
}

static term_id read_counts(struct parser *parser, term_id body, bool line_ends) {
    struct gbnf_source *source = &parser->source;
    const char *opening = source->at++;
    uint32_t min = 0, max = REPEAT_UNBOUNDED;
    source_skip_space(source, line_ends);
    bool has_count = source_take_number(source, &min);
    source_skip_space(source, line_ends);
    if (source_take(source, ",")) {
        source_skip_space(source, line_ends);
        has_count |= source_take_number(source, &max);
        source_skip_space(source, line_ends);
    } else {
        max = min;
    }
    if (!has_count || !source_take(source, "}")) return source_fail(source, opening, "expected {m}, {m,} or {m,n}");
    if (max < min) return source_fail(source, opening, "the upper count is below the lower");
    return term_repeat(parser->terms, body, min, max);
}

static term_id read_item(struct parser *parser, unsigned depth) {
    struct gbnf_source *source = &parser->source;
    term_id item = read_atom(parser, depth);
    while (!parser->terms->failed) {
        source_skip_space(source, depth > 0);
        const char mark = *source->at;
        if (mark == '{') {
            item = read_counts(parser, item, depth > 0);
        } else if (source_take(source, "*") || source_take(source, "+") || source_take(source, "?")) {
            item = term_repeat(parser->terms, item, mark == '+', mark == '?' ? 1 : REPEAT_UNBOUNDED);
        } else {
            break;
        }
    }
    return item;
}

static term_id read_sequence(struct parser *parser, unsigned depth) {
    const size_t first_item = parser->n_items;
    while (!parser->terms->failed && !strchr("|)\r\n", *parser->source.at)) {
        const term_id item = read_item(parser, depth);
        if (GGML_RESERVE(parser->items, parser->items_capacity, parser->n_items + 1)) {
            parser->items[parser->n_items++] = item;
        } else {
            parser->terms->failed = true;
        }
    }
    term_id sequence = TERM_EMPTY;
    while (parser->n_items > first_item)
        sequence = term_sequence(parser->terms, parser->items[--parser->n_items], sequence);
    return sequence;
}

static term_id read_choice(struct parser *parser, unsigned depth) {
    const size_t first_option = parser->terms->n_options;
    do {
        source_skip_space(&parser->source, true);
        terms_add_option(parser->terms, read_sequence(parser, depth));
        source_skip_space(&parser->source, true);
    } while (!parser->terms->failed && source_take(&parser->source, "|"));
    return term_choice(parser->terms, first_option);
}

static void read_rule(struct parser *parser) {
    struct gbnf_source *source = &parser->source;
    const char *name = source->at;
    if (!name_length(name)) source_fail(source, name, "expected a rule's name");
    const term_id reference = read_rule_name(parser);
    source_skip_space(source, false);
    if (!source_take(source, "::=")) source_fail(source, source->at, "expected ::=");
    const term_id body = read_choice(parser, 0);
    if (parser->terms->failed) return;
    const uint32_t rule = parser->terms->all[reference].min;
    parser->terms->rules[rule] = body;
    parser->names[rule] = (struct rule_name){name, name_length(name), true};
}

static bool fail_at_rule(struct parser *parser, uint32_t rule, const char *fault) {
    const struct rule_name *name = &parser->names[rule];
    return source_fail(&parser->source, name->text, "the rule '%.*s' %s", (int)name->length, name->text, fault);
}

/* Finds whether a term is nullable, which was unknown while rules were missing. It follows the paths that a derivative
 * does, so meeting an open rule is left recursion. */
static bool settle(struct parser *parser, term_id id, unsigned depth) {
    struct terms *terms = parser->terms;
    struct term *term = &terms->all[id];
    if (parser->progress[id] == SETTLED || terms->failed) return term->nullable;
    if (depth == MAX_TERM_DEPTH)
        return source_fail(&parser->source, parser->source.start, "rules start over %d deep", MAX_TERM_DEPTH);
    if (term->kind == KIND_RULE) {
        if (parser->progress[id] == OPEN) return fail_at_rule(parser, term->min, "is left-recursive");
        parser->progress[id] = OPEN;
        term->nullable = settle(parser, terms->rules[term->min], depth + 1);
    } else if (term->kind == KIND_SEQUENCE) {
        term->nullable = settle(parser, term->first, depth + 1) && settle(parser, term->rest, depth + 1);
    } else if (term->kind == KIND_REPEAT) {
        term->nullable = settle(parser, term->first, depth + 1) || term->min == 0;
    } else if (term->kind == KIND_CHOICE) {
        term_id list = id;
        for (; terms->all[list].kind == KIND_CHOICE && parser->progress[list] != SETTLED; list = terms->all[list].rest)
            term->nullable |= settle(parser, terms->all[list].first, depth + 1);
        term->nullable |= settle(parser, list, depth + 1);
    }
    parser->progress[id] = SETTLED;
    return term->nullable;
}

static bool check_rules(struct parser *parser) {
    struct terms *terms = parser->terms;
    for (uint32_t rule = 0; rule < terms->n_rules; rule++) {
        if (!parser->names[rule].defined) return fail_at_rule(parser, rule, "is not defined");
    }
    parser->progress = ggml_heap_alloc(terms->count, sizeof *parser->progress);
    if (!parser->progress) return false;
    for (term_id id = 0; id < terms->count; id++) settle(parser, id, 0);
    return !terms->failed;
}

static bool find_root(struct parser *parser, const char *name, term_id *root) {
    const uint32_t slot = parser->table ? *find_slot(parser, name, strlen(name)) : 0;
    if (!slot) return ggml_set_error(GGML_ERROR_INVALID, "there is no rule '%s'", name);
    *root = parser->terms->rules[slot - 1];
    return true;
}

bool gbnf_parse(struct terms *terms, const struct llama_vocab *vocab, const char *text, const char *root_name,
                term_id *root) {
    struct parser parser = {.source = {text, text, vocab, terms}, .terms = terms};
    if (source_take(&parser.source, "\xEF\xBB\xBF")) parser.source.start = parser.source.at;
    source_skip_space(&parser.source, true);
    while (*parser.source.at && !terms->failed) read_rule(&parser);
    const bool ok = !terms->failed && check_rules(&parser) && find_root(&parser, root_name, root);
    terms->n_permanent = terms->count;
    free(parser.names);
    free(parser.table);
    free(parser.items);
    free(parser.progress);
    return ok;
}
