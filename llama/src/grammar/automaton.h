/* A deterministic automaton over bytes, built as far as it is walked. Its states are terms. */
#pragma once

#include "grammar/terms.h"

typedef uint32_t state_id;

enum { STATE_DEAD = 0 };
#define STATE_UNKNOWN UINT32_MAX

struct state {
    term_id term;
    int8_t reach, reach_horizon; /* see plain_text.h; a horizon of 0 means not known */
    uint64_t *mask;              /* the tokens that may follow, once asked for */
};

struct automaton {
    struct terms terms;
    uint8_t byte_class[UINT8_MAX + 1]; /* the grammar treats the bytes of a class alike; each class is a range */
    size_t n_classes;

    struct state *states;
    size_t n_states, states_capacity;
    state_id *next; /* by state and class */
    size_t next_capacity;
    size_t mask_bytes;
};

/* Call it once `terms` holds the grammar. */
bool automaton_start(struct automaton *automaton);
void automaton_free(struct automaton *automaton);

/* After an error these return STATE_DEAD, and `terms.failed` is set. */
state_id automaton_state(struct automaton *automaton, term_id term);
state_id automaton_explore(struct automaton *automaton, state_id state, uint8_t byte);

static inline state_id automaton_step(struct automaton *automaton, state_id state, uint8_t byte) {
    const state_id next = automaton->next[state * automaton->n_classes + automaton->byte_class[byte]];
    return next != STATE_UNKNOWN ? next : automaton_explore(automaton, state, byte);
}

/* Forgets all states if they take much memory or an error has spoiled them. Returns the new number of `live`. */
term_id automaton_tidy(struct automaton *automaton, term_id live);
