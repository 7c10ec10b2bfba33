/* The syntax tree, and the parser that builds it. */
#pragma once

#include "jinja/lexer.h"

/* The comments name the members that each kind uses. */
enum jinja_node_kind {
    JINJA_NODE_CONSTANT,    /* value */
    JINJA_NODE_NAME,        /* value */
    JINJA_NODE_LIST,        /* items */
    JINJA_NODE_TUPLE,       /* items */
    JINJA_NODE_DICT,        /* items: keys and values in turn */
    JINJA_NODE_ATTRIBUTE,   /* left.value */
    JINJA_NODE_ITEM,        /* left[right] */
    JINJA_NODE_SLICE,       /* left[items], which are three */
    JINJA_NODE_CALL,        /* left(items), and body as the caller of a {% call %} */
    JINJA_NODE_FILTER,      /* left | value(items), found as builtin */
    JINJA_NODE_TEST,        /* left is value(items), found as builtin */
    JINJA_NODE_NOT,         /* left */
    JINJA_NODE_AND,         /* left, right */
    JINJA_NODE_OR,          /* left, right */
    JINJA_NODE_BINARY,      /* left op right */
    JINJA_NODE_COMPARISON,  /* left, then items that each have op and right */
    JINJA_NODE_CONDITIONAL, /* left if condition else right */
    JINJA_NODE_CAPTURE,     /* what body writes */
    JINJA_NODE_MACRO,       /* named value, with items as parameters (value = right), and body */

    /* Among arguments. */
    JINJA_NODE_NAMED,        /* value = right */
    JINJA_NODE_SPREAD,       /* *right */
    JINJA_NODE_SPREAD_NAMED, /* **right */

    JINJA_NODE_OUTPUT, /* right */
    JINJA_NODE_IF,     /* items: branches with body and, except the else, condition */
    JINJA_NODE_FOR,    /* left in right if condition: body, else items; value is true if recursive */
    JINJA_NODE_SET,    /* left = right; without left, only evaluates */
    JINJA_NODE_WITH,   /* items, which are assignments, and body */
    JINJA_NODE_BREAK,
    JINJA_NODE_CONTINUE,
};

typedef struct jinja_node {
    enum jinja_node_kind kind;
    int line;
    jinja_value value;
    const struct jinja_operator *op;
    const struct jinja_builtin *builtin; /* NULL if unknown, which is an error only once it is reached */
    struct jinja_node *left, *right, *condition;
    struct jinja_node *items, *body; /* lists, linked by `next` */
    struct jinja_node *next;
    bool takes_varargs, takes_kwargs; /* whether a macro's body mentions these */
} jinja_node;

typedef struct jinja_parser {
    jinja_run *run;
    const struct jinja_token *token; /* the next one */
    bool inside_loop;
} jinja_parser;

/* Returns the list of statements. */
jinja_node *jinja_parse_statements(jinja_run *run, const struct jinja_token *tokens);

/* Whether the token is the name or symbol `text`. */
bool jinja_token_is(const struct jinja_token *token, const char *text);
bool jinja_accept(jinja_parser *p, const char *text);
void jinja_expect(jinja_parser *p, const char *text);
jinja_value jinja_expect_name(jinja_parser *p);
GGML_NORETURN void jinja_fail_expecting(jinja_parser *p, const char *expected);

jinja_node *jinja_new_node(jinja_parser *p, enum jinja_node_kind kind, jinja_node *left);
jinja_node *jinja_new_constant(jinja_parser *p, jinja_value value);

/* Adds `node` to a list at `*tail`, which then moves to the new end. */
void jinja_link(jinja_node ***tail, jinja_node *node);

jinja_node *jinja_parse_expression(jinja_parser *p);

/* An expression without `if`, for where a statement has an `if` of its own. */
jinja_node *jinja_parse_disjunction(jinja_parser *p);

/* One element, or a tuple if there are commas. */
jinja_node *jinja_parse_tuple(jinja_parser *p, jinja_node *(*parse_element)(jinja_parser *p));

/* Reads `name(arguments)`, which follows a bar. */
jinja_node *jinja_parse_filter(jinja_parser *p, jinja_node *operand);
