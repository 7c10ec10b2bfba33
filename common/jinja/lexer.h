/* Cuts a template into tokens, and applies the rules about white space around tags. */
#pragma once

#include "jinja/value.h"

enum jinja_token_kind {
    JINJA_TOKEN_END,
    JINJA_TOKEN_TEXT,
    JINJA_TOKEN_LITERAL,
    JINJA_TOKEN_NAME,
    JINJA_TOKEN_SYMBOL, /* an operator, a bracket, or one of the delimiters {{ }} {% %} */
};

struct jinja_token {
    enum jinja_token_kind kind;
    int line;
    jinja_value value; /* a string, except of a number */
};

/* The last token is JINJA_TOKEN_END. None refers to `source`. */
const struct jinja_token *jinja_tokenize(jinja_run *run, jinja_str source);
