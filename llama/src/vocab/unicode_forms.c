/* Steps that change case or apply a Unicode normal form. Invalid bytes pass unchanged. */
#include <stdlib.h>

#include "vocab/pipeline.h"

enum {
    MAX_DECOMPOSITION = 18, /* U+FDFA under NFKD */
    CAPITAL_I_WITH_DOT = 0x130,
    COMBINING_DOT_ABOVE = 0x307,
    CODE_BITS = 21,
    POSITION_BITS = 32,
};

struct code_points {
    utf8proc_int32_t *data;
    size_t size, capacity;
};

static uint64_t combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

static int compare_keys(const void *a, const void *b) {
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* utf8proc orders marks by exchanging neighbours, which is quadratic on a long run of them. */
static bool sort_marks(struct encoder *encoder, utf8proc_int32_t *marks, size_t count) {
    uint64_t *keys = encoder_scratch(encoder, count * sizeof *keys);
    if (!keys) return false;
    for (size_t i = 0; i < count; i++)
        keys[i] = (combining_class(marks[i]) << POSITION_BITS | i) << CODE_BITS | marks[i];
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) marks[i] = (utf8proc_int32_t)(keys[i] & ((1U << CODE_BITS) - 1));
    return true;
}

static bool order_marks(struct encoder *encoder, struct code_points *codes) {
    for (size_t start = 0, end; start < codes->size; start = end + 1) {
        end = start;
        while (end < codes->size && combining_class(codes->data[end])) end++;
        if (end - start > 1 && !sort_marks(encoder, codes->data + start, end - start)) return false;
    }
    return true;
}

/* Decomposes the character at `*offset` and the valid ones after it, up to the next ASCII. */
static bool decompose_run(struct piece piece, size_t *offset, utf8proc_option_t form, struct code_points *codes) {
    codes->size = 0;
    do {
        const struct text_char next = read_char(piece.data + *offset, piece.size - *offset);
        if (next.code == INVALID_CHAR) break;
        if (!GGML_RESERVE(codes->data, codes->capacity, codes->size + MAX_DECOMPOSITION)) return false;
        codes->size += utf8proc_decompose_char(next.code, codes->data + codes->size, MAX_DECOMPOSITION, form, NULL);
        *offset += next.size;
    } while (*offset < piece.size && (uint8_t)piece.data[*offset] >= FIRST_NON_ASCII);
    return true;
}

static bool append_normal_form(struct encoder *encoder, struct piece piece, utf8proc_option_t form,
                               struct code_points *codes, struct byte_buffer *out) {
    for (size_t offset = 0; offset < piece.size;) {
        /* ASCII is normal in every form, but its last character may take the marks that follow. */
        const size_t n_ascii = ascii_prefix_size(piece.data + offset, piece.size - offset);
        if (n_ascii) {
            if (!buffer_append(out, piece.data + offset, n_ascii - 1)) return false;
            offset += n_ascii - 1;
        }
        if (!decompose_run(piece, &offset, form, codes) || !order_marks(encoder, codes)) return false;
        if (!codes->size && !buffer_append(out, piece.data + offset++, 1)) return false;

        const utf8proc_ssize_t count = utf8proc_normalize_utf32(codes->data, (utf8proc_ssize_t)codes->size, form);
        for (utf8proc_ssize_t i = 0; codes->data && i < count; i++) {
            if (!buffer_append_char(out, codes->data[i])) return false;
        }
    }
    return true;
}

static bool apply_form(struct encoder *encoder, const struct step *step, struct piece piece, utf8proc_option_t form) {
    if (ascii_prefix_size(piece.data, piece.size) == piece.size) return step_pass(encoder, step, piece);
    struct code_points codes = {0};
    const bool ok = append_normal_form(encoder, piece, form | UTF8PROC_STABLE, &codes, step_output(encoder, step));
    free(codes.data);
    return ok && step_pass_output(encoder, step, piece);
}

bool step_nfc(struct encoder *encoder, const struct step *step, struct piece piece) {
    return apply_form(encoder, step, piece, UTF8PROC_COMPOSE);
}

bool step_nfd(struct encoder *encoder, const struct step *step, struct piece piece) {
    return apply_form(encoder, step, piece, UTF8PROC_DECOMPOSE);
}

bool step_nfkc(struct encoder *encoder, const struct step *step, struct piece piece) {
    return apply_form(encoder, step, piece, UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
}

bool step_nfkd(struct encoder *encoder, const struct step *step, struct piece piece) {
    return apply_form(encoder, step, piece, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
}

static bool append_lowercase(struct byte_buffer *out, const char *bytes, struct text_char next) {
    if (next.code == INVALID_CHAR) return buffer_append(out, bytes, next.size);
    /* The one letter whose lower case has two characters. */
    return buffer_append_char(out, utf8proc_tolower(next.code)) &&
           (next.code != CAPITAL_I_WITH_DOT || buffer_append_char(out, COMBINING_DOT_ABOVE));
}

/* Eight at a time: the two sums set a byte's top bit from 'A' on and from just past 'Z' on. */
static void lower_ascii(const char *text, size_t size, char *lower) {
    const uint64_t ones = 0x0101010101010101U, tops = ones * FIRST_NON_ASCII;
    size_t i = 0;
    for (uint64_t chunk; i + sizeof chunk <= size; i += sizeof chunk) {
        memcpy(&chunk, text + i, sizeof chunk);
        chunk |= ((chunk + tops - ones * 'A') & ~(chunk + tops - ones * ('Z' + 1)) & tops) >> 2;
        memcpy(lower + i, &chunk, sizeof chunk);
    }
    for (; i < size; i++) lower[i] = (char)(text[i] + (text[i] >= 'A' && text[i] <= 'Z') * ('a' - 'A'));
}

bool step_lowercase(struct encoder *encoder, const struct step *step, struct piece piece) {
    struct byte_buffer *out = step_output(encoder, step);
    for (const char *text = piece.data, *end = text + piece.size; text < end;) {
        const size_t n_ascii = ascii_prefix_size(text, end - text);
        if (!buffer_make_room(out, n_ascii)) return false;
        char *lower = out->data + out->size;
        lower_ascii(text, n_ascii, lower);
        out->size += n_ascii;
        text += n_ascii;
        if (text == end) break;
        const struct text_char next = read_char(text, end - text);
        if (!append_lowercase(out, text, next)) return false;
        text += next.size;
    }
    return step_pass_output(encoder, step, piece);
}
