/* Steps that cut the text into words. */
#include "vocab/state.h"

static bool pass_parts(struct encoder *encoder, const struct step *step, struct piece piece, bool matches, bool gaps) {
    struct pattern_scan scan = {.text = piece.data, .size = piece.size};
    while (pattern_next(&step->pattern, &encoder->matcher, &scan)) {
        const bool wanted = scan.is_match ? matches : gaps;
        if (wanted && !step_pass_part(encoder, step, piece, scan.start, scan.end)) return false;
    }
    return !scan.failed;
}

bool step_isolate(struct encoder *encoder, const struct step *step, struct piece piece) {
    return pass_parts(encoder, step, piece, true, true);
}

bool step_keep(struct encoder *encoder, const struct step *step, struct piece piece) {
    return pass_parts(encoder, step, piece, true, false);
}

static bool is_ascii_word_byte(char byte) { return (uint8_t)((byte | ' ') - 'a') < 26 || (uint8_t)(byte - '0') < 10; }

/* In printable ASCII, a word is letters and digits or else one mark. The pattern decides the rest, up to a space. */
bool step_bert_words(struct encoder *encoder, const struct step *step, struct piece piece) {
    for (size_t start = 0, end; start < piece.size; start = end + (end < piece.size && piece.data[end] == ' ')) {
        for (end = start; end < piece.size && is_ascii_word_byte(piece.data[end]);) end++;
        if (end == piece.size || is_printable_ascii(piece.data[end])) {
            end += end == start && piece.data[end] != ' ';
            if (!step_pass_part(encoder, step, piece, start, end)) return false;
            continue;
        }
        while (end < piece.size && piece.data[end] != ' ') end++;
        const struct piece rest = {piece.data + start, end - start, piece.starts_text && !start};
        if (!step_keep(encoder, step, rest)) return false;
    }
    return true;
}

bool step_drop(struct encoder *encoder, const struct step *step, struct piece piece) {
    return pass_parts(encoder, step, piece, false, true);
}

static bool cut_at_matches(struct encoder *encoder, const struct step *step, struct piece piece, bool after_match) {
    struct pattern_scan scan = {.text = piece.data, .size = piece.size};
    size_t start = 0;
    while (pattern_next(&step->pattern, &encoder->matcher, &scan)) {
        if (!scan.is_match) continue;
        const size_t cut = after_match ? scan.end : scan.start;
        if (!step_pass_part(encoder, step, piece, start, cut)) return false;
        start = cut;
    }
    return !scan.failed && step_pass_part(encoder, step, piece, start, piece.size);
}

bool step_join_previous(struct encoder *encoder, const struct step *step, struct piece piece) {
    return cut_at_matches(encoder, step, piece, true);
}

bool step_join_next(struct encoder *encoder, const struct step *step, struct piece piece) {
    return cut_at_matches(encoder, step, piece, false);
}

bool step_split_at_spaces(struct encoder *encoder, const struct step *step, struct piece piece) {
    size_t start = 0;
    for (size_t offset = 0; offset < piece.size;) {
        const struct text_char next = read_char(piece.data + offset, piece.size - offset);
        offset += next.size;
        if (!is_white_space(next.code)) continue;
        if (!step_pass_part(encoder, step, piece, start, offset - next.size)) return false;
        start = offset;
    }
    return step_pass_part(encoder, step, piece, start, piece.size);
}

static bool cut_before_marks(struct encoder *encoder, const struct step *step, struct piece piece,
                             const bool *not_after_byte) {
    const char *end = piece.data + piece.size;
    size_t start = 0;
    for (const char *mark = piece.data; (mark = memchr(mark + 1, SPACE_MARK[0], end - mark - 1));) {
        if (!starts_with_space_mark(mark, end - mark) || (not_after_byte && not_after_byte[(uint8_t)mark[-1]]))
            continue;
        if (!step_pass_part(encoder, step, piece, start, mark - piece.data)) return false;
        start = mark - piece.data;
    }
    return step_pass_part(encoder, step, piece, start, piece.size);
}

bool step_split_at_marks(struct encoder *encoder, const struct step *step, struct piece piece) {
    return cut_before_marks(encoder, step, piece, NULL);
}

/* Cuts only where no token can span the cut. That changes no token, and lets the cache of words do its work. */
bool step_split_between_words(struct encoder *encoder, const struct step *step, struct piece piece) {
    return cut_before_marks(encoder, step, piece, encoder->vocab->joins_space_mark);
}

void split_find_word_borders(struct llama_vocab *vocab) {
    const struct token_table *tokens = &vocab->tokens;
    /* Without the mark as a token, a run of unknown characters could span any cut. */
    const bool has_mark = token_has(tokens, token_find_string(tokens, SPACE_MARK), TOKEN_TEXT_ATTRS);
    memset(vocab->joins_space_mark, !has_mark, sizeof vocab->joins_space_mark);
    for (llama_token token = 0; token < tokens->size; token++) {
        if (!token_has(tokens, token, TOKEN_TEXT_ATTRS)) continue;
        const struct vocab_bytes text = token_text(tokens, token);
        for (size_t i = 1; i < text.size; i++) {
            if (!starts_with_space_mark(text.data + i, text.size - i)) continue;
            vocab->joins_space_mark[(uint8_t)text.data[i - 1]] = true;
        }
    }
}
