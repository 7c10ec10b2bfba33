/* A nondeterministic automaton over characters that checks several conditions on a string at once. */
#pragma once

#include "schema/charset.h"

enum { MAX_NFA_NODES = 1 << 18 };

enum nfa_kind {
    NFA_FORK,      /* goes on to `next` and to `other` */
    NFA_CHARACTER, /* takes one of sets[other] */
    NFA_AT_START,
    NFA_AT_END,
    NFA_REQUIRED,  /* a string must end on every such node */
    NFA_FORBIDDEN, /* and on none of these */
};

struct nfa_node {
    enum nfa_kind kind;
    uint32_t next, other;
};

/* Zero-initialise it. Nodes are added from a condition's end towards its start. */
struct nfa {
    struct nfa_node *nodes;
    size_t n_nodes, nodes_capacity;
    struct charset *sets;
    size_t n_sets, sets_capacity;
    uint32_t *starts;
    size_t n_starts, starts_capacity;
    size_t n_required;
    bool failed;
};

void nfa_free(struct nfa *nfa);

/* Both return an index; after an error they return 0 and set `failed`. The second takes over `set`. */
uint32_t nfa_add_node(struct nfa *nfa, enum nfa_kind kind, uint32_t next, uint32_t other);
uint32_t nfa_add_set(struct nfa *nfa, struct charset set);
bool nfa_add_start(struct nfa *nfa, uint32_t node);

/* Adds a node that takes any characters, and goes on to `next`. */
uint32_t nfa_add_anything(struct nfa *nfa, uint32_t next);

/* Rules out one string of valid UTF-8. */
bool nfa_forbid_text(struct nfa *nfa, const char *text, size_t size);
