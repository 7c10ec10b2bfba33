/* Filters, tests, methods and global functions. Each is a row in the table of its topic. */
#pragma once

#include "jinja/value.h"

enum { JINJA_MAX_PARAMETERS = 4 };

typedef struct jinja_args {
    jinja_value self;                     /* what is filtered or tested, or whose method is called */
    jinja_value at[JINJA_MAX_PARAMETERS]; /* the arguments, in the order of the parameters */
    jinja_list positional;                /* the arguments as they were written */
    jinja_dict named;
    int variant;
} jinja_args;

struct jinja_builtin {
    const char *name;
    jinja_value (*function)(jinja_run *run, const jinja_args *args);
    const char *parameters; /* their names, with spaces between; or "*" for a function that takes any arguments */
    int variant;            /* tells rows apart that share a function */
};

/* A method with its object, or a global function. */
struct jinja_function {
    const struct jinja_builtin *builtin;
    jinja_value self;
};

/* A row without a name ends each table. */
extern const struct jinja_builtin jinja_text_filters[], jinja_sequence_filters[], jinja_value_filters[], jinja_tests[],
    jinja_string_methods[], jinja_list_methods[], jinja_dict_methods[], jinja_globals[];

/* These return NULL for an unknown name. */
const struct jinja_builtin *jinja_find_builtin(const struct jinja_builtin *table, jinja_str name);
const struct jinja_builtin *jinja_find_filter(jinja_str name);
const struct jinja_builtin *jinja_find_test(jinja_str name);
const struct jinja_builtin *jinja_find_global(jinja_str name);
const struct jinja_builtin *jinja_find_method(jinja_value object, jinja_str name);

jinja_value jinja_bind(jinja_run *run, const struct jinja_builtin *builtin, jinja_value self);

/* Reads only `positional` and `named` of `args`. */
jinja_value jinja_call(jinja_run *run, const struct jinja_builtin *builtin, jinja_value self, jinja_args args);

/* What several tables build on. */
enum jinja_case { JINJA_LOWER, JINJA_UPPER, JINJA_CAPITALIZED, JINJA_TITLE, JINJA_TITLE_WORDS, JINJA_SWAPPED };
jinja_value jinja_change_case(jinja_run *run, jinja_str str, enum jinja_case style);
bool jinja_has_case(jinja_str str, enum jinja_case style);
jinja_value jinja_join(jinja_run *run, const jinja_list *items, jinja_str separator);
jinja_value jinja_split_lines(jinja_run *run, jinja_str str, bool keep_ends);

/* Calls the string method `name` of `self`, converted to a string, with the arguments in `args`. */
jinja_value jinja_call_string_method(jinja_run *run, const char *name, const jinja_args *args);

/* Adds the arguments to `dict`, as Python's dict.update does. */
void jinja_update(jinja_run *run, jinja_dict *dict, const jinja_args *args);
