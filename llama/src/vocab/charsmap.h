/* SentencePiece's precompiled normaliser: a double-array trie that maps sequences of characters to replacements. */
#pragma once

#include "vocab/bytes.h"

/* Zero-initialise it, which maps nothing, and free `units`. */
struct charsmap {
    uint32_t *units;
    size_t n_units;
    const char *replacements; /* each ends with a NUL */
    size_t replacements_size;
    bool keeps_ascii[FIRST_NON_ASCII]; /* no rule applies to this character when ASCII follows it */
};

bool charsmap_read(struct charsmap *map, const struct gguf_context *gguf);
