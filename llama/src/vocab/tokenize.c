/* Text to tokens: the framing around the pipeline, and the cache in front of its model. */
#include "vocab/state.h"

enum { MAX_CACHED_WORD = 24, MAX_CACHE_BITS = 14, TEXT_BYTES_PER_CACHE_SLOT = 8 };

/* With its size, this spells a word. The parts may overlap, so that reading them takes no loop. */
struct word_key {
    uint64_t first, middle, last;
};

/* A word that this call has met, and its token or else where in the output its tokens are. */
struct cached_word {
    struct word_key key;
    uint32_t token_or_index;
    uint16_t n_tokens, size;
};

static struct word_key key_of(const char *word, size_t size) {
    struct word_key key = {0};
    if (size >= sizeof(uint64_t)) {
        memcpy(&key.first, word, sizeof(uint64_t));
        memcpy(&key.middle, word + (size - sizeof(uint64_t)) / 2, sizeof(uint64_t));
        memcpy(&key.last, word + size - sizeof(uint64_t), sizeof(uint64_t));
        return key;
    }
    /* Lengths fall unpredictably, so this repeats the last byte instead of branching. */
#pragma GCC unroll 7
    for (size_t i = 0; i < sizeof(uint64_t) - 1; i++)
        key.first |= (uint64_t)(uint8_t)word[GGML_MIN(i, size - 1)] << 8 * i;
    return key;
}

static bool repeat_tokens(struct encoder *encoder, const struct cached_word *cached) {
    if (cached->n_tokens == 1) return encoder_emit(encoder, (llama_token)cached->token_or_index);
    for (size_t i = 0; i < cached->n_tokens; i++) {
        if (!encoder_emit(encoder, encoder->tokens[cached->token_or_index + i])) return false;
    }
    return true;
}

bool step_encode_word(struct encoder *encoder, const struct step *step, struct piece piece) {
    GGML_UNUSED(step);
    const struct vocab_model *model = encoder->vocab->model;
    if (piece.size > MAX_CACHED_WORD) return model->encode_word(encoder, piece.data, piece.size);

    const struct word_key key = key_of(piece.data, piece.size);
    const uint64_t hash = hash_number(key.first + piece.size + hash_number(key.middle + hash_number(key.last)));
    struct cached_word *cached = &encoder->cache[hash >> (64 - encoder->cache_bits)];
    if (cached->key.first == key.first && cached->key.middle == key.middle && cached->key.last == key.last &&
        cached->size == piece.size)
        return repeat_tokens(encoder, cached);

    const size_t first = encoder->n_tokens;
    if (!model->encode_word(encoder, piece.data, piece.size)) return false;
    const size_t count = encoder->n_tokens - first;
    *cached = (struct cached_word){key, count == 1 ? (uint32_t)encoder->tokens[first] : first, count, piece.size};
    return true;
}

bool encoder_emit_leftover(struct encoder *encoder, const char *text, size_t size, size_t word_first_token) {
    const struct llama_vocab *vocab = encoder->vocab;
    bool has_bytes = true;
    for (size_t i = 0; i < size; i++) has_bytes &= vocab->byte_tokens[(uint8_t)text[i]] != LLAMA_TOKEN_NULL;
    for (size_t i = 0; has_bytes && i < size; i++) {
        if (!encoder_emit(encoder, vocab->byte_tokens[(uint8_t)text[i]])) return false;
    }
    const llama_token unknown = vocab->roles[ROLE_UNKNOWN];
    const bool follows_unknown = !(vocab->flags & VOCAB_SEPARATE_UNKNOWNS) && encoder->n_tokens > word_first_token &&
                                 encoder->tokens[encoder->n_tokens - 1] == unknown;
    return has_bytes || follows_unknown || unknown == LLAMA_TOKEN_NULL || encoder_emit(encoder, unknown);
}

static bool emit_frame(struct encoder *encoder, const struct frame *frame, const char *role) {
    for (unsigned i = 0; i < frame->size; i++) {
        if (frame->tokens[i] == LLAMA_TOKEN_NULL) {
            return ggml_set_error(GGML_ERROR_INVALID, "the vocabulary asks for %s token but has no id for it", role);
        }
        if (!encoder_emit(encoder, frame->tokens[i])) return false;
    }
    return true;
}

static bool encode_text(struct encoder *encoder, const char *text, size_t size, bool add_special) {
    const struct llama_vocab *vocab = encoder->vocab;
    encoder->cache_bits = GGML_MIN(bits_to_count(size / TEXT_BYTES_PER_CACHE_SLOT), MAX_CACHE_BITS);
    encoder->cache = ggml_heap_alloc((size_t)1 << encoder->cache_bits, sizeof *encoder->cache);
    if (!encoder->cache) return false;
    if (add_special && !emit_frame(encoder, &vocab->before_text, "a BOS")) return false;
    if (!encoder_run(encoder, vocab->pipeline.steps, text, size)) return false;
    if (add_special && !emit_frame(encoder, &vocab->after_text, "an EOS or SEP")) return false;
    return encoder->n_tokens <= INT32_MAX || ggml_set_error(GGML_ERROR_LIMIT, "the text has over %d tokens", INT32_MAX);
}

static bool check_arguments(const struct llama_vocab *vocab, const char *text, int32_t size,
                            const struct llama_text_span *spans, size_t n_spans) {
    if (!vocab || size < 0 || (size && !text) || (n_spans && !spans)) {
        return ggml_set_error(GGML_ERROR_INVALID, "tokenizing needs a vocabulary and a text of 0 or more bytes");
    }
    if (!vocab->model->encode_word) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this model has no tokenizer");
    for (size_t i = 0; i < n_spans; i++) {
        if (spans[i].start < (i ? spans[i - 1].end : 0) || spans[i].end < spans[i].start) {
            return ggml_set_error(GGML_ERROR_INVALID, "plain span %zu is out of order", i);
        }
    }
    return true;
}

int32_t llama_tokenize_with_plain_spans(const struct llama_vocab *vocab, const char *text, int32_t text_len,
                                        const struct llama_text_span *spans, size_t n_spans, llama_token *tokens,
                                        int32_t n_tokens_max, bool add_special) {
    if (!check_arguments(vocab, text, text_len, spans, n_spans)) return INT32_MIN;
    struct encoder encoder = {.vocab = vocab, .spans = spans, .spans_end = n_spans ? spans + n_spans : spans};
    int32_t result = INT32_MIN;
    if (encode_text(&encoder, text, text_len, add_special)) {
        result = (int32_t)encoder.n_tokens;
        if (!tokens || result > n_tokens_max) result = -result;
        if (tokens && result > 0) memcpy(tokens, encoder.tokens, result * sizeof *tokens);
    }
    encoder_free(&encoder);
    return result;
}

int32_t llama_tokenize(const struct llama_vocab *vocab, const char *text, int32_t text_len, llama_token *tokens,
                       int32_t n_tokens_max, bool add_special, bool parse_special) {
    const struct llama_text_span everything = {0, text_len};
    return llama_tokenize_with_plain_spans(vocab, text, text_len, &everything, !parse_special, tokens, n_tokens_max,
                                           add_special);
}
