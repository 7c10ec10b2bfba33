/* Steps that replace, add or remove parts of the text. */
#include "vocab/pipeline.h"

static bool append_argument(struct byte_buffer *out, const struct step *step) {
    return buffer_append(out, step->text.data, step->text.size);
}

static bool rewrite_matches(struct encoder *encoder, const struct step *step, struct piece piece, bool keep_match) {
    struct byte_buffer *out = step_output(encoder, step);
    struct pattern_scan scan = {.text = piece.data, .size = piece.size};
    while (out->size <= encoder->max_piece_size && pattern_next(&step->pattern, &encoder->matcher, &scan)) {
        const size_t size = scan.end - scan.start;
        if (!scan.is_match && size == piece.size) return step_pass(encoder, step, piece);
        if (scan.is_match && !append_argument(out, step)) return false;
        if (scan.is_match && !keep_match) continue;
        if (!buffer_append(out, piece.data + scan.start, size)) return false;
        if (scan.is_match && !append_argument(out, step)) return false;
    }
    return !scan.failed && step_pass_output(encoder, step, piece);
}

bool step_replace(struct encoder *encoder, const struct step *step, struct piece piece) {
    return rewrite_matches(encoder, step, piece, false);
}

bool step_surround(struct encoder *encoder, const struct step *step, struct piece piece) {
    return rewrite_matches(encoder, step, piece, true);
}

bool step_prepend(struct encoder *encoder, const struct step *step, struct piece piece) {
    struct byte_buffer *out = step_output(encoder, step);
    return append_argument(out, step) && buffer_append(out, piece.data, piece.size) &&
           step_pass_output(encoder, step, piece);
}

bool step_ensure_prefix(struct encoder *encoder, const struct step *step, struct piece piece) {
    const size_t size = step->text.size;
    const bool present = !size || (piece.size >= size && memcmp(piece.data, step->text.data, size) == 0);
    return (present ? step_pass : step_prepend)(encoder, step, piece);
}

bool step_ensure_first_prefix(struct encoder *encoder, const struct step *step, struct piece piece) {
    return (piece.starts_text ? step_ensure_prefix : step_pass)(encoder, step, piece);
}

bool step_squeeze_spaces(struct encoder *encoder, const struct step *step, struct piece piece) {
    struct byte_buffer *out = step_output(encoder, step);
    if (!buffer_make_room(out, piece.size)) return false;
    char *next = out->data, previous = ' ';
    for (size_t i = 0; i < piece.size; i++) {
        *next = piece.data[i];
        next += (previous != ' ') | (piece.data[i] != ' ');
        previous = piece.data[i];
    }
    out->size = next - out->data;
    if (out->size && previous == ' ') out->size--;
    return step_pass_output(encoder, step, piece);
}

bool step_mark_spaces(struct encoder *encoder, const struct step *step, struct piece piece) {
    size_t n_spaces = 0;
    for (size_t i = 0; i < piece.size; i++) n_spaces += piece.data[i] == ' ';
    if (!n_spaces) return step_pass(encoder, step, piece);

    struct byte_buffer *out = step_output(encoder, step);
    if (!buffer_make_room(out, piece.size + (n_spaces + 1) * (SPACE_MARK_SIZE - 1))) return false;
    char *next = out->data;
    for (size_t i = 0; i < piece.size; i++) {
        /* Spaces fall unpredictably, so this writes a mark every time and keeps as much as belongs. */
        const bool is_space = piece.data[i] == ' ';
        next[0] = (char)(is_space ? SPACE_MARK[0] : piece.data[i]);
        next[1] = SPACE_MARK[1];
        next[2] = SPACE_MARK[2];
        next += 1 + is_space * (SPACE_MARK_SIZE - 1);
    }
    out->size = next - out->data;
    return step_pass_output(encoder, step, piece);
}
