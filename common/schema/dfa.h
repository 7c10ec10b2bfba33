/* The deterministic form of an automaton. State 0 is the start. */
#pragma once

#include "schema/nfa.h"

enum { MAX_DFA_STATES = 1 << 17 };

/* Zero-initialise it. */
struct dfa {
    uint32_t *cuts; /* symbol i is the characters from cuts[i] to just below cuts[i + 1] */
    size_t n_symbols;
    uint32_t *next; /* by state and symbol */
    bool *accepts;
    size_t n_states, next_capacity, accepts_capacity;
};

bool dfa_build(struct dfa *dfa, const struct nfa *nfa);
void dfa_free(struct dfa *dfa);

/* `text` is valid UTF-8. */
bool dfa_accepts(const struct dfa *dfa, const char *text, size_t size);
