/* Cuts a stream of text at a stop string. Any chunking gives the same result. */
#pragma once

#include "util/text.h"

enum { STOPS_MAX_SIZE = 4096 };

/* Zero-initialise it. */
struct stops {
    struct text *strings;
    size_t count;
    struct text held; /* may be the start of a stop string */
    bool found;
    size_t found_index;
};

/* Copies the strings. None may be empty or longer than STOPS_MAX_SIZE. */
bool stops_init(struct stops *stops, const char *const *strings, size_t count);
void stops_free(struct stops *stops);

/* Appends to `out` what is now certain to come before any stop string. Of two strings, the one that ends first counts,
 * and of two that end together, the longer. */
bool stops_feed(struct stops *stops, const char *bytes, size_t size, struct text *out);

/* Ends the stream, which releases what was held back. */
bool stops_finish(struct stops *stops, struct text *out);
