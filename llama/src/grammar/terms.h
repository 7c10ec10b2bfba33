/* Languages as terms. Equal terms share one number, so a grammar, and what remains of it after any text, is a number.
 * Constructors do not fail one by one: after an error they return TERM_NOTHING, and `failed` is set. */
#pragma once

#include "llama.h"

typedef uint32_t term_id;

enum {
    TERM_NOTHING = 0, /* matches no text */
    TERM_EMPTY = 1,   /* matches only the empty text */
    MAX_TERMS = 1 << 23,
    MAX_TERM_DEPTH = 8192, /* of any recursion over terms */
};

#define REPEAT_UNBOUNDED UINT32_MAX

enum term_kind {
    KIND_CONSTANT,
    KIND_BYTES,       /* a byte from `min` to `max` */
    KIND_TOKEN,       /* the token `min` */
    KIND_OTHER_TOKEN, /* any token but `min` */
    KIND_RULE,        /* rules[min] */
    KIND_SEQUENCE,    /* `first`, then `rest` */
    KIND_CHOICE,      /* a list by falling number: `first` is no choice, and `rest` may be one */
    KIND_REPEAT,      /* `first`, from `min` to `max` times */
};

/* A term's parts have lower numbers than it has; only rules make cycles. */
struct term {
    term_id first, rest;
    uint32_t min, max;
    uint8_t kind;
    bool nullable; /* matches the empty text */

    uint32_t state;      /* its number in the automaton, or 0 */
    uint32_t derived_at; /* the pass that found `derivative` */
    term_id derivative;
};

struct terms {
    struct term *all;
    size_t count, capacity;
    size_t n_permanent; /* the grammar's own */
    term_id *table;
    size_t table_size;
    term_id *rules;
    size_t n_rules, rules_capacity;
    term_id *options; /* of the choices under construction */
    size_t n_options, options_capacity;
    uint32_t pass;
    bool failed;
};

/* Both fill a zeroed struct, which needs terms_free even if they fail. */
bool terms_init(struct terms *terms);
bool terms_copy(struct terms *copy, const struct terms *terms);
void terms_free(struct terms *terms);

term_id term_leaf(struct terms *terms, enum term_kind kind, uint32_t min, uint32_t max);
term_id term_sequence(struct terms *terms, term_id first, term_id rest);
term_id term_repeat(struct terms *terms, term_id body, uint32_t min, uint32_t max);

/* To make a choice, note `n_options`, add the options, and pass the noted number. Such runs may nest. */
void terms_add_option(struct terms *terms, term_id option);
term_id term_choice(struct terms *terms, size_t first_option);
term_id term_either(struct terms *terms, term_id one, term_id other);

/* Drops all but the permanent terms and those that `live` needs, and returns its new number. */
term_id terms_collect(struct terms *terms, term_id live);
