#include "schema/nfa.h"

#include <stdlib.h>
#include <utf8proc.h>

void nfa_free(struct nfa *nfa) {
    for (size_t i = 0; i < nfa->n_sets; i++) free(nfa->sets[i].ranges);
    free(nfa->sets);
    free(nfa->nodes);
    free(nfa->starts);
}

uint32_t nfa_add_node(struct nfa *nfa, enum nfa_kind kind, uint32_t next, uint32_t other) {
    if (!nfa->failed && nfa->n_nodes == MAX_NFA_NODES)
        nfa->failed = !ggml_set_error(GGML_ERROR_LIMIT, "it expands to over %d steps", MAX_NFA_NODES);
    nfa->failed = nfa->failed || !GGML_RESERVE(nfa->nodes, nfa->nodes_capacity, nfa->n_nodes + 1);
    if (nfa->failed) return 0;
    nfa->n_required += kind == NFA_REQUIRED;
    nfa->nodes[nfa->n_nodes] = (struct nfa_node){kind, next, other};
    return nfa->n_nodes++;
}

uint32_t nfa_add_set(struct nfa *nfa, struct charset set) {
    nfa->failed = nfa->failed || !GGML_RESERVE(nfa->sets, nfa->sets_capacity, nfa->n_sets + 1);
    if (nfa->failed) {
        free(set.ranges);
        return 0;
    }
    nfa->sets[nfa->n_sets] = set;
    return nfa->n_sets++;
}

bool nfa_add_start(struct nfa *nfa, uint32_t node) {
    nfa->failed = nfa->failed || !GGML_RESERVE(nfa->starts, nfa->starts_capacity, nfa->n_starts + 1);
    if (!nfa->failed) nfa->starts[nfa->n_starts++] = node;
    return !nfa->failed;
}

static uint32_t add_range(struct nfa *nfa, uint32_t low, uint32_t high, uint32_t next) {
    struct charset set = {0};
    nfa->failed |= !charset_add(&set, low, high);
    return nfa_add_node(nfa, NFA_CHARACTER, next, nfa_add_set(nfa, set));
}

uint32_t nfa_add_anything(struct nfa *nfa, uint32_t next) {
    const uint32_t fork = nfa_add_node(nfa, NFA_FORK, next, 0), any = add_range(nfa, 0, LAST_CODE, fork);
    if (!nfa->failed) nfa->nodes[fork].other = any;
    return fork;
}

bool nfa_forbid_text(struct nfa *nfa, const char *text, size_t size) {
    uint32_t node = nfa_add_node(nfa, NFA_FORBIDDEN, 0, 0);
    for (size_t at = size; at-- > 0;) {
        utf8proc_int32_t code;
        if (utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &code) > 0)
            node = add_range(nfa, (uint32_t)code, (uint32_t)code, node);
    }
    return nfa_add_start(nfa, node);
}
