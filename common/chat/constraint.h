/* The grammar that keeps a reply's tool calls, or its answer, to their schemas, and leaves its reasoning free. */
#pragma once

#include "chat/prompt.h"

struct chat_demands {
    const json_t *tools;     /* optional: those that the reply may call */
    const json_t *only_tool; /* optional: the "function" object of the one that it may call */
    const json_t *schema;    /* optional: what an answer must satisfy */
    bool must_call, allows_several;
};

/* Zero-initialise it. */
struct chat_constraint {
    struct text grammar; /* GBNF; empty if anything goes */
    struct text trigger; /* if set, the grammar applies from this regular expression's first group on */
};

/* Fails, naming the tool and the keyword, for a schema that cannot be enforced. A tool that is neither required nor
 * marked strict takes any object instead, with a warning in the log. */
bool chat_constraint_build(struct chat_constraint *constraint, const struct chat_prompt *prompt,
                           const struct chat_demands *demands);
void chat_constraint_free(struct chat_constraint *constraint);
