/* Unigram: of all ways to cover a word with tokens, take the one with the highest sum of scores. */
#include <math.h>

#include "vocab/keys.h"
#include "vocab/state.h"

enum { UNKNOWN_PENALTY = 10 };

/* The best cover of the word up to some offset, by its last token. */
struct cover {
    double score;
    llama_token token; /* LLAMA_TOKEN_NULL for an unknown character */
    uint32_t size;     /* 0 until some cover ends here */
};

bool unigram_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const struct token_table *tokens = &vocab->tokens;
    struct key_array exact = {0};
    vocab->word_scores = ggml_heap_alloc(tokens->size, sizeof *vocab->word_scores);
    if (!vocab->word_scores || !vocab_key_numbers(gguf, OWN_KEY("scores"), &exact)) return false;
    double lowest = INFINITY;
    for (llama_token token = 0; token < tokens->size; token++) {
        if (!token_has(tokens, token, TOKEN_TEXT_ATTRS)) continue;
        if (!token_trie_add(&vocab->words, token_text(tokens, token), token)) return false;
        if (!token_has(tokens, token, LLAMA_TOKEN_ATTR_NORMAL)) continue;
        vocab->word_scores[token] =
            (size_t)token < exact.size ? vocab_number_at(&exact, token) : token_score(tokens, token);
        lowest = fmin(lowest, vocab->word_scores[token]);
    }
    vocab->unknown_score = lowest - UNKNOWN_PENALTY;
    return true;
}

static void offer(struct cover *start, llama_token token, size_t size, double score) {
    const struct cover candidate = {start->score + score, token, size};
    if (!start[size].size || candidate.score > start[size].score) start[size] = candidate;
}

static void find_covers(const struct llama_vocab *vocab, const char *word, size_t size, struct cover *covers) {
    memset(covers, 0, (size + 1) * sizeof *covers);
    for (size_t start = 0, char_size; start < size; start += char_size) {
        char_size = read_char(word + start, size - start).size;
        bool is_known = false;
        struct trie_walk walk = {.text = word + start, .size = size - start};
        for (llama_token token; (token = token_trie_next(&vocab->words, &walk)) != LLAMA_TOKEN_NULL;) {
            offer(&covers[start], token, walk.length, vocab->word_scores[token]);
            is_known |= walk.length == char_size;
        }
        if (!is_known) offer(&covers[start], LLAMA_TOKEN_NULL, char_size, vocab->unknown_score);
    }
}

bool unigram_encode(struct encoder *encoder, const char *word, size_t size) {
    struct cover *covers = encoder_scratch(encoder, (size + 1) * sizeof *covers);
    if (!covers) return false;
    find_covers(encoder->vocab, word, size, covers);

    /* Moves each token of the best cover from its end to its start, so that it can be read forwards. */
    struct cover last = covers[size];
    for (size_t end = size; end;) {
        end -= last.size;
        const struct cover earlier = covers[end];
        covers[end] = last;
        last = earlier;
    }
    const size_t first_token = encoder->n_tokens;
    for (size_t start = 0; start < size; start += covers[start].size) {
        const bool ok = covers[start].token != LLAMA_TOKEN_NULL
                            ? encoder_emit(encoder, covers[start].token)
                            : encoder_emit_leftover(encoder, word + start, covers[start].size, first_token);
        if (!ok) return false;
    }
    return true;
}
