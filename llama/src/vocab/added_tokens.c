/* Steps that find control and user-defined tokens by their spelling: the leftmost first, and there the longest. */
#include "vocab/state.h"

struct added_match {
    llama_token token;
    size_t start, end;
};

/* Letters, marks, digits and connectors such as the underscore. */
static bool is_word_char(int32_t code) {
    const utf8proc_category_t category = utf8proc_category(code);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) || category == UTF8PROC_CATEGORY_PC;
}

static bool touches_word(struct piece piece, size_t start, size_t end) {
    return (start && is_word_char(read_last_char(piece.data, start).code)) ||
           (end < piece.size && is_word_char(read_char(piece.data + end, piece.size - end).code));
}

static bool overlaps_plain_span(const struct llama_text_span *span, const struct llama_text_span *spans_end,
                                size_t start, size_t end) {
    for (; span < spans_end && (size_t)span->start < end; span++) {
        if ((size_t)span->end > start && span->end > span->start) return true;
    }
    return false;
}

static void skip_spans_before(const struct llama_text_span **span, const struct llama_text_span *spans_end,
                              size_t offset) {
    while (*span < spans_end && (size_t)(*span)->end <= offset) ++*span;
}

/* `in_original` says that offsets into the piece are those of the plain spans. */
static struct added_match find_match(const struct encoder *encoder, const struct token_trie *trie, struct piece piece,
                                     size_t from, bool in_original) {
    const struct token_table *tokens = &encoder->vocab->tokens;
    const struct llama_text_span *span = encoder->spans;
    struct added_match match = {LLAMA_TOKEN_NULL, piece.size, piece.size};
    for (size_t start = from; start < piece.size && match.token == LLAMA_TOKEN_NULL; start++) {
        if (!trie->is_first_byte[(uint8_t)piece.data[start]]) continue;
        if (in_original) skip_spans_before(&span, encoder->spans_end, start);
        struct trie_walk walk = {.text = piece.data + start, .size = piece.size - start};
        for (llama_token token; (token = token_trie_next(trie, &walk)) != LLAMA_TOKEN_NULL;) {
            const size_t end = start + walk.length;
            if (token_has(tokens, token, LLAMA_TOKEN_ATTR_SINGLE_WORD) && touches_word(piece, start, end)) continue;
            if (token_has(tokens, token, TOKEN_HIDDEN_ATTRS) &&
                (in_original ? overlaps_plain_span(span, encoder->spans_end, start, end) : encoder->piece_is_plain)) {
                continue;
            }
            match = (struct added_match){token, start, end};
        }
    }
    return match;
}

static void swallow_white_space(const struct token_table *tokens, struct piece piece, size_t from,
                                struct added_match *match) {
    while (token_has(tokens, match->token, LLAMA_TOKEN_ATTR_LSTRIP) && match->start > from) {
        const struct text_char last = read_last_char(piece.data + from, match->start - from);
        if (!is_white_space(last.code)) break;
        match->start -= last.size;
    }
    while (token_has(tokens, match->token, LLAMA_TOKEN_ATTR_RSTRIP) && match->end < piece.size) {
        const struct text_char next = read_char(piece.data + match->end, piece.size - match->end);
        if (!is_white_space(next.code)) break;
        match->end += next.size;
    }
}

static bool split_at_tokens(struct encoder *encoder, const struct step *step, struct piece piece,
                            const struct token_trie *trie, bool in_original) {
    for (size_t from = 0; from < piece.size;) {
        struct added_match match = find_match(encoder, trie, piece, trie->edges ? from : piece.size, in_original);
        swallow_white_space(&encoder->vocab->tokens, piece, from, &match);
        if (in_original) {
            encoder->piece_is_plain = overlaps_plain_span(encoder->spans, encoder->spans_end, from, match.start);
            skip_spans_before(&encoder->spans, encoder->spans_end, match.end);
        }
        if (!step_pass_part(encoder, step, piece, from, match.start)) return false;
        if (match.token != LLAMA_TOKEN_NULL && !encoder_emit(encoder, match.token)) return false;
        from = match.end;
    }
    return true;
}

bool step_added_tokens(struct encoder *encoder, const struct step *step, struct piece piece) {
    return split_at_tokens(encoder, step, piece, &encoder->vocab->added, true);
}

bool step_normalized_added_tokens(struct encoder *encoder, const struct step *step, struct piece piece) {
    return split_at_tokens(encoder, step, piece, &encoder->vocab->normalized_added, false);
}

/* The same search, for tokens whose own text does not go through the normaliser. */
bool step_late_added_tokens(struct encoder *encoder, const struct step *step, struct piece piece) {
    return step_normalized_added_tokens(encoder, step, piece);
}

static bool step_collect(struct encoder *encoder, const struct step *step, struct piece piece) {
    return buffer_append(&encoder->rewritten[step->index], piece.data, piece.size);
}

/* Files the token under what the normaliser makes of its text. */
static bool add_normalized(struct llama_vocab *vocab, const struct pipeline *normaliser, struct encoder *encoder,
                           llama_token token) {
    const struct vocab_bytes text = token_text(&vocab->tokens, token);
    const struct byte_buffer *normal = step_output(encoder, &normaliser->steps[normaliser->size]);
    return encoder_run(encoder, &normaliser->steps[1], text.data, text.size) &&
           token_trie_add(&vocab->normalized_added, (struct vocab_bytes){normal->data, normal->size}, token);
}

bool added_tokens_index(struct llama_vocab *vocab) {
    const struct token_table *tokens = &vocab->tokens;
    struct pipeline normaliser = vocab->pipeline; /* borrows the steps up to the second search */
    const bool normalises = pipeline_has(&normaliser, step_normalized_added_tokens);
    const bool searches_twice = normalises || pipeline_has(&normaliser, step_late_added_tokens);
    normaliser.size = normalises ? pipeline_find(&normaliser, step_normalized_added_tokens) : 1;
    pipeline_end_with(&normaliser, step_collect);

    struct encoder encoder = {.vocab = vocab};
    bool ok = true;
    for (llama_token token = 0; ok && token < tokens->size; token++) {
        if (!token_has(tokens, token, TOKEN_ADDED_ATTRS)) continue;
        const bool normalized = searches_twice && token_has(tokens, token, LLAMA_TOKEN_ATTR_NORMALIZED);
        if (normalized) ok = add_normalized(vocab, &normaliser, &encoder, token);
        /* Only the first search can tell a template's text from a message's, so it gets every control token. */
        if (ok && (!normalized || token_has(tokens, token, TOKEN_HIDDEN_ATTRS))) {
            ok = token_trie_add(&vocab->added, token_text(tokens, token), token);
        }
    }
    encoder_free(&encoder);
    return ok;
}

llama_token vocab_control_token_at(const struct llama_vocab *vocab, const char *text, size_t size, size_t *length) {
    struct trie_walk walk = {.text = text, .size = size};
    const llama_token token = token_trie_longest(&vocab->added, &walk);
    *length = walk.length;
    return token_has(&vocab->tokens, token, LLAMA_TOKEN_ATTR_CONTROL) ? token : LLAMA_TOKEN_NULL;
}
