#include "grammar/characters.h"

#include "vocab/bytes.h"

#include <stdlib.h>

/* The end of the longest range from `low` whose encodings have one length and whose bytes vary independently. */
static uint32_t end_of_block(uint32_t low, uint32_t high) {
    enum { BITS_PER_BYTE = 6 };
    static const uint32_t last_of_length[] = {0x7F, 0x7FF, 0xFFFF, LAST_CHARACTER};
    unsigned n_trailing = 0;
    while (low > last_of_length[n_trailing]) n_trailing++;
    high = GGML_MIN(high, last_of_length[n_trailing]);
    for (unsigned i = 1; i <= n_trailing; i++) {
        const uint32_t trailing = (1U << (BITS_PER_BYTE * i)) - 1;
        if ((low | trailing) >= high) break;
        if (low & trailing) return low | trailing;
        if ((high & trailing) != trailing) high = (high & ~trailing) - 1;
    }
    return high;
}

static void add_blocks(struct terms *terms, uint32_t low, uint32_t high) {
    while (low <= high) {
        const uint32_t end = end_of_block(low, high);
        utf8proc_uint8_t from[MAX_CHAR_SIZE], to[MAX_CHAR_SIZE];
        utf8proc_encode_char((int32_t)end, to);
        term_id block = TERM_EMPTY;
        for (size_t i = utf8proc_encode_char((int32_t)low, from); i-- > 0;)
            block = term_sequence(terms, term_leaf(terms, KIND_BYTES, from[i], to[i]), block);
        terms_add_option(terms, block);
        low = end + 1;
    }
}

static void add_range(struct terms *terms, uint32_t low, uint32_t high) {
    add_blocks(terms, low, GGML_MIN(high, FIRST_SURROGATE - 1));
    add_blocks(terms, GGML_MAX(low, LAST_SURROGATE + 1), high);
}

static int compare_ranges(const void *a, const void *b) {
    return (int)((const struct character_range *)a)->low - (int)((const struct character_range *)b)->low;
}

term_id term_of_characters(struct terms *terms, struct character_range *ranges, size_t count, bool negated) {
    if (count) qsort(ranges, count, sizeof *ranges, compare_ranges);
    const size_t first_option = terms->n_options;
    uint32_t uncovered = 0;
    for (size_t i = 0; i < count; i++) {
        if (!negated) add_range(terms, GGML_MAX(ranges[i].low, uncovered), ranges[i].high);
        if (negated && ranges[i].low > uncovered) add_range(terms, uncovered, ranges[i].low - 1);
        uncovered = GGML_MAX(uncovered, ranges[i].high + 1);
    }
    if (negated) add_range(terms, uncovered, LAST_CHARACTER);
    return term_choice(terms, first_option);
}

term_id term_of_bytes(struct terms *terms, const char *bytes, size_t size) {
    term_id term = TERM_EMPTY;
    for (size_t i = size; i-- > 0;)
        term = term_sequence(terms, term_leaf(terms, KIND_BYTES, (uint8_t)bytes[i], (uint8_t)bytes[i]), term);
    return term;
}
