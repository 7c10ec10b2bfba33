/* Finds the tokens that a text starts with. The edges are in one hash table, so building needs no sorting. */
#pragma once

#include "vocab/bytes.h"

enum { TRIE_ROOT = 0 };

struct trie_edge {
    uint32_t label; /* the parent above the byte */
    uint32_t child; /* TRIE_ROOT in an empty slot */
    llama_token token;
};

/* Zero-initialise it, and free `edges`. */
struct token_trie {
    struct trie_edge *edges;
    uint32_t n_edges;
    unsigned slot_bits;
    bool is_first_byte[N_BYTE_VALUES];
};

/* A text that is already there keeps its first token. */
bool token_trie_add(struct token_trie *trie, struct vocab_bytes text, llama_token token);

static inline struct trie_edge *token_trie_slot(const struct token_trie *trie, uint32_t label) {
    const size_t mask = ((size_t)1 << trie->slot_bits) - 1;
    size_t i = hash_number(label) >> (64 - trie->slot_bits);
    while (trie->edges[i].child != TRIE_ROOT && trie->edges[i].label != label) i = (i + 1) & mask;
    return &trie->edges[i];
}

/* A walk down the trie along a text: `struct trie_walk walk = {.text = text, .size = size};`. */
struct trie_walk {
    const char *text;
    size_t size;
    size_t length; /* of the latest match */
    uint32_t node;
};

/* Returns the next longer token that the text starts with, or LLAMA_TOKEN_NULL after the last. */
static inline llama_token token_trie_next(const struct token_trie *trie, struct trie_walk *walk) {
    for (size_t length = walk->length; trie->edges && length < walk->size;) {
        const struct trie_edge *edge = token_trie_slot(trie, walk->node << 8 | (uint8_t)walk->text[length++]);
        if (edge->child == TRIE_ROOT) break;
        walk->node = edge->child;
        if (edge->token == LLAMA_TOKEN_NULL) continue;
        walk->length = length;
        return edge->token;
    }
    return LLAMA_TOKEN_NULL;
}

static inline llama_token token_trie_longest(const struct token_trie *trie, struct trie_walk *walk) {
    llama_token longest = LLAMA_TOKEN_NULL;
    for (llama_token token; (token = token_trie_next(trie, walk)) != LLAMA_TOKEN_NULL;) longest = token;
    return longest;
}
