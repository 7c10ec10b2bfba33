/* Values, which behave as Python's do. */
#pragma once

#include "jinja/str.h"

enum jinja_kind {
    JINJA_UNDEFINED,
    JINJA_NONE,
    JINJA_BOOL,
    JINJA_INT,
    JINJA_FLOAT,
    JINJA_STRING,
    JINJA_LIST,
    JINJA_TUPLE,
    JINJA_GENERATOR, /* what map, select and their like return: computed at once, but always true and not indexed */
    JINJA_DICT,
    JINJA_NAMESPACE,
    JINJA_LOOP,
    JINJA_MACRO,
    JINJA_FUNCTION,
};

/* Zero-initialised, it is an argument that was left out. */
typedef struct jinja_value {
    enum jinja_kind kind;
    bool is_markup; /* a string marked `safe`, which escapes what is added to it */
    union {
        int64_t integer; /* of booleans too */
        double real;
        const jinja_str *string; /* of an undefined value: the name that was asked for */
        struct jinja_list *list;
        struct jinja_dict *dict;
        struct jinja_loop *loop;
        const struct jinja_macro *macro;
        const struct jinja_function *function;
    };
} jinja_value;

typedef struct jinja_list {
    jinja_value *items;
    size_t count, capacity;
} jinja_list;

/* Keeps the order of insertion. */
typedef struct jinja_dict {
    jinja_list keys, values;
} jinja_dict;

static inline jinja_value jinja_none(void) { return (jinja_value){.kind = JINJA_NONE}; }
static inline jinja_value jinja_bool(bool b) { return (jinja_value){.kind = JINJA_BOOL, .integer = b}; }
static inline jinja_value jinja_int(int64_t i) { return (jinja_value){.kind = JINJA_INT, .integer = i}; }
static inline jinja_value jinja_float(double x) { return (jinja_value){.kind = JINJA_FLOAT, .real = x}; }
jinja_value jinja_string(jinja_run *run, jinja_str str);
jinja_value jinja_undefined(jinja_value name);
jinja_value jinja_new_list(jinja_run *run, enum jinja_kind kind);
jinja_value jinja_new_dict(jinja_run *run, enum jinja_kind kind);
jinja_value jinja_copy_list(jinja_run *run, const jinja_list *list, enum jinja_kind kind);
jinja_value jinja_pair(jinja_run *run, jinja_value first, jinja_value second);

/* Strings are marked as a request's if `is_requested`, except `own_words`. */
jinja_value jinja_from_json(jinja_run *run, const json_t *json, bool is_requested, const char *const *own_words);

static inline bool jinja_is_given(jinja_value v) { return v.kind != JINJA_UNDEFINED || v.string; }
static inline bool jinja_is_set(jinja_value v) { return jinja_is_given(v) && v.kind != JINJA_NONE; }
static inline bool jinja_is_whole(jinja_value v) { return v.kind == JINJA_BOOL || v.kind == JINJA_INT; }
static inline bool jinja_is_number(jinja_value v) { return jinja_is_whole(v) || v.kind == JINJA_FLOAT; }
static inline bool jinja_is_indexed(jinja_value v) { return v.kind == JINJA_LIST || v.kind == JINJA_TUPLE; }
static inline bool jinja_has_list(jinja_value v) { return jinja_is_indexed(v) || v.kind == JINJA_GENERATOR; }
bool jinja_is_true(jinja_value value);
const char *jinja_kind_name(jinja_value value);

/* These fail unless the value is of the kind. */
GGML_NORETURN void jinja_fail_kind(jinja_run *run, const char *expected, jinja_value found);
jinja_str jinja_as_str(jinja_run *run, jinja_value value);
int64_t jinja_as_int(jinja_run *run, jinja_value value);
double jinja_as_real(jinja_run *run, jinja_value value);
jinja_dict *jinja_as_dict(jinja_run *run, jinja_value value);

/* `fallback` stands in for none and for an argument that was left out. */
int64_t jinja_int_or(jinja_run *run, jinja_value value, int64_t fallback);
jinja_str jinja_str_or(jinja_run *run, jinja_value value, const char *fallback);

/* What iterating over the value yields. The caller must not change it. */
const jinja_list *jinja_elements(jinja_run *run, jinja_value value);

bool jinja_equal(jinja_run *run, jinja_value a, jinja_value b);
bool jinja_less(jinja_run *run, jinja_value a, jinja_value b);

/* Counts the steps that reading all of a string takes. */
void jinja_spend_on(jinja_run *run, jinja_value value);

void jinja_push(jinja_run *run, jinja_list *list, jinja_value item);
void jinja_extend(jinja_run *run, jinja_list *list, const jinja_list *items);
size_t jinja_index_of(jinja_run *run, const jinja_list *list, jinja_value item);

/* These return NULL for a missing key. */
jinja_value *jinja_lookup(jinja_run *run, const jinja_dict *dict, jinja_value key);
jinja_value *jinja_lookup_name(jinja_run *run, const jinja_dict *dict, const char *name);
void jinja_store(jinja_run *run, jinja_dict *dict, jinja_value key, jinja_value value);
void jinja_store_name(jinja_run *run, jinja_dict *dict, const char *name, jinja_value value);
void jinja_store_all(jinja_run *run, jinja_dict *dict, const jinja_dict *other);

/* The (key, value) pairs. */
jinja_value jinja_dict_items(jinja_run *run, const jinja_dict *dict, enum jinja_kind kind);

/* Orders `items` stably by `keys`, which has a key for each. */
void jinja_sort(jinja_run *run, jinja_list *items, const jinja_list *keys, bool reverse);
