#include "vocab/charsmap.h"

#include <endian.h>

#include "vocab/keys.h"
#include "vocab/state.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

enum {
    MAX_RULE_SIZE = 256,     /* bounds the walk through a trie that has a loop */
    MAX_GRAPHEME_LOOKUP = 5, /* `tokenizers` maps longer graphemes character by character */
};

/* A unit packs the byte that leads to it, whether a rule ends there, and the distance to its children. */
static uint32_t unit_at(const struct charsmap *map, size_t index) {
    return index < map->n_units ? le32toh(map->units[index]) : UINT32_MAX;
}
static uint32_t unit_label(uint32_t unit) { return unit & 0x800000FFU; }
static bool unit_ends_rule(uint32_t unit) { return unit & 0x100U; }
static uint32_t unit_distance(uint32_t unit) { return (unit >> 10) << (unit & 0x200U ? 8 : 0); }
static uint32_t unit_value(uint32_t unit) { return unit & 0x7FFFFFFFU; }

struct rule {
    const char *replacement; /* NULL if no rule applies */
    size_t size;             /* of the text that it replaces */
    bool may_continue;       /* a longer rule starts with the whole text */
};

static struct rule find_rule(const struct charsmap *map, const char *text, size_t size, bool longest) {
    struct rule rule = {0};
    size_t children = unit_distance(unit_at(map, 0));
    for (size_t i = 0; i < GGML_MIN(size, MAX_RULE_SIZE); i++) {
        const uint8_t byte = text[i];
        const uint32_t unit = unit_at(map, children ^ byte);
        if (!byte || unit_label(unit) != byte) return rule;
        children ^= byte ^ unit_distance(unit);
        if (!unit_ends_rule(unit) || unit_value(unit_at(map, children)) >= map->replacements_size) continue;
        rule = (struct rule){map->replacements + unit_value(unit_at(map, children)), i + 1, false};
        if (!longest) return rule;
    }
    rule.may_continue = true;
    return rule;
}

static bool keeps_ascii(const struct charsmap *map, char first) {
    for (int second = 0; second < FIRST_NON_ASCII; second++) {
        const struct rule rule = find_rule(map, (const char[]){first, (char)second}, 2, true);
        if (rule.replacement || rule.may_continue) return false;
    }
    return first != '\r'; /* CR LF is the only grapheme of two ASCII characters */
}

bool charsmap_read(struct charsmap *map, const struct gguf_context *gguf) {
    static const char key[] = GGUF_KEY("precompiled_charsmap");
    struct key_array bytes = {0};
    if (!vocab_key_numbers(gguf, key, &bytes)) return false;
    if (!bytes.size) return true;

    uint32_t trie_size = 0;
    if (bytes.size >= sizeof trie_size) memcpy(&trie_size, bytes.data, sizeof trie_size);
    trie_size = le32toh(trie_size);
    const bool of_bytes = bytes.type == GGUF_TYPE_UINT8 || bytes.type == GGUF_TYPE_INT8;
    if (!of_bytes || !trie_size || trie_size % sizeof *map->units || trie_size > bytes.size - sizeof trie_size) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s is not a SentencePiece normaliser", key);
    }
    const size_t size = bytes.size - sizeof trie_size;
    map->units = ggml_heap_copy((const char *)bytes.data + sizeof trie_size, size);
    if (!map->units) return false;
    map->n_units = trie_size / sizeof *map->units;
    map->replacements = (const char *)map->units + trie_size;
    map->replacements_size = size - trie_size;
    for (int code = 0; code < FIRST_NON_ASCII; code++) map->keeps_ascii[code] = keeps_ascii(map, (char)code);
    return true;
}

static size_t kept_prefix_size(const struct charsmap *map, const char *text, size_t size) {
    size_t length = 0;
    while (length + 1 < size && (uint8_t)(text[length] | text[length + 1]) < FIRST_NON_ASCII &&
           map->keeps_ascii[(uint8_t)text[length]]) {
        length++;
    }
    return length;
}

/* A mapper appends the image of the text's start, and returns how many bytes that took, or 0 after an error. */
typedef size_t mapper(const struct charsmap *map, const char *text, size_t size, struct byte_buffer *out);

static size_t map_longest(const struct charsmap *map, const char *text, size_t size, struct byte_buffer *out) {
    struct rule rule = find_rule(map, text, size, true);
    if (!rule.replacement) {
        const struct text_char next = read_char(text, size);
        if (next.code != INVALID_CHAR) return buffer_append(out, text, next.size) ? next.size : 0;
        rule = (struct rule){REPLACEMENT_CHARACTER, next.size, false};
    }
    return buffer_append(out, rule.replacement, strlen(rule.replacement)) ? rule.size : 0;
}

static size_t grapheme_size(const char *text, size_t size) {
    struct text_char current = read_char(text, size);
    size_t length = current.size;
    for (utf8proc_int32_t state = 0; length < size && current.code != INVALID_CHAR; length += current.size) {
        const int32_t previous = current.code;
        current = read_char(text + length, size - length);
        if (current.code == INVALID_CHAR || utf8proc_grapheme_break_stateful(previous, current.code, &state)) break;
    }
    return length;
}

/* As `tokenizers` does it: the shortest rule that starts a short grapheme replaces all of it. */
static size_t map_grapheme(const struct charsmap *map, const char *text, size_t size, struct byte_buffer *out) {
    const size_t length = grapheme_size(text, size);
    const char *replacement = length <= MAX_GRAPHEME_LOOKUP ? find_rule(map, text, length, false).replacement : NULL;
    if (replacement) return buffer_append(out, replacement, strlen(replacement)) ? length : 0;
    for (size_t offset = 0, taken; offset < length; offset += taken) {
        taken = map_longest(map, text + offset, read_char(text + offset, length - offset).size, out);
        if (!taken) return 0;
    }
    return length;
}

static bool apply_map(struct encoder *encoder, const struct step *step, struct piece piece, mapper *map_next) {
    const struct charsmap *map = &encoder->vocab->charsmap;
    struct byte_buffer *out = step_output(encoder, step);
    for (const char *text = piece.data, *end = text + piece.size; text < end && out->size <= encoder->max_piece_size;) {
        const size_t n_kept = kept_prefix_size(map, text, end - text);
        if (!buffer_append(out, text, n_kept)) return false;
        text += n_kept;
        const size_t n_mapped = map_next(map, text, end - text, out);
        if (!n_mapped) return false;
        text += n_mapped;
    }
    return step_pass_output(encoder, step, piece);
}

bool step_charsmap(struct encoder *encoder, const struct step *step, struct piece piece) {
    return apply_map(encoder, step, piece, map_longest);
}

bool step_charsmap_by_grapheme(struct encoder *encoder, const struct step *step, struct piece piece) {
    return apply_map(encoder, step, piece, map_grapheme);
}
