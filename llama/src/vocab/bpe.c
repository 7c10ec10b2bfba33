/* Byte-pair encoding: starting from characters, keep joining the best pair of neighbours, the leftmost among equals.
 * Byte-level vocabularies rank their pairs in a list of merges; SentencePiece goes by the joined token's score. */
#include <stdlib.h>

#include "vocab/keys.h"
#include "vocab/state.h"

#define NO_MERGE UINT32_MAX

/* A merge is filed under the token that it makes, so loading costs at most one lookup for each. */
struct merge {
    uint32_t left_size;
    uint32_t previous; /* one more than the rank of an earlier merge that makes the same token, or 0 */
};

struct symbol {
    uint32_t start, previous, next;
};

struct merger {
    const struct llama_vocab *vocab;
    const char *word;
    struct symbol *symbols; /* a linked list, closed by one that starts at the word's end */
    uint32_t n_symbols;
    /* A tournament tree: leaf i is the cost of joining symbol i with its next, and a parent is its cheaper child. */
    uint32_t *costs;
    size_t n_leaves;
};

static bool is_joined_text(struct vocab_bytes text, struct vocab_bytes merge, size_t left_size) {
    return text.size == merge.size - 1 && memcmp(text.data, merge.data, left_size) == 0 &&
           memcmp(text.data + left_size, merge.data + left_size + 1, text.size - left_size) == 0;
}

static bool file_merges(struct llama_vocab *vocab, const struct key_array *merges, struct byte_buffer *joined) {
    const struct token_table *tokens = &vocab->tokens;
    llama_token token = LLAMA_TOKEN_NULL;
    for (size_t rank = 0; rank < merges->size; rank++) {
        const struct vocab_bytes merge = vocab_string_at(merges, rank);
        const char *space = merge.size ? memchr(merge.data + 1, ' ', merge.size - 1) : NULL;
        if (!space) return ggml_set_error(GGML_ERROR_INVALID, "merge %zu, '%.64s', is not a pair", rank, merge.data);
        const size_t left_size = space - merge.data;

        /* Most vocabularies number their tokens in the order of the merges. */
        if (++token == tokens->size || !is_joined_text(token_text(tokens, token), merge, left_size)) {
            joined->size = 0;
            if (!buffer_append(joined, merge.data, left_size)) return false;
            if (!buffer_append(joined, space + 1, merge.size - left_size - 1)) return false;
            token = token_find(tokens, joined->data, joined->size);
        }
        if (!token_has(tokens, token, TOKEN_TEXT_ATTRS)) continue;
        vocab->merges[rank] = (struct merge){left_size, vocab->last_merge[token]};
        vocab->last_merge[token] = rank + 1;
    }
    return true;
}

bool bpe_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const bool by_score = vocab->model->type == LLAMA_VOCAB_TYPE_SPM;
    struct key_array merges = {0};
    if (by_score && !(vocab->flags & VOCAB_DESCRIBED)) return true;
    if (!vocab_key_strings(gguf, GGUF_KEY("merges"), &merges)) return false;
    if (!merges.gguf) return by_score || ggml_set_error(GGML_ERROR_INVALID, "%s is missing", GGUF_KEY("merges"));

    vocab->merges = ggml_heap_alloc(merges.size, sizeof *vocab->merges);
    vocab->last_merge = ggml_heap_alloc(vocab->tokens.size, sizeof *vocab->last_merge);
    struct byte_buffer joined = {0};
    const bool ok = vocab->merges && vocab->last_merge && file_merges(vocab, &merges, &joined);
    free(joined.data);
    return ok;
}

static llama_token find_text_token(const struct llama_vocab *vocab, const char *text, size_t size) {
    const llama_token token = token_find(&vocab->tokens, text, size);
    return token_has(&vocab->tokens, token, TOKEN_TEXT_ATTRS) ? token : LLAMA_TOKEN_NULL;
}

/* Orders floats as integers, the highest first. */
static uint32_t cost_of_score(float score) {
    const uint32_t sign = 1U << 31;
    const float without_negative_zero = score + 0.0F;
    uint32_t bits;
    memcpy(&bits, &without_negative_zero, sizeof bits);
    return bits & sign ? bits : sign - 1 - bits;
}

static uint32_t pair_cost(const struct merger *merger, uint32_t left) {
    const struct llama_vocab *vocab = merger->vocab;
    const struct symbol *symbols = merger->symbols;
    const uint32_t right = symbols[left].next, start = symbols[left].start;
    if (right == merger->n_symbols) return NO_MERGE;
    const llama_token token = find_text_token(vocab, merger->word + start, symbols[symbols[right].next].start - start);
    if (token == LLAMA_TOKEN_NULL) return NO_MERGE;
    if (!vocab->merges) return cost_of_score(token_score(&vocab->tokens, token));
    for (uint32_t link = vocab->last_merge[token]; link; link = vocab->merges[link - 1].previous) {
        if (vocab->merges[link - 1].left_size == symbols[right].start - start) return link;
    }
    return NO_MERGE;
}

static void set_cost(struct merger *merger, uint32_t symbol, uint32_t cost) {
    uint32_t *costs = merger->costs;
    for (size_t node = merger->n_leaves + symbol; node && costs[node] != cost; node /= 2) {
        costs[node] = cost;
        cost = GGML_MIN(cost, costs[node ^ 1]);
    }
}

static bool merger_init(struct merger *merger, struct encoder *encoder, const char *word, size_t size) {
    struct symbol *symbols = NULL;
    uint32_t count = 0;
    for (size_t start = 0; start < size; start += read_char(word + start, size - start).size) count++;
    const size_t n_leaves = (size_t)1 << bits_to_count(count);
    uint32_t *costs = encoder_scratch(encoder, 2 * n_leaves * sizeof *costs + (count + 1) * sizeof *symbols);
    if (!costs) return false;
    symbols = (struct symbol *)(costs + 2 * n_leaves);
    *merger = (struct merger){encoder->vocab, word, symbols, count, costs, n_leaves};

    for (uint32_t i = 0, start = 0; i <= count; i++) {
        symbols[i] = (struct symbol){start, i - 1, i + 1};
        if (i < count) start += read_char(word + start, size - start).size;
    }
    for (size_t i = 0; i < n_leaves; i++) costs[n_leaves + i] = i < count ? pair_cost(merger, i) : NO_MERGE;
    for (size_t node = n_leaves - 1; node; node--) costs[node] = GGML_MIN(costs[2 * node], costs[2 * node + 1]);
    costs[0] = NO_MERGE;
    return true;
}

static void join_cheapest_pair(struct merger *merger) {
    const uint32_t *costs = merger->costs;
    size_t node = 1;
    while (node < merger->n_leaves) node = 2 * node + (costs[2 * node] != costs[1]);

    struct symbol *symbols = merger->symbols;
    const uint32_t left = node - merger->n_leaves, right = symbols[left].next;
    symbols[left].next = symbols[right].next;
    symbols[symbols[right].next].previous = left;
    set_cost(merger, right, NO_MERGE);
    set_cost(merger, left, pair_cost(merger, left));
    if (left) set_cost(merger, symbols[left].previous, pair_cost(merger, symbols[left].previous));
}

bool bpe_encode(struct encoder *encoder, const char *word, size_t size) {
    const struct llama_vocab *vocab = encoder->vocab;
    if ((vocab->flags & VOCAB_WHOLE_WORDS) || ((vocab->flags & VOCAB_WHOLE_NEWLINES) && word[0] == '\n')) {
        const llama_token whole = find_text_token(vocab, word, size);
        if (whole != LLAMA_TOKEN_NULL) return encoder_emit(encoder, whole);
    }
    struct merger merger;
    if (!merger_init(&merger, encoder, word, size)) return false;
    while (merger.costs[1] != NO_MERGE) join_cheapest_pair(&merger);

    const size_t first_token = encoder->n_tokens;
    for (const struct symbol *symbol = merger.symbols; symbol->start < size; symbol = &merger.symbols[symbol->next]) {
        const char *text = word + symbol->start;
        const size_t length = merger.symbols[symbol->next].start - symbol->start;
        const llama_token token = find_text_token(vocab, text, length);
        const bool ok = token != LLAMA_TOKEN_NULL ? encoder_emit(encoder, token)
                                                  : encoder_emit_leftover(encoder, text, length, first_token);
        if (!ok) return false;
    }
    return true;
}
