/* Jinja, set up as chat templates expect it: trim_blocks, lstrip_blocks, break and continue, and no autoescaping.
 * Every byte of the output remembers whether the template wrote it or a request did. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "util/text.h"

enum {
    JINJA_MAX_STEPS = 100 * 1000 * 1000, /* a step is about one expression, or 64 bytes of searching */
    JINJA_MAX_DEPTH = 1000,              /* of nested statements, expressions, calls and values together */
    JINJA_MAX_TEXT = 64 << 20,           /* bytes in the output, and in any string */
    JINJA_MAX_MEMORY = 512 << 20,
};

/* Immutable, so that any number of threads may render with it at once. */
struct jinja_template;

/* Returns NULL for a syntax error, whose message gives the line. */
struct jinja_template *jinja_parse(const char *source, size_t size);
void jinja_free(struct jinja_template *parsed);

/* Whether the source has `word` as a name or as a whole string literal. */
bool jinja_mentions(const struct jinja_template *parsed, const char *word);

struct jinja_input {
    const json_t *own;            /* an object of variables that count as the template's own text */
    const json_t *requested;      /* an object of variables from a request; they hide those of `own` */
    const char *const *own_words; /* optional, ends with NULL: strings that count as own wherever they are found */
    time_t now;                   /* what strftime_now() formats */
};

struct jinja_output {
    struct text text;
    struct text marks; /* for each byte of `text`, 1 if it came from `requested`, else 0 */
};

/* Fills `output`, which is left empty on failure. */
bool jinja_render(const struct jinja_template *parsed, const struct jinja_input *input, struct jinja_output *output);
void jinja_output_free(struct jinja_output *output);
