/* The tokens' bytes as tries and sets, for grammars. Control tokens and those that end generation are in no trie. */
#pragma once

#include "vocab/vocab.h"

/* A token is plain if it has at most this many characters, all whole, and none is a quote, a backslash or an ASCII
 * control character. */
enum { MAX_PLAIN_LENGTH = 16 };

/* Each node comes before its subtree. */
struct piece_node {
    uint32_t after_subtree;
    uint32_t token; /* where none ends, the first bit after a set of tokens */
    uint16_t depth;
    uint8_t byte;
};

struct piece_trie {
    struct piece_node *nodes;
    size_t n_nodes;
};

struct piece_tries {
    struct piece_trie plain, other;
    size_t longest; /* in bytes */

    /* Sets of tokens, each of `n_words`. */
    size_t n_words;
    uint64_t *plain_up_to; /* one for each length from 0 to MAX_PLAIN_LENGTH */
    uint64_t *ending;      /* end generation */
    uint64_t *continuing;  /* do not, and have bytes */
};

/* Built at the first call, which any thread may make. They belong to the vocabulary. */
const struct piece_tries *vocab_piece_tries(const struct llama_vocab *vocab);
void piece_tries_free(struct piece_tries *tries);

static inline void token_set_add(uint64_t *set, size_t token) { set[token / 64] |= UINT64_C(1) << token % 64; }
static inline bool token_set_has(const uint64_t *set, size_t token) { return set[token / 64] >> token % 64 & 1; }
