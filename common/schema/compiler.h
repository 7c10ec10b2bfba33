/* What the files that compile a schema share. */
#pragma once

#include "schema/numbers.h"

enum value_type {
    TYPE_NULL = 1 << 0,
    TYPE_BOOLEAN = 1 << 1,
    TYPE_INTEGER = 1 << 2,
    TYPE_FRACTIONAL = 1 << 3,
    TYPE_STRING = 1 << 4,
    TYPE_ARRAY = 1 << 5,
    TYPE_OBJECT = 1 << 6,
    TYPE_ANY = (1 << 7) - 1,
};

/* Keywords of derived schemas. They are not UTF-8, so no JSON text has them. */
#define KEYWORD_EXCEPT                                                                                                 \
    "\xFF"                                                                                                             \
    "except" /* a list of values, none an array or object, that are ruled out */
#define KEYWORD_UNMATCHED                                                                                              \
    "\xFF"                                                                                                             \
    "unmatched" /* a schema whose pattern must not be found */
#define KEYWORD_FRACTIONAL                                                                                             \
    "\xFF"                                                                                                             \
    "fractional" /* the schema with a type that rules integers out */

struct compiler {
    struct rules rules;
    const json_t *root;
    json_t *compiled; /* from the addresses of some schemas to what is known of their rule */
    json_t *derived;  /* keeps schemas that we made alive, and so their addresses unique */
    bool has_inner_id;
    unsigned depth;
    size_t n_steps;
};

/* Schemas that all apply to one value. Zero-initialise it, and free `schemas`. */
struct conjunction {
    const json_t **schemas;
    size_t count, capacity;
};

/* Leaves out NULL, true, and a schema that is there already. */
void conjunction_add(struct compiler *compiler, struct conjunction *all, const json_t *schema);

/* compile.c: the rule for the values that satisfy `all`, which it frees. */
rule compile_conjunction(struct compiler *compiler, struct conjunction *all);

/* These look only at the schemas' own keywords: references and choices have been resolved. */
rule compile_value(struct compiler *compiler, const struct conjunction *all, unsigned types, const json_t *constant);
rule compile_object(struct compiler *compiler, const struct conjunction *all);
rule compile_array(struct compiler *compiler, const struct conjunction *all);
struct counts conjunction_counts(const struct conjunction *all, const char *min_keyword, const char *max_keyword);

bool scalars_are_equal(const json_t *a, const json_t *b);

/* keywords.c */
bool keywords_check(struct compiler *compiler, const json_t *schema);
unsigned types_named(const json_t *type);
const char *format_pattern(const char *format);

/* derived.c: schemas that we make. The second accepts what `schema` rejects, or fails naming the keyword. */
const json_t *schema_of_constant(struct compiler *compiler, const json_t *array_or_object);
const json_t *schema_of_opposite(struct compiler *compiler, const json_t *schema);

/* OpenAPI's discriminator names a property that must be present, which keeps a union's options apart. NULL if none. */
const json_t *schema_of_discriminator(struct compiler *compiler, const json_t *schema);

/* references.c */
const json_t *reference_resolve(struct compiler *compiler, const json_t *schema);

/* Puts the path of `schema` and the keyword before the current error, unless an earlier failure has been placed. */
void compiler_blame(struct compiler *compiler, const json_t *schema, const char *keyword);
void compiler_refuse(struct compiler *compiler, const json_t *schema, const char *keyword, enum ggml_error_kind kind,
                     const char *reason);
