/* How each family of models spells its reasoning and tool calls. The parser and the grammar both read these rows. */
#pragma once

#include "ggml.h"

enum { CHAT_MAX_SPELLINGS = 4 };

/* A spelling is literal text with holes:
 *     %n  the tool's name           %j  arguments as a JSON object
 *     %i  the call's id             %t  arguments as a series of `argument`
 *     %k  an argument's name        %g  arguments as an object with bare keys and `quote` around strings
 *     %v  an argument's value, bare if it is a string
 *     %_  nothing: it ends the text that announces a call, as any hole or a line break does
 * A grammar writes its white space exactly; the parser takes any. */
struct chat_format {
    const char *name;
    const char *signs[2]; /* a template that has these is of this format; the first such row counts */

    const char *reasoning_open, *reasoning_close;
    const char *reasoning_key; /* where the template looks for earlier reasoning, if not in reasoning_content */
    const char *silent[CHAT_MAX_SPELLINGS];    /* markers that are no part of the content */
    const char *after_reasoning, *answer_open; /* optional: what must follow the reasoning, and precede an answer */

    const char *calls[CHAT_MAX_SPELLINGS]; /* the ways to spell one call */
    const char *list_open, *list_close;    /* optional: around all calls of a reply */
    const char *between_calls;             /* NULL allows a single call */
    const char *argument, *quote;
    bool calls_come_first; /* what looks like a call after other content is content */
};

/* The format of a template, by its source. One without signs of any gets Hermes' JSON. */
const struct chat_format *chat_format_detect(const char *source);

/* The text that announces calls of the spelling `index`, and the text that they end with. These do not end in a NUL. */
struct chat_marker {
    const char *text;
    size_t size;
};

struct chat_marker chat_format_opener(const struct chat_format *format, size_t index);
struct chat_marker chat_format_closer(const struct chat_format *format, size_t index);
size_t chat_format_n_spellings(const struct chat_format *format);
