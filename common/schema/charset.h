/* Sets of Unicode characters. */
#pragma once

#include "ggml.h"

enum { LAST_CODE = 0x10FFFF, HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, AFTER_SURROGATES = 0xE000 };
enum { FIRST_PAIRED_CODE = 0x10000, SURROGATE_BITS = 10 };

struct code_range {
    uint32_t low, high;
};

/* Zero-initialise it, and free `ranges`. They are sorted, and do not touch. */
struct charset {
    struct code_range *ranges;
    size_t count, capacity;
};

bool charset_add(struct charset *set, uint32_t low, uint32_t high);

/* Adds the sorted `ranges`, or all that lies outside them. */
bool charset_add_all(struct charset *set, const struct code_range *ranges, size_t count, bool outside);
bool charset_has(const struct charset *set, uint32_t code);
