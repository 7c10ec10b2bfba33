/* Characters as the bytes of their UTF-8 form. */
#pragma once

#include "grammar/terms.h"

enum { LAST_CHARACTER = 0x10FFFF, FIRST_SURROGATE = 0xD800, LAST_SURROGATE = 0xDFFF };

struct character_range {
    uint32_t low, high;
};

/* Any one character in the ranges, or outside them. They may overlap, and are sorted in place. */
term_id term_of_characters(struct terms *terms, struct character_range *ranges, size_t count, bool negated);

term_id term_of_bytes(struct terms *terms, const char *bytes, size_t size);
