/* Expressions. */
#include "jinja/evaluate.h"

#include "jinja/builtins.h"
#include "jinja/operators.h"

static jinja_value evaluate_name(jinja_run *run, const jinja_scope *scope, jinja_value name) {
    for (; scope; scope = scope->parent) {
        const jinja_value *value = jinja_lookup(run, &scope->variables, name);
        if (value) return *value;
    }
    const struct jinja_builtin *global = jinja_find_global(*name.string);
    return global ? jinja_bind(run, global, jinja_none()) : jinja_undefined(name);
}

static jinja_value evaluate_list(jinja_run *run, jinja_scope *scope, const jinja_node *items, enum jinja_kind kind) {
    const jinja_value list = jinja_new_list(run, kind);
    for (; items; items = items->next) jinja_push(run, list.list, jinja_evaluate(run, scope, items));
    return list;
}

static jinja_value evaluate_dict(jinja_run *run, jinja_scope *scope, const jinja_node *items) {
    const jinja_value dict = jinja_new_dict(run, JINJA_DICT);
    for (; items; items = items->next->next) {
        const jinja_value key = jinja_evaluate(run, scope, items);
        jinja_store(run, dict.dict, key, jinja_evaluate(run, scope, items->next));
    }
    return dict;
}

static jinja_args evaluate_arguments(jinja_run *run, jinja_scope *scope, const jinja_node *call) {
    jinja_args args = {0};
    for (const jinja_node *arg = call->items; arg; arg = arg->next) {
        if (arg->kind == JINJA_NODE_NAMED) {
            jinja_store(run, &args.named, arg->value, jinja_evaluate(run, scope, arg->right));
        } else if (arg->kind == JINJA_NODE_SPREAD) {
            jinja_extend(run, &args.positional, jinja_elements(run, jinja_evaluate(run, scope, arg->right)));
        } else if (arg->kind == JINJA_NODE_SPREAD_NAMED) {
            jinja_store_all(run, &args.named, jinja_as_dict(run, jinja_evaluate(run, scope, arg->right)));
        } else {
            jinja_push(run, &args.positional, jinja_evaluate(run, scope, arg));
        }
    }
    if (call->body) jinja_store(run, &args.named, call->body->value, jinja_evaluate(run, scope, call->body));
    run->line = call->line;
    return args;
}

/* Stores the named arguments: parameters and the caller by name, and the others in `kwargs`. */
static void bind_named(jinja_run *run, jinja_scope *scope, const jinja_node *macro, const jinja_dict *named) {
    const jinja_value kwargs = jinja_new_dict(run, JINJA_DICT);
    for (size_t i = 0; i < named->keys.count; i++) {
        const jinja_value name = named->keys.items[i];
        const jinja_node *parameter = macro->items;
        while (parameter && !jinja_equal(run, parameter->value, name)) parameter = parameter->next;
        const bool is_known = parameter || jinja_str_is(jinja_as_str(run, name), "caller");
        if (is_known ? jinja_lookup(run, &scope->variables, name) != NULL : !macro->takes_kwargs) {
            jinja_fail(run, "'%.*s' takes no further argument '%.*s'", JINJA_SHOW(*macro->value.string),
                       JINJA_SHOW(*name.string));
        }
        jinja_store(run, is_known ? &scope->variables : kwargs.dict, name, named->values.items[i]);
    }
    if (macro->takes_kwargs) jinja_store_name(run, &scope->variables, "kwargs", kwargs);
}

static jinja_value call_macro(jinja_run *run, const struct jinja_macro *macro, const jinja_args *args) {
    const jinja_node *node = macro->node, *parameter = node->items;
    jinja_scope *scope = jinja_new_scope(run, macro->scope);
    const jinja_value varargs = jinja_new_list(run, JINJA_TUPLE);
    for (size_t i = 0; i < args->positional.count; i++) {
        if (parameter) {
            jinja_store(run, &scope->variables, parameter->value, args->positional.items[i]);
            parameter = parameter->next;
        } else {
            if (!node->takes_varargs) jinja_fail(run, "too many arguments for '%.*s'", JINJA_SHOW(*node->value.string));
            jinja_push(run, varargs.list, args->positional.items[i]);
        }
    }
    if (node->takes_varargs) jinja_store_name(run, &scope->variables, "varargs", varargs);
    bind_named(run, scope, node, &args->named);
    for (; parameter; parameter = parameter->next) {
        if (jinja_lookup(run, &scope->variables, parameter->value)) continue;
        jinja_store(run, &scope->variables, parameter->value,
                    parameter->right ? jinja_evaluate(run, scope, parameter->right)
                                     : jinja_undefined(parameter->value));
    }
    return jinja_capture(run, scope, node->body);
}

static jinja_value evaluate_call(jinja_run *run, jinja_scope *scope, const jinja_node *node, jinja_value callee) {
    jinja_args args = evaluate_arguments(run, scope, node);
    if (callee.kind == JINJA_MACRO) return call_macro(run, callee.macro, &args);
    if (callee.kind == JINJA_LOOP && args.positional.count == 1) {
        return jinja_call_loop(run, callee.loop, args.positional.items[0]);
    }
    if (callee.kind != JINJA_FUNCTION) jinja_fail_kind(run, "something to call", callee);
    return jinja_call(run, callee.function->builtin, callee.function->self, args);
}

static jinja_value evaluate_builtin(jinja_run *run, jinja_scope *scope, const jinja_node *node, jinja_value operand) {
    if (!node->builtin) {
        jinja_fail(run, "no %s is named '%.*s'", node->kind == JINJA_NODE_TEST ? "test" : "filter",
                   JINJA_SHOW(*node->value.string));
    }
    return jinja_call(run, node->builtin, operand, evaluate_arguments(run, scope, node));
}

/* a < b < c means a < b and b < c. */
static jinja_value evaluate_comparison(jinja_run *run, jinja_scope *scope, const jinja_node *link, jinja_value left) {
    for (; link; link = link->next) {
        const jinja_value right = jinja_evaluate(run, scope, link->right);
        if (!link->op->apply(run, left, right).integer) return jinja_bool(false);
        left = right;
    }
    return jinja_bool(true);
}

static jinja_value new_macro(jinja_run *run, jinja_scope *scope, const jinja_node *node) {
    struct jinja_macro *macro = JINJA_NEW(run, struct jinja_macro);
    *macro = (struct jinja_macro){node, scope};
    return (jinja_value){.kind = JINJA_MACRO, .macro = macro};
}

/* The kinds that start by evaluating their `left`. */
static jinja_value evaluate_on(jinja_run *run, jinja_scope *scope, const jinja_node *node, jinja_value left) {
    run->line = node->line;
    switch (node->kind) {
    case JINJA_NODE_ATTRIBUTE: return jinja_attribute(run, left, node->value);
    case JINJA_NODE_ITEM: return jinja_item(run, left, jinja_evaluate(run, scope, node->right));
    case JINJA_NODE_SLICE: {
        const jinja_value *bounds = evaluate_list(run, scope, node->items, JINJA_LIST).list->items;
        return jinja_slice(run, left, bounds[0], bounds[1], bounds[2]);
    }
    case JINJA_NODE_CALL: return evaluate_call(run, scope, node, left);
    case JINJA_NODE_NOT: return jinja_bool(!jinja_is_true(left));
    case JINJA_NODE_AND: return jinja_is_true(left) ? jinja_evaluate(run, scope, node->right) : left;
    case JINJA_NODE_OR: return jinja_is_true(left) ? left : jinja_evaluate(run, scope, node->right);
    case JINJA_NODE_BINARY: return node->op->apply(run, left, jinja_evaluate(run, scope, node->right));
    case JINJA_NODE_COMPARISON: return evaluate_comparison(run, scope, node->items, left);
    default: return evaluate_builtin(run, scope, node, left);
    }
}

static jinja_value evaluate_node(jinja_run *run, jinja_scope *scope, const jinja_node *node) {
    switch (node->kind) {
    case JINJA_NODE_CONSTANT: return node->value;
    case JINJA_NODE_NAME: return evaluate_name(run, scope, node->value);
    case JINJA_NODE_LIST: return evaluate_list(run, scope, node->items, JINJA_LIST);
    case JINJA_NODE_TUPLE: return evaluate_list(run, scope, node->items, JINJA_TUPLE);
    case JINJA_NODE_DICT: return evaluate_dict(run, scope, node->items);
    case JINJA_NODE_CAPTURE: return jinja_capture(run, jinja_new_scope(run, scope), node->body);
    case JINJA_NODE_MACRO: return new_macro(run, scope, node);
    case JINJA_NODE_CONDITIONAL:
        return jinja_evaluate(run, scope,
                              jinja_is_true(jinja_evaluate(run, scope, node->condition)) ? node->left : node->right);
    default: return evaluate_on(run, scope, node, jinja_evaluate(run, scope, node->left));
    }
}

jinja_value jinja_evaluate(jinja_run *run, jinja_scope *scope, const jinja_node *expression) {
    run->line = expression->line;
    jinja_descend(run);
    const jinja_value value = evaluate_node(run, scope, expression);
    jinja_ascend(run);
    return value;
}
