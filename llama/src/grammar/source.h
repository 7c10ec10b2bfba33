/* A position in GBNF text, and the terminals that stand there. As with terms, an error sets `terms->failed`. */
#pragma once

#include "grammar/terms.h"

struct gbnf_source {
    const char *start, *at;
    const struct llama_vocab *vocab;
    struct terms *terms;
};

/* Records the first error only, with the line and column of `where`. Returns TERM_NOTHING. */
term_id source_fail(struct gbnf_source *source, const char *where, const char *format, ...) GGML_ATTRIBUTE_FORMAT(3, 4);

/* Skips blanks and comments, and line ends too if asked. */
void source_skip_space(struct gbnf_source *source, bool line_ends);
bool source_take(struct gbnf_source *source, const char *text);

/* Returns false, and takes nothing, if no digit stands here. */
bool source_take_number(struct gbnf_source *source, uint32_t *number);

term_id source_read_literal(struct gbnf_source *source); /* "text" */
term_id source_read_class(struct gbnf_source *source);   /* [a-z] */
term_id source_read_token(struct gbnf_source *source);   /* <name>, <[id]>, and either after ! */
