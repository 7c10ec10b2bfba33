/* A grammar and a place in it: which tokens may follow, and moving on by one. */
#pragma once

#include "grammar/automaton.h"
#include "vocab/piece_tries.h"

struct grammar_matcher {
    const struct llama_vocab *vocab;
    const struct piece_tries *tries;
    struct automaton automaton;
    bool has_token_terminals;
    term_id root, remaining;
    state_id *path; /* by depth in a trie */
};

/* Both fill a zeroed struct, which needs grammar_matcher_free even if they fail. */
bool grammar_matcher_init(struct grammar_matcher *matcher, const struct llama_vocab *vocab, const char *gbnf,
                          const char *root_name);
bool grammar_matcher_copy(struct grammar_matcher *copy, const struct grammar_matcher *matcher);
void grammar_matcher_free(struct grammar_matcher *matcher);

/* A bit for each token that may follow, valid until the next call. It is an error if there is none. */
const uint64_t *grammar_matcher_mask(struct grammar_matcher *matcher);

/* Moves on by a token, leaving out its first `n_skipped` bytes. Fails, and stays, if the grammar forbids it. */
bool grammar_matcher_accept(struct grammar_matcher *matcher, llama_token token, size_t n_skipped);
