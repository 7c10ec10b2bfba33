#include "schema/strings.h"

#include "schema/spelling.h"

#include <stdlib.h>

enum { MAX_PLACES = 1 << 22, MAX_PLACE_RULES = 1 << 17 };

/* A place is a state after a count of characters. Without an upper limit, counting stops at the lower. */
struct place {
    bool live; /* an accepted string passes through it */
    rule rule;
};

struct writer {
    struct rules *rules;
    const struct dfa *dfa;
    struct counts length;
    size_t last_count;
    struct place *places;
    uint32_t *queue; /* the places that have a name, in the order they got it */
    size_t n_queued;
    json_t *characters; /* from a state and its target to the rule of the characters between them */
};

static bool is_surrogates(const struct dfa *dfa, size_t symbol) {
    return dfa->cuts[symbol] >= HIGH_SURROGATES && dfa->cuts[symbol] < AFTER_SURROGATES;
}

/* The live place that a symbol leads to, or NULL. */
static struct place *follow(const struct writer *writer, size_t count, size_t state, size_t symbol) {
    const struct dfa *dfa = writer->dfa;
    if (count == writer->length.max || is_surrogates(dfa, symbol)) return NULL;
    const size_t target = dfa->next[state * dfa->n_symbols + symbol];
    struct place *place = &writer->places[GGML_MIN(count + 1, writer->last_count) * dfa->n_states + target];
    return place->live ? place : NULL;
}

static bool may_end(const struct writer *writer, size_t count, size_t state) {
    return writer->dfa->accepts[state] && count >= writer->length.min;
}

static void find_live_places(struct writer *writer) {
    const struct dfa *dfa = writer->dfa;
    for (size_t count = writer->last_count + 1; count-- > 0;) {
        for (bool again = true; again;) {
            again = false;
            for (size_t state = dfa->n_states; state-- > 0;) {
                struct place *place = &writer->places[count * dfa->n_states + state];
                if (place->live) continue;
                place->live = may_end(writer, count, state);
                for (size_t symbol = 0; symbol < dfa->n_symbols && !place->live; symbol++)
                    place->live = follow(writer, count, state, symbol);
                again |= place->live && count == writer->last_count;
            }
        }
    }
}

static rule name_of(struct writer *writer, struct place *place) {
    if (place->rule) return place->rule;
    if (writer->n_queued == MAX_PLACE_RULES) {
        rules_check(writer->rules, ggml_set_error(GGML_ERROR_LIMIT, "its automaton is too large"));
        return NULL;
    }
    writer->queue[writer->n_queued++] = place - writer->places;
    return place->rule = rule_reserve(writer->rules);
}

/* NULL unless `symbol` is the first that leads from `state` to its target. */
static rule characters_like(struct writer *writer, size_t state, size_t symbol) {
    const struct dfa *dfa = writer->dfa;
    const uint32_t *row = dfa->next + state * dfa->n_symbols, key[] = {state, row[symbol]};
    for (size_t i = symbol; i-- > 0;) {
        if (row[i] == row[symbol] && !is_surrogates(dfa, i)) return NULL;
    }
    const json_t *known = json_object_getn(writer->characters, (const char *)key, sizeof key);
    if (known) return json_string_value(known);

    struct charset set = {0};
    for (size_t i = symbol; i < dfa->n_symbols; i++) {
        if (row[i] == row[symbol]) rules_check(writer->rules, charset_add(&set, dfa->cuts[i], dfa->cuts[i + 1] - 1));
    }
    const rule characters = rule_of_character(writer->rules, &set);
    free(set.ranges);
    rules_check_json(writer->rules, json_object_setn_new_nocheck(writer->characters, (const char *)key, sizeof key,
                                                                 json_string(characters)));
    return characters;
}

static void define_place(struct writer *writer, size_t index) {
    const size_t count = index / writer->dfa->n_states, state = index % writer->dfa->n_states;
    struct text options = {0};
    if (may_end(writer, count, state)) options_add(writer->rules, &options, "[\"]");
    for (size_t symbol = 0; symbol < writer->dfa->n_symbols; symbol++) {
        struct place *target = follow(writer, count, state, symbol);
        const rule characters = target ? characters_like(writer, state, symbol) : NULL;
        const rule rest = characters ? name_of(writer, target) : NULL;
        if (rest) options_add(writer->rules, &options, "%s %s", characters, rest);
    }
    rule_define(writer->rules, writer->places[index].rule, text_string(&options));
    text_free(&options);
}

static rule rule_of_contents(struct rules *rules, const struct dfa *dfa, struct counts length) {
    const size_t last_count = length.max == COUNT_UNBOUNDED ? length.min : length.max;
    const size_t n_places = (last_count + 1) * dfa->n_states;
    if (!rules_check(rules, n_places <= MAX_PLACES || ggml_set_error(GGML_ERROR_LIMIT, "its automaton is too large")))
        return NULL;
    struct writer writer = {.rules = rules, .dfa = dfa, .length = length, .last_count = last_count};
    writer.places = ggml_heap_alloc(n_places, sizeof *writer.places);
    writer.queue = ggml_heap_alloc(n_places, sizeof *writer.queue);
    writer.characters = json_object();
    rule contents = NULL;
    if (writer.places && writer.queue) {
        find_live_places(&writer);
        if (writer.places[0].live) contents = name_of(&writer, &writer.places[0]);
        for (size_t i = 0; i < writer.n_queued && !rules->failed; i++) define_place(&writer, writer.queue[i]);
    } else {
        rules->failed = true;
    }
    free(writer.places);
    free(writer.queue);
    json_decref(writer.characters);
    return contents;
}

rule rule_of_strings(struct rules *rules, const struct dfa *dfa, struct counts length) {
    if (length.min > length.max) return NULL;
    const rule contents =
        dfa ? rule_of_contents(rules, dfa, length) : rule_repeat(rules, rule_of_any_character(rules), length);
    return contents ? rule_printf(rules, "[\"] %s%s", contents, dfa ? "" : " [\"]") : NULL;
}
