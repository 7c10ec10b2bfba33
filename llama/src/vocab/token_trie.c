#include "vocab/token_trie.h"

#include <stdlib.h>

enum { MAX_EDGES = (1 << 24) - 1 /* a node's number shares 32 bits with a byte */ };

/* Keeps the table at most two thirds full. */
static bool make_room(struct token_trie *trie, size_t n_edges) {
    if (n_edges > MAX_EDGES) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the tokens have over %d different prefixes", MAX_EDGES);
    }
    const unsigned slot_bits = bits_to_count(n_edges + n_edges / 2 + 1);
    if (slot_bits <= trie->slot_bits) return true;

    struct trie_edge *edges = ggml_heap_alloc((size_t)1 << slot_bits, sizeof *edges);
    if (!edges) return false;
    struct trie_edge *old_edges = trie->edges;
    const size_t n_old_slots = old_edges ? (size_t)1 << trie->slot_bits : 0;
    trie->edges = edges;
    trie->slot_bits = slot_bits;
    for (size_t i = 0; i < n_old_slots; i++) {
        if (old_edges[i].child != TRIE_ROOT) *token_trie_slot(trie, old_edges[i].label) = old_edges[i];
    }
    free(old_edges);
    return true;
}

bool token_trie_add(struct token_trie *trie, struct vocab_bytes text, llama_token token) {
    if (!text.size) return true;
    if (!make_room(trie, trie->n_edges + text.size)) return false;
    trie->is_first_byte[(uint8_t)text.data[0]] = true;

    uint32_t node = TRIE_ROOT;
    for (size_t i = 0; i < text.size; i++) {
        const uint32_t label = node << 8 | (uint8_t)text.data[i];
        struct trie_edge *edge = token_trie_slot(trie, label);
        if (edge->child == TRIE_ROOT) *edge = (struct trie_edge){label, ++trie->n_edges, LLAMA_TOKEN_NULL};
        if (i + 1 == text.size && edge->token == LLAMA_TOKEN_NULL) edge->token = token;
        node = edge->child;
    }
    return true;
}
