#include "grammar/automaton.h"

#include "grammar/derive.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CACHE_BYTES = 16 << 20 };

static bool add_state(struct automaton *automaton, term_id term) {
    const size_t count = automaton->n_states + 1, n_classes = automaton->n_classes;
    if (!GGML_RESERVE(automaton->states, automaton->states_capacity, count) ||
        !GGML_RESERVE(automaton->next, automaton->next_capacity, count * n_classes))
        return false;
    const state_id state = automaton->n_states++;
    automaton->states[state] = (struct state){.term = term};
    memset(automaton->next + state * n_classes, UINT8_MAX, n_classes * sizeof *automaton->next);
    automaton->terms.all[term].state = state;
    return true;
}

bool automaton_start(struct automaton *automaton) {
    bool starts_class[UINT8_MAX + 2] = {false};
    for (struct term *term = automaton->terms.all; term < automaton->terms.all + automaton->terms.count; term++) {
        if (term->kind == KIND_BYTES) starts_class[term->min] = starts_class[term->max + 1] = true;
        term->state = STATE_DEAD;
    }
    for (size_t byte = 1; byte <= UINT8_MAX; byte++)
        automaton->byte_class[byte] = automaton->byte_class[byte - 1] + starts_class[byte];
    automaton->n_classes = automaton->byte_class[UINT8_MAX] + 1;
    return add_state(automaton, TERM_NOTHING);
}

static void free_masks(struct automaton *automaton) {
    for (size_t i = 0; i < automaton->n_states; i++) {
        free(automaton->states[i].mask);
        automaton->states[i].mask = NULL;
    }
    automaton->mask_bytes = 0;
}

void automaton_free(struct automaton *automaton) {
    free_masks(automaton);
    free(automaton->states);
    free(automaton->next);
    terms_free(&automaton->terms);
}

state_id automaton_state(struct automaton *automaton, term_id term) {
    const bool is_new = term != TERM_NOTHING && automaton->terms.all[term].state == STATE_DEAD;
    if (is_new && !add_state(automaton, term)) automaton->terms.failed = true;
    return automaton->terms.all[term].state;
}

state_id automaton_explore(struct automaton *automaton, state_id state, uint8_t byte) {
    struct byte_span alike;
    const term_id derivative = derive_by_byte(&automaton->terms, automaton->states[state].term, byte, &alike);
    const state_id next = automaton_state(automaton, derivative);
    state_id *row = automaton->next + state * automaton->n_classes;
    for (size_t i = automaton->byte_class[alike.low]; i <= automaton->byte_class[alike.high]; i++) row[i] = next;
    return next;
}

term_id automaton_tidy(struct automaton *automaton, term_id live) {
    struct terms *terms = &automaton->terms;
    const size_t bytes = automaton->mask_bytes + automaton->n_states * automaton->n_classes * sizeof(state_id) +
                         (terms->count - terms->n_permanent) * sizeof(struct term);
    if (bytes < MAX_CACHE_BYTES && !terms->failed) return live;
    free_masks(automaton);
    automaton->n_states = STATE_DEAD + 1;
    return terms_collect(terms, live);
}
