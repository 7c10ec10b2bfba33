/* Runs the syntax tree. */
#pragma once

#include "jinja/syntax.h"

typedef struct jinja_scope {
    struct jinja_scope *parent;
    jinja_dict variables;
} jinja_scope;

struct jinja_macro {
    const jinja_node *node;
    jinja_scope *scope; /* where it was defined */
};

enum jinja_flow { JINJA_FLOW_NEXT, JINJA_FLOW_BREAK, JINJA_FLOW_CONTINUE };

jinja_scope *jinja_new_scope(jinja_run *run, jinja_scope *parent);
jinja_value jinja_evaluate(jinja_run *run, jinja_scope *scope, const jinja_node *expression);
void jinja_assign(jinja_run *run, jinja_scope *scope, const jinja_node *target, jinja_value value);
enum jinja_flow jinja_execute(jinja_scope *scope, const jinja_node *statements, jinja_builder *out);

/* Returns what the statements write. */
jinja_value jinja_capture(jinja_run *run, jinja_scope *scope, const jinja_node *statements);

enum jinja_flow jinja_execute_for(jinja_scope *scope, const jinja_node *node, jinja_builder *out);
jinja_value jinja_loop_member(jinja_run *run, jinja_value object, jinja_value name);

/* Runs a recursive loop again, over `items`. */
jinja_value jinja_call_loop(jinja_run *run, const struct jinja_loop *loop, jinja_value items);
