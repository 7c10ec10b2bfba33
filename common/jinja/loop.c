/* {% for %}, and its variable `loop`. */
#include "jinja/builtins.h"
#include "jinja/evaluate.h"

struct jinja_loop {
    const jinja_node *node;
    jinja_scope *outer;
    int depth; /* of recursion, from 1 */
    size_t index;

    /* The loop's `if` sees an item only when it is needed, because the body may change what the `if` reads. */
    const jinja_list *source;
    size_t n_examined;
    jinja_list accepted;
    jinja_scope filter_scope;

    jinja_value last_seen; /* by loop.changed() */
};

/* Returns the items, of which there are at least `count` unless the source runs out. */
static const jinja_list *items_up_to(jinja_run *run, struct jinja_loop *loop, size_t count) {
    if (!loop->node->condition) return loop->source;
    while (loop->accepted.count < count && loop->n_examined < loop->source->count) {
        const jinja_value item = loop->source->items[loop->n_examined++];
        jinja_assign(run, &loop->filter_scope, loop->node->left, item);
        if (jinja_is_true(jinja_evaluate(run, &loop->filter_scope, loop->node->condition))) {
            jinja_push(run, &loop->accepted, item);
        }
    }
    return &loop->accepted;
}

static bool has_item(jinja_run *run, struct jinja_loop *loop, size_t index) {
    return index < items_up_to(run, loop, index + 1)->count;
}

static enum jinja_flow run_loop(const jinja_node *node, jinja_scope *outer, jinja_value items, int depth,
                                jinja_builder *out) {
    jinja_run *run = out->run;
    struct jinja_loop *loop = JINJA_NEW(run, struct jinja_loop);
    *loop = (struct jinja_loop){.node = node,
                                .outer = outer,
                                .depth = depth,
                                .source = jinja_elements(run, items),
                                .filter_scope = {.parent = outer}};
    if (!has_item(run, loop, 0)) return jinja_execute(jinja_new_scope(run, outer), node->items, out);

    jinja_scope *scope = jinja_new_scope(run, outer);
    jinja_store_name(run, &scope->variables, "loop", (jinja_value){.kind = JINJA_LOOP, .loop = loop});
    for (; has_item(run, loop, loop->index); loop->index++) {
        scope->variables.keys.count = scope->variables.values.count = 1; /* a round forgets what the last one set */
        jinja_assign(run, scope, node->left, items_up_to(run, loop, 0)->items[loop->index]);
        if (jinja_execute(scope, node->body, out) == JINJA_FLOW_BREAK) break;
    }
    return JINJA_FLOW_NEXT;
}

enum jinja_flow jinja_execute_for(jinja_scope *scope, const jinja_node *node, jinja_builder *out) {
    return run_loop(node, scope, jinja_evaluate(out->run, scope, node->right), 1, out);
}

jinja_value jinja_call_loop(jinja_run *run, const struct jinja_loop *loop, jinja_value items) {
    if (!jinja_is_true(loop->node->value)) jinja_fail(run, "the loop is called, but not marked as recursive");
    jinja_builder *out = jinja_build(run);
    run_loop(loop->node, loop->outer, items, loop->depth + 1, out);
    return jinja_string(run, jinja_built(out));
}

static jinja_value cycle(jinja_run *run, const jinja_args *args) {
    if (!args->positional.count) jinja_fail(run, "loop.cycle needs arguments");
    return args->positional.items[args->self.loop->index % args->positional.count];
}

static jinja_value changed(jinja_run *run, const jinja_args *args) {
    const jinja_value previous = args->self.loop->last_seen;
    args->self.loop->last_seen = jinja_copy_list(run, &args->positional, JINJA_TUPLE);
    return jinja_bool(!jinja_equal(run, previous, args->self.loop->last_seen));
}

jinja_value jinja_loop_member(jinja_run *run, jinja_value object, jinja_value name) {
    static const struct jinja_builtin methods[] = {{"cycle", cycle, "*", 0}, {"changed", changed, "*", 0}, {0}};
    struct jinja_loop *loop = object.loop;
    const jinja_str member = *name.string;
    const int64_t index = loop->index;

    if (jinja_str_is(member, "first")) return jinja_bool(index == 0);
    if (jinja_str_is(member, "last")) return jinja_bool(!has_item(run, loop, index + 1));
    if (jinja_str_is(member, "index0")) return jinja_int(index);
    if (jinja_str_is(member, "index")) return jinja_int(index + 1);
    if (jinja_str_is(member, "depth0")) return jinja_int(loop->depth - 1);
    if (jinja_str_is(member, "depth")) return jinja_int(loop->depth);
    if (jinja_str_is(member, "length")) return jinja_int(items_up_to(run, loop, SIZE_MAX)->count);
    if (jinja_str_is(member, "revindex")) return jinja_int(items_up_to(run, loop, SIZE_MAX)->count - index);
    if (jinja_str_is(member, "revindex0")) return jinja_int(items_up_to(run, loop, SIZE_MAX)->count - index - 1);

    const int64_t other = jinja_str_is(member, "previtem")   ? index - 1
                          : jinja_str_is(member, "nextitem") ? index + 1
                                                             : -1;
    if (other >= 0 && has_item(run, loop, other)) return items_up_to(run, loop, 0)->items[other];
    const struct jinja_builtin *method = jinja_find_builtin(methods, member);
    return method ? jinja_bind(run, method, object) : jinja_undefined(name);
}
