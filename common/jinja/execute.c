/* Statements, except loops. */
#include "jinja/evaluate.h"
#include "jinja/print.h"

jinja_scope *jinja_new_scope(jinja_run *run, jinja_scope *parent) {
    jinja_scope *scope = JINJA_NEW(run, jinja_scope);
    scope->parent = parent;
    return scope;
}

static void unpack(jinja_run *run, jinja_scope *scope, const jinja_node *targets, const jinja_list *values) {
    size_t n_targets = 0;
    for (const jinja_node *target = targets; target; target = target->next) n_targets++;
    if (n_targets != values->count)
        jinja_fail(run, "expected %zu values to unpack, but got %zu", n_targets, values->count);
    for (size_t i = 0; targets; targets = targets->next) jinja_assign(run, scope, targets, values->items[i++]);
}

void jinja_assign(jinja_run *run, jinja_scope *scope, const jinja_node *target, jinja_value value) {
    if (target->kind == JINJA_NODE_TUPLE) {
        unpack(run, scope, target->items, jinja_elements(run, value));
    } else if (target->kind == JINJA_NODE_ATTRIBUTE) {
        const jinja_value owner = jinja_evaluate(run, scope, target->left);
        if (owner.kind != JINJA_NAMESPACE) jinja_fail_kind(run, "a namespace to assign to", owner);
        jinja_store(run, owner.dict, target->value, value);
    } else {
        jinja_store(run, &scope->variables, target->value, value);
    }
}

static enum jinja_flow execute_if(jinja_scope *scope, const jinja_node *branch, jinja_builder *out) {
    while (branch && branch->condition && !jinja_is_true(jinja_evaluate(out->run, scope, branch->condition))) {
        branch = branch->next;
    }
    return branch ? jinja_execute(scope, branch->body, out) : JINJA_FLOW_NEXT;
}

static enum jinja_flow execute_with(jinja_scope *scope, const jinja_node *node, jinja_builder *out) {
    jinja_scope *inner = jinja_new_scope(out->run, scope);
    for (const jinja_node *set = node->items; set; set = set->next) {
        jinja_assign(out->run, inner, set->left, jinja_evaluate(out->run, scope, set->right));
    }
    return jinja_execute(inner, node->body, out);
}

static enum jinja_flow execute_one(jinja_scope *scope, const jinja_node *node, jinja_builder *out) {
    switch (node->kind) {
    case JINJA_NODE_IF: return execute_if(scope, node->items, out);
    case JINJA_NODE_FOR: return jinja_execute_for(scope, node, out);
    case JINJA_NODE_WITH: return execute_with(scope, node, out);
    case JINJA_NODE_BREAK: return JINJA_FLOW_BREAK;
    case JINJA_NODE_CONTINUE: return JINJA_FLOW_CONTINUE;
    default: break;
    }
    const jinja_value value = jinja_evaluate(out->run, scope, node->right);
    if (node->kind == JINJA_NODE_OUTPUT) jinja_put(out, jinja_to_str(out->run, value));
    if (node->left) jinja_assign(out->run, scope, node->left, value);
    return JINJA_FLOW_NEXT;
}

enum jinja_flow jinja_execute(jinja_scope *scope, const jinja_node *statements, jinja_builder *out) {
    enum jinja_flow flow = JINJA_FLOW_NEXT;
    jinja_descend(out->run);
    for (; statements && flow == JINJA_FLOW_NEXT; statements = statements->next) {
        flow = execute_one(scope, statements, out);
    }
    jinja_ascend(out->run);
    return flow;
}

jinja_value jinja_capture(jinja_run *run, jinja_scope *scope, const jinja_node *statements) {
    jinja_builder *out = jinja_build(run);
    jinja_execute(scope, statements, out);
    return jinja_string(run, jinja_built(out));
}
