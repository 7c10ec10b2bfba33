/* Steps that replace, add or remove parts of the text. */
#include "vocab/pipeline.h"

static bool append_argument(struct byte_buffer *out, const struct step *step) {
    return buffer_append(out, step->text.data, step->text.size);
}

static bool append_rewritten(struct encoder *encoder, const struct step *step, const char *text, size_t size,
                             bool keep_match) {
    struct byte_buffer *out = &encoder->rewritten[step->index];
    struct pattern_scan scan = {.text = text, .size = size};
    while (out->size <= encoder->max_piece_size && pattern_next(&step->pattern, &encoder->matcher, &scan)) {
        if (scan.is_match && !append_argument(out, step)) return false;
        if (scan.is_match && !keep_match) continue;
        if (!buffer_append(out, text + scan.start, scan.end - scan.start)) return false;
        if (scan.is_match && !append_argument(out, step)) return false;
    }
    return !scan.failed;
}

bool step_replace(struct encoder *encoder, const struct step *step, struct piece piece) {
    step_output(encoder, step);
    return append_rewritten(encoder, step, piece.data, piece.size, false) && step_pass_output(encoder, step, piece);
}

/* For patterns that look at one character at a time and match no printable ASCII, which is most of many texts. */
static bool rewrite_unusual(struct encoder *encoder, const struct step *step, struct piece piece, bool keep_match) {
    struct byte_buffer *out = step_output(encoder, step);
    for (size_t start = 0, end; start < piece.size; start = end) {
        const size_t n_usual = printable_prefix_size(piece.data + start, piece.size - start);
        if (n_usual == piece.size) return step_pass(encoder, step, piece);
        if (!buffer_append(out, piece.data + start, n_usual)) return false;
        end = start += n_usual;
        while (end < piece.size && !is_printable_ascii(piece.data[end])) end++;
        if (!append_rewritten(encoder, step, piece.data + start, end - start, keep_match)) return false;
    }
    return step_pass_output(encoder, step, piece);
}

bool step_replace_unusual(struct encoder *encoder, const struct step *step, struct piece piece) {
    return rewrite_unusual(encoder, step, piece, false);
}

bool step_surround_unusual(struct encoder *encoder, const struct step *step, struct piece piece) {
    return rewrite_unusual(encoder, step, piece, true);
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
