/* The GBNF rules of one schema. Calls do not fail one by one: after an error they do nothing, and `failed` is set. */
#pragma once

#include "schema/schema.h"

/* A rule's name, which lasts as long as the rules do. NULL is the rule that matches nothing. */
typedef const char *rule;

struct rules {
    struct text *out;
    const char *prefix;
    json_t *names;      /* of all rules */
    json_t *by_body;    /* so that a body is written once */
    rule any_character; /* once it is made */
    bool failed;
};

bool rules_init(struct rules *rules, struct text *out, const char *prefix);
void rules_free(struct rules *rules);

/* Passes on `ok`, and remembers a failure. The second is for the status of a jansson call. */
bool rules_check(struct rules *rules, bool ok);
bool rules_check_json(struct rules *rules, int status);

/* For a rule that is referred to before its body is known. */
rule rule_reserve(struct rules *rules);
void rule_define(struct rules *rules, rule name, const char *body);

rule rule_printf(struct rules *rules, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);

/* Adds an alternative to a body. rule_of_options frees the body, and gives NULL for one without alternatives. */
void options_add(struct rules *rules, struct text *options, const char *format, ...) GGML_ATTRIBUTE_FORMAT(3, 4);
void options_add_rule(struct rules *rules, struct text *options, rule option);
rule rule_of_options(struct rules *rules, struct text *options);

/* How often something may occur. No text is as long as COUNT_UNBOUNDED. */
enum { COUNT_UNBOUNDED = INT32_MAX };
struct counts {
    size_t min, max;
};

rule rule_repeat(struct rules *rules, rule body, struct counts counts);

/* The white space that may stand between the parts of a value. It is bounded, so that no model gets stuck in it. */
rule rule_of_space(struct rules *rules);
