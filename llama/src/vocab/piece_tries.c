#include "vocab/piece_tries.h"

#include "vocab/state.h"

#include <stdatomic.h>
#include <stdlib.h>

struct sorted_piece {
    uint64_t start; /* its first bytes, most significant first, which settle most comparisons */
    struct vocab_bytes bytes;
    llama_token token;
};

static struct sorted_piece piece_of(struct vocab_bytes bytes, llama_token token) {
    struct sorted_piece piece = {0, bytes, token};
    for (size_t i = 0; i < sizeof piece.start; i++)
        piece.start = piece.start << 8 | (i < bytes.size ? (uint8_t)bytes.data[i] : 0);
    return piece;
}

static int compare_pieces(const void *one, const void *other) {
    const struct sorted_piece *a = one, *b = other;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    const int order = memcmp(a->bytes.data, b->bytes.data, GGML_MIN(a->bytes.size, b->bytes.size));
    return order ? order : (int)a->bytes.size - (int)b->bytes.size;
}

/* A token with the same bytes as the one before it gets a last node of its own. */
static size_t shared_depth(const struct sorted_piece *pieces, size_t i) {
    if (i == 0) return 0;
    const struct vocab_bytes before = pieces[i - 1].bytes, bytes = pieces[i].bytes;
    size_t depth = 0;
    while (depth < before.size && depth + 1 < bytes.size && before.data[depth] == bytes.data[depth]) depth++;
    return depth;
}

static bool build_trie(struct piece_trie *trie, struct sorted_piece *pieces, size_t count, uint32_t no_token) {
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    size_t n_nodes = 0;
    for (size_t i = 0; i < count; i++) n_nodes += pieces[i].bytes.size - shared_depth(pieces, i);
    struct piece_node *nodes = trie->nodes = ggml_heap_alloc(n_nodes, sizeof *nodes);
    if (!nodes) return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t depth = shared_depth(pieces, i); depth < pieces[i].bytes.size; depth++)
            nodes[trie->n_nodes++] = (struct piece_node){0, no_token, depth, (uint8_t)pieces[i].bytes.data[depth]};
        nodes[trie->n_nodes - 1].token = (uint32_t)pieces[i].token;
    }
    for (size_t i = n_nodes; i-- > 0;) {
        size_t after = i + 1;
        while (after < n_nodes && nodes[after].depth > nodes[i].depth) after = nodes[after].after_subtree;
        nodes[i].after_subtree = after;
    }
    return true;
}

/* In characters; over MAX_PLAIN_LENGTH if it is not plain. */
static size_t plain_length(struct vocab_bytes bytes) {
    enum { DELETE = 0x7F };
    size_t length = 0;
    for (size_t at = 0; at < bytes.size; length++) {
        const struct text_char next = read_char(bytes.data + at, bytes.size - at);
        if (next.code < ' ' || next.code == '"' || next.code == '\\' || next.code == DELETE) return SIZE_MAX;
        at += next.size;
    }
    return length;
}

/* Plain pieces fill `pieces` from its start, and the others from its end. */
static bool build(struct piece_tries *tries, const struct llama_vocab *vocab, struct sorted_piece *pieces) {
    const size_t n_vocab = (size_t)vocab->tokens.size, n_words = tries->n_words = GGML_CEIL_DIV(n_vocab, 64);
    tries->plain_up_to = ggml_heap_alloc((MAX_PLAIN_LENGTH + 1) * n_words, sizeof(uint64_t));
    tries->ending = ggml_heap_alloc(n_words, sizeof(uint64_t));
    tries->continuing = ggml_heap_alloc(n_words, sizeof(uint64_t));
    if (!tries->plain_up_to || !tries->ending || !tries->continuing) return false;

    size_t n_plain = 0, first_other = n_vocab;
    for (llama_token token = 0; token < vocab->tokens.size; token++) {
        const struct vocab_bytes bytes = vocab_token_bytes(vocab, token);
        const bool ends = token_has(&vocab->tokens, token, TOKEN_ENDS_GENERATION);
        if (ends || bytes.size) token_set_add(ends ? tries->ending : tries->continuing, token);
        if (ends || !bytes.size || token_has(&vocab->tokens, token, TOKEN_HIDDEN_ATTRS)) continue;
        const size_t length = plain_length(bytes);
        if (length <= MAX_PLAIN_LENGTH) token_set_add(tries->plain_up_to + length * n_words, token);
        pieces[length <= MAX_PLAIN_LENGTH ? n_plain++ : --first_other] = piece_of(bytes, token);
        tries->longest = GGML_MAX(tries->longest, bytes.size);
    }
    for (size_t i = 0; i < MAX_PLAIN_LENGTH * n_words; i++) tries->plain_up_to[i + n_words] |= tries->plain_up_to[i];
    return build_trie(&tries->plain, pieces, n_plain, 64 * n_words) &&
           build_trie(&tries->other, pieces + first_other, n_vocab - first_other, 64 * n_words);
}

const struct piece_tries *vocab_piece_tries(const struct llama_vocab *vocab) {
    struct piece_tries *published = atomic_load(&((struct llama_vocab *)vocab)->piece_tries);
    if (published) return published;
    struct piece_tries *tries = ggml_heap_alloc(1, sizeof *tries);
    struct sorted_piece *pieces = ggml_heap_alloc((size_t)vocab->tokens.size, sizeof *pieces);
    const bool built = tries && pieces && build(tries, vocab, pieces);
    free(pieces);
    if (built && atomic_compare_exchange_strong(&((struct llama_vocab *)vocab)->piece_tries, &published, tries))
        return tries;
    piece_tries_free(tries);
    return published;
}

void piece_tries_free(struct piece_tries *tries) {
    if (!tries) return;
    free(tries->plain.nodes);
    free(tries->other.nodes);
    free(tries->plain_up_to);
    free(tries->ending);
    free(tries->continuing);
    free(tries);
}
