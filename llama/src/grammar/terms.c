#include "grammar/terms.h"

#include "vocab/bytes.h"

#include <stdlib.h>

enum { FIRST_TABLE_SIZE = 1024, N_CONSTANTS = 2 };

static term_id *find_slot(const struct terms *terms, const struct term *term) {
    const uint64_t parts = hash_number((uint64_t)term->first << 32 | term->rest);
    const uint64_t hash = hash_number(parts + hash_number((uint64_t)term->min << 32 | term->max) + term->kind);
    for (size_t i = hash >> 32;; i++) {
        term_id *slot = &terms->table[i & (terms->table_size - 1)];
        const struct term *found = &terms->all[*slot];
        if (*slot == TERM_NOTHING || (found->first == term->first && found->rest == term->rest &&
                                      found->min == term->min && found->max == term->max && found->kind == term->kind))
            return slot;
    }
}

static void fill_table(struct terms *terms) {
    for (term_id id = N_CONSTANTS; id < terms->count; id++) *find_slot(terms, &terms->all[id]) = id;
}

static bool resize_table(struct terms *terms, size_t size) {
    term_id *table = ggml_heap_alloc(size, sizeof *table);
    if (!table) return false;
    free(terms->table);
    terms->table = table;
    terms->table_size = size;
    fill_table(terms);
    return true;
}

static bool make_room(struct terms *terms) {
    if (terms->count == MAX_TERMS)
        return ggml_set_error(GGML_ERROR_LIMIT, "the grammar needs over %d terms", MAX_TERMS);
    return GGML_RESERVE(terms->all, terms->capacity, terms->count + 1) &&
           (2 * terms->count < terms->table_size || resize_table(terms, 2 * terms->table_size));
}

static term_id intern(struct terms *terms, struct term term) {
    terms->failed = terms->failed || !make_room(terms);
    if (terms->failed) return TERM_NOTHING;
    term_id *slot = find_slot(terms, &term);
    if (*slot == TERM_NOTHING) {
        *slot = terms->count++;
        terms->all[*slot] = term;
    }
    return *slot;
}

bool terms_init(struct terms *terms) {
    if (!GGML_RESERVE(terms->all, terms->capacity, FIRST_TABLE_SIZE / 2)) return false;
    terms->all[TERM_NOTHING] = (struct term){0};
    terms->all[TERM_EMPTY] = (struct term){.nullable = true};
    terms->count = N_CONSTANTS;
    return resize_table(terms, FIRST_TABLE_SIZE);
}

bool terms_copy(struct terms *copy, const struct terms *terms) {
    *copy = (struct terms){
        .all = ggml_heap_copy(terms->all, terms->count * sizeof *terms->all),
        .count = terms->count,
        .capacity = terms->count,
        .n_permanent = terms->n_permanent,
        .table = ggml_heap_copy(terms->table, terms->table_size * sizeof *terms->table),
        .table_size = terms->table_size,
        .rules = ggml_heap_copy(terms->rules, terms->n_rules * sizeof *terms->rules),
        .n_rules = terms->n_rules,
        .pass = terms->pass,
    };
    return copy->all && copy->table && copy->rules;
}

void terms_free(struct terms *terms) {
    free(terms->all);
    free(terms->table);
    free(terms->rules);
    free(terms->options);
}

term_id term_leaf(struct terms *terms, enum term_kind kind, uint32_t min, uint32_t max) {
    return intern(terms, (struct term){.kind = kind, .min = min, .max = max});
}

term_id term_sequence(struct terms *terms, term_id first, term_id rest) {
    if (first == TERM_NOTHING || rest == TERM_NOTHING) return TERM_NOTHING;
    if (first == TERM_EMPTY || rest == TERM_EMPTY) return first == TERM_EMPTY ? rest : first;
    const bool nullable = terms->all[first].nullable && terms->all[rest].nullable;
    return intern(terms, (struct term){.kind = KIND_SEQUENCE, .first = first, .rest = rest, .nullable = nullable});
}

term_id term_repeat(struct terms *terms, term_id body, uint32_t min, uint32_t max) {
    if (max == 0 || body == TERM_EMPTY) return TERM_EMPTY;
    if (body == TERM_NOTHING) return min ? TERM_NOTHING : TERM_EMPTY;
    if (min == 1 && max == 1) return body;
    const bool nullable = min == 0 || terms->all[body].nullable;
    return intern(terms,
                  (struct term){.kind = KIND_REPEAT, .first = body, .min = min, .max = max, .nullable = nullable});
}

void terms_add_option(struct terms *terms, term_id option) {
    while (option != TERM_NOTHING) {
        if (!GGML_RESERVE(terms->options, terms->options_capacity, terms->n_options + 1)) {
            terms->failed = true;
            return;
        }
        const struct term *term = &terms->all[option];
        terms->options[terms->n_options++] = term->kind == KIND_CHOICE ? term->first : option;
        option = term->kind == KIND_CHOICE ? term->rest : TERM_NOTHING;
    }
}

static int compare_ids(const void *a, const void *b) { return (int)*(const term_id *)a - (int)*(const term_id *)b; }

static term_id prepend_option(struct terms *terms, term_id option, term_id list) {
    const bool nullable = terms->all[option].nullable || terms->all[list].nullable;
    return intern(terms, (struct term){.kind = KIND_CHOICE, .first = option, .rest = list, .nullable = nullable});
}

term_id term_choice(struct terms *terms, size_t first_option) {
    const size_t count = terms->n_options - first_option;
    if (count == 0) return TERM_NOTHING;
    terms->n_options = first_option;
    term_id *options = terms->options + first_option;
    if (count > 1) qsort(options, count, sizeof *options, compare_ids);

    term_id list = options[0];
    for (size_t i = 1; i < count; i++) {
        if (options[i] != options[i - 1]) list = prepend_option(terms, options[i], list);
    }
    return list;
}

term_id term_either(struct terms *terms, term_id one, term_id other) {
    if (one == TERM_NOTHING || other == TERM_NOTHING) return one == TERM_NOTHING ? other : one;
    const term_id latest = terms->all[other].kind == KIND_CHOICE ? terms->all[other].first : other;
    if (terms->all[one].kind != KIND_CHOICE && one > latest) return prepend_option(terms, one, other);
    const size_t first_option = terms->n_options;
    terms_add_option(terms, one);
    terms_add_option(terms, other);
    return term_choice(terms, first_option);
}

/* Terms keep their order, and so choices stay sorted. The table serves first as marks, then as the new numbers. */
term_id terms_collect(struct terms *terms, term_id live) {
    term_id *moved = memset(terms->table, 0, terms->table_size * sizeof *terms->table);
    moved[live] = true;
    for (size_t id = terms->count; id-- > terms->n_permanent;) {
        if (moved[id]) moved[terms->all[id].first] = moved[terms->all[id].rest] = true;
    }
    size_t count = 0;
    for (size_t id = 0; id < terms->count; id++) {
        if (id >= terms->n_permanent && !moved[id]) continue;
        moved[id] = count;
        struct term term = terms->all[id];
        term.first = moved[term.first];
        term.rest = moved[term.rest];
        term.state = term.derived_at = 0;
        terms->all[count++] = term;
    }
    live = moved[live];
    terms->count = count;
    terms->pass = 0;
    terms->failed = false;
    memset(terms->table, 0, terms->table_size * sizeof *terms->table);
    fill_table(terms);
    return live;
}
