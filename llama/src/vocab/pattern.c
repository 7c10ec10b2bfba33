#include "vocab/pattern.h"

#include <stdlib.h>

/* Unicode's White_Space. PCRE2's own \s also takes U+180E. */
#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}"

enum {
    ERROR_TEXT_SIZE = 128,
    MAX_PROPERTY_SIZE = 32,
    /* Linear patterns take a few steps per byte; one that backtracks without end is stopped. */
    BASE_MATCH_STEPS = 10000000,
    MATCH_STEPS_PER_BYTE = 16,
};

struct translation {
    const char *source, *end;
    struct byte_buffer out;
    unsigned class_depth;
};

static bool write_string(struct translation *translation, const char *text) {
    return buffer_append(&translation->out, text, strlen(text));
}

static bool copy_source(struct translation *translation, size_t size) {
    translation->source += size;
    return buffer_append(&translation->out, translation->source - size, size);
}

static bool skip(struct translation *translation, const char *prefix) {
    const size_t size = strlen(prefix);
    if ((size_t)(translation->end - translation->source) < size || memcmp(translation->source, prefix, size) != 0) {
        return false;
    }
    translation->source += size;
    return true;
}

/* To PCRE2 \p{Han} also covers the punctuation used with that script; \p{sc:Han} is the script alone. */
static bool names_script(const char *name, const char *end) {
    const char *close = memchr(name, '}', GGML_MIN(end - name, MAX_PROPERTY_SIZE));
    if (!close || close - name <= 2) return false;
    char probe[MAX_PROPERTY_SIZE + sizeof "\\p{sc:}"];
    snprintf(probe, sizeof probe, "\\p{sc:%.*s}", (int)(close - name), name);
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)probe, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &error, &offset, NULL);
    const bool is_script = code != NULL;
    pcre2_code_free(code);
    return is_script;
}

static bool translate_escape(struct translation *t) {
    enum { N_HEX_DIGITS = 4 };
    if (skip(t, "\\s")) return write_string(t, t->class_depth ? WHITE_SPACE : "[" WHITE_SPACE "]");
    if (!t->class_depth && skip(t, "\\S")) return write_string(t, "[^" WHITE_SPACE "]");
    if (t->end - t->source >= 2 + N_HEX_DIGITS && skip(t, "\\u")) {
        return write_string(t, "\\x{") && copy_source(t, N_HEX_DIGITS) && write_string(t, "}");
    }
    if (skip(t, "\\p{")) return write_string(t, names_script(t->source, t->end) ? "\\p{sc:" : "\\p{");
    return copy_source(t, GGML_MIN(t->end - t->source, 2));
}

/* Oniguruma nests character classes. A union is flattened; the other set operations have no counterpart. */
static bool translate_item(struct translation *t) {
    if (*t->source == '\\') return translate_escape(t);
    if (t->class_depth && (skip(t, "&&") || skip(t, "[^") || skip(t, "[:"))) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "'%.2s' within a character class", t->source - 2);
    }
    if (skip(t, "[")) return t->class_depth++ || write_string(t, "[");
    if (t->class_depth && skip(t, "]")) return --t->class_depth || write_string(t, "]");
    return copy_source(t, 1);
}

static bool pcre2_failed(enum ggml_error_kind kind, int error) {
    PCRE2_UCHAR text[ERROR_TEXT_SIZE] = "";
    pcre2_get_error_message(error, text, sizeof text);
    return ggml_set_error(kind, "%s", (const char *)text);
}

bool pattern_compile(struct pattern *pattern, const char *source, size_t size) {
    struct translation translation = {.source = source, .end = source + size};
    bool ok = write_string(&translation, "(*LF)");
    while (ok && translation.source < translation.end) ok = translate_item(&translation);
    if (ok) {
        const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
        int error;
        PCRE2_SIZE offset;
        pattern->code =
            pcre2_compile((PCRE2_SPTR)translation.out.data, translation.out.size, options, &error, &offset, NULL);
        ok = pattern->code || pcre2_failed(GGML_ERROR_INVALID, error);
    }
    free(translation.out.data);
    if (!ok) return ggml_prefix_error("pattern '%.*s'", (int)GGML_MIN(size, ERROR_TEXT_SIZE), source);
    pattern->has_jit = pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE) == 0;
    return true;
}

void pattern_free(struct pattern *pattern) { pcre2_code_free(pattern->code); }

void matcher_free(struct matcher *matcher) {
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->limits);
}

static size_t valid_prefix_size(const char *text, size_t size) {
    size_t length = ascii_prefix_size(text, size);
    while (length < size) {
        const struct text_char next = read_char(text + length, size - length);
        if (next.code == INVALID_CHAR) break;
        length += next.size;
        length += ascii_prefix_size(text + length, size - length);
    }
    return length;
}

static bool prepare_matcher(struct matcher *matcher, size_t text_size) {
    if (!matcher->data) matcher->data = pcre2_match_data_create(1, NULL);
    if (!matcher->limits) matcher->limits = pcre2_match_context_create(NULL);
    if (!matcher->data || !matcher->limits) return ggml_set_error(GGML_ERROR_NO_MEMORY, "no memory to match a pattern");
    const uint64_t steps = BASE_MATCH_STEPS + (uint64_t)MATCH_STEPS_PER_BYTE * text_size;
    pcre2_set_match_limit(matcher->limits, GGML_MIN(steps, UINT32_MAX));
    return true;
}

/* Moves to the match that starts at the end of the latest part, or to the gap that does. */
static bool search(const struct pattern *pattern, struct matcher *matcher, struct pattern_scan *scan) {
    const size_t base = scan->valid_start, size = scan->valid_end - base;
    if (!prepare_matcher(matcher, size)) return false;
    const int status = (pattern->has_jit ? pcre2_jit_match : pcre2_match)(
        pattern->code, (PCRE2_SPTR)scan->text + base, size, scan->start - base, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY,
        matcher->data, matcher->limits);
    if (status == PCRE2_ERROR_NOMATCH) {
        scan->end = scan->valid_end;
        return true;
    }
    if (status < 0) return pcre2_failed(GGML_ERROR_LIMIT, status) || ggml_prefix_error("the tokenizer's pattern");

    const PCRE2_SIZE *match = pcre2_get_ovector_pointer(matcher->data);
    scan->is_match = base + match[0] <= scan->start;
    scan->end = base + match[scan->is_match];
    if (!scan->is_match) scan->next_match_end = base + match[1];
    return true;
}

bool pattern_next(const struct pattern *pattern, struct matcher *matcher, struct pattern_scan *scan) {
    scan->start = scan->end;
    if (scan->start == scan->size) return false;
    scan->is_match = scan->next_match_end > scan->start;
    if (scan->is_match) {
        scan->end = scan->next_match_end;
        return true;
    }
    if (scan->start >= scan->valid_end) {
        scan->valid_start = scan->start;
        scan->valid_end = scan->start + valid_prefix_size(scan->text + scan->start, scan->size - scan->start);
    }
    if (scan->start == scan->valid_end) {
        scan->end++;
        return true;
    }
    scan->failed = !search(pattern, matcher, scan);
    return !scan->failed;
}
