/* The regular expressions of tokenizers. They are written for Oniguruma, as in tokenizer.json, and run by PCRE2. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "vocab/bytes.h"

/* Zero-initialise it. Any number of threads may match one pattern, each with a matcher of its own. */
struct pattern {
    pcre2_code *code;
    bool has_jit;
};

bool pattern_compile(struct pattern *pattern, const char *source, size_t size);
void pattern_free(struct pattern *pattern);

/* Zero-initialise it. */
struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *limits;
};

void matcher_free(struct matcher *matcher);

/* Cuts a text into matches and the gaps between them: `struct pattern_scan scan = {.text = text, .size = size};`.
 * An invalid byte is a gap of its own, and the pattern sees the text on either side of it as a whole text. */
struct pattern_scan {
    const char *text;
    size_t size;
    size_t start, end; /* of the latest part */
    bool is_match;
    bool failed;
    size_t valid_start, valid_end; /* the run of valid UTF-8 around the latest part */
    size_t next_match_end;         /* set while the latest part is the gap before a match */
};

/* Moves to the next part, which is never empty. Returns false at the end, or with `failed` set after an error. */
bool pattern_next(const struct pattern *pattern, struct matcher *matcher, struct pattern_scan *scan);
