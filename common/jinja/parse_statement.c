#include "jinja/syntax.h"

static jinja_node *parse_statement(jinja_parser *p);

static bool at_end_of_body(const struct jinja_token *token) {
    if (token->kind == JINJA_TOKEN_END) return true;
    if (!jinja_token_is(token, "{%") || token[1].kind != JINJA_TOKEN_NAME) return false;
    return jinja_token_is(token + 1, "else") || jinja_token_is(token + 1, "elif") ||
           jinja_has_at(*token[1].value.string, 0, jinja_literal("end"));
}

static jinja_node *parse_sequence(jinja_parser *p) {
    jinja_node *first = NULL, **tail = &first;
    jinja_descend(p->run);
    while (!at_end_of_body(p->token)) jinja_link(&tail, parse_statement(p));
    jinja_ascend(p->run);
    return first;
}

/* Reads from the end of a tag to the keyword of the next tag that continues or closes the block. */
static jinja_node *parse_body(jinja_parser *p) {
    jinja_accept(p, ":");
    jinja_expect(p, "%}");
    jinja_node *body = parse_sequence(p);
    jinja_accept(p, "{%");
    return body;
}

static jinja_node *parse_body_with(jinja_parser *p, bool inside_loop) {
    const bool was_inside_loop = p->inside_loop;
    p->inside_loop = inside_loop;
    jinja_node *body = parse_body(p);
    p->inside_loop = was_inside_loop;
    return body;
}

static jinja_node *new_statement(jinja_parser *p, enum jinja_node_kind kind, jinja_node *left, jinja_node *right) {
    jinja_node *node = jinja_new_node(p, kind, left);
    node->right = right;
    return node;
}

static jinja_node *parse_name(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_NAME, NULL);
    node->value = jinja_expect_name(p);
    return node;
}

/* A name, a member of a namespace, or a tuple of targets. */
static jinja_node *parse_target(jinja_parser *p) {
    jinja_node *node;
    if (jinja_accept(p, "(")) {
        jinja_descend(p->run);
        node = jinja_parse_tuple(p, parse_target);
        jinja_ascend(p->run);
        jinja_expect(p, ")");
        return node;
    }
    node = parse_name(p);
    if (jinja_accept(p, ".")) {
        node = jinja_new_node(p, JINJA_NODE_ATTRIBUTE, node);
        node->value = jinja_expect_name(p);
    }
    return node;
}

static jinja_node *parse_if(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_IF, NULL), **tail = &node->items;
    for (bool is_else = false;;) {
        jinja_node *branch = jinja_new_node(p, JINJA_NODE_IF, NULL);
        if (!is_else) branch->condition = jinja_parse_tuple(p, jinja_parse_disjunction);
        branch->body = parse_body(p);
        jinja_link(&tail, branch);
        if (is_else) break;
        is_else = jinja_accept(p, "else");
        if (!is_else && !jinja_accept(p, "elif")) break;
    }
    return node;
}

static jinja_node *parse_for(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_FOR, jinja_parse_tuple(p, parse_target));
    jinja_expect(p, "in");
    node->right = jinja_parse_tuple(p, jinja_parse_disjunction);
    if (jinja_accept(p, "if")) node->condition = jinja_parse_expression(p);
    node->value = jinja_bool(jinja_accept(p, "recursive"));
    node->body = parse_body_with(p, true);
    if (jinja_accept(p, "else")) node->items = parse_body(p);
    return node;
}

/* Reads filters and a body, as an expression that applies the first to the output of the second. */
static jinja_node *parse_filtered_body(jinja_parser *p, bool starts_with_filter) {
    jinja_node *capture = jinja_new_node(p, JINJA_NODE_CAPTURE, NULL);
    jinja_node *node = starts_with_filter ? jinja_parse_filter(p, capture) : capture;
    while (jinja_accept(p, "|")) node = jinja_parse_filter(p, node);
    capture->body = parse_body_with(p, false);
    return node;
}

static jinja_node *parse_set(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_SET, jinja_parse_tuple(p, parse_target));
    if (jinja_accept(p, "=")) {
        node->right = jinja_parse_tuple(p, jinja_parse_expression);
    } else {
        node->right = parse_filtered_body(p, false);
        jinja_expect(p, "endset");
    }
    return node;
}

static jinja_node *parse_filter_block(jinja_parser *p) {
    return new_statement(p, JINJA_NODE_OUTPUT, NULL, parse_filtered_body(p, true));
}

static jinja_node *parse_with(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_WITH, NULL), **tail = &node->items;
    while (!jinja_token_is(p->token, "%}")) {
        if (node->items) jinja_expect(p, ",");
        jinja_node *target = parse_target(p);
        jinja_expect(p, "=");
        jinja_link(&tail, new_statement(p, JINJA_NODE_SET, target, jinja_parse_expression(p)));
    }
    node->body = parse_body(p);
    return node;
}

static jinja_node *parse_parameters(jinja_parser *p) {
    jinja_node *first = NULL, **tail = &first;
    while (!jinja_accept(p, ")")) {
        if (first) jinja_expect(p, ",");
        jinja_node *parameter = parse_name(p);
        if (jinja_accept(p, "=")) parameter->right = jinja_parse_expression(p);
        jinja_link(&tail, parameter);
    }
    return first;
}

static void parse_macro_body(jinja_parser *p, jinja_node *macro) {
    const struct jinja_token *token = p->token;
    macro->body = parse_body_with(p, false);
    for (; token < p->token; token++) {
        macro->takes_varargs |= jinja_token_is(token, "varargs");
        macro->takes_kwargs |= jinja_token_is(token, "kwargs");
    }
}

static jinja_node *parse_macro(jinja_parser *p) {
    jinja_node *name = parse_name(p), *macro = jinja_new_node(p, JINJA_NODE_MACRO, NULL);
    macro->value = name->value;
    jinja_expect(p, "(");
    macro->items = parse_parameters(p);
    parse_macro_body(p, macro);
    return new_statement(p, JINJA_NODE_SET, name, macro);
}

static jinja_node *parse_call_block(jinja_parser *p) {
    jinja_node *caller = jinja_new_node(p, JINJA_NODE_MACRO, NULL);
    caller->value = jinja_string(p->run, jinja_literal("caller"));
    if (jinja_accept(p, "(")) caller->items = parse_parameters(p);
    jinja_node *call = jinja_parse_expression(p);
    if (call->kind != JINJA_NODE_CALL) jinja_fail_expecting(p, "the arguments of a call");
    call->body = caller;
    parse_macro_body(p, caller);
    return new_statement(p, JINJA_NODE_OUTPUT, NULL, call);
}

/* Without inheritance, a block is its body. */
static jinja_node *parse_named_block(jinja_parser *p) {
    const jinja_value name = jinja_expect_name(p);
    jinja_accept(p, "scoped");
    jinja_node *node = parse_with(p);
    jinja_expect(p, "endblock");
    jinja_accept(p, jinja_c_string(p->run, *name.string));
    return node;
}

static jinja_node *parse_jump(jinja_parser *p) {
    if (!p->inside_loop) jinja_fail(p->run, "'%.*s' is outside a loop", JINJA_SHOW(*p->token[-1].value.string));
    return jinja_new_node(p, jinja_token_is(p->token - 1, "break") ? JINJA_NODE_BREAK : JINJA_NODE_CONTINUE, NULL);
}

static jinja_node *parse_do(jinja_parser *p) {
    return new_statement(p, JINJA_NODE_SET, NULL, jinja_parse_tuple(p, jinja_parse_expression));
}

static jinja_node *parse_print(jinja_parser *p) {
    return new_statement(p, JINJA_NODE_OUTPUT, NULL, jinja_parse_tuple(p, jinja_parse_expression));
}

static const struct {
    const char *keyword;
    jinja_node *(*parse)(jinja_parser *p);
    const char *closing_keyword;
} tags[] = {
    {"if", parse_if, "endif"},
    {"for", parse_for, "endfor"},
    {"set", parse_set, NULL},
    {"macro", parse_macro, "endmacro"},
    {"call", parse_call_block, "endcall"},
    {"filter", parse_filter_block, "endfilter"},
    {"with", parse_with, "endwith"},
    {"generation", parse_with, "endgeneration"}, /* marks the assistant's text for training */
    {"block", parse_named_block, NULL},
    {"break", parse_jump, NULL},
    {"continue", parse_jump, NULL},
    {"do", parse_do, NULL},
    {"print", parse_print, NULL},
};

static jinja_node *parse_statement(jinja_parser *p) {
    if (p->token->kind == JINJA_TOKEN_TEXT) {
        return new_statement(p, JINJA_NODE_OUTPUT, NULL, jinja_new_constant(p, p->token++->value));
    }
    if (jinja_accept(p, "{{")) {
        jinja_node *node = parse_print(p);
        jinja_expect(p, "}}");
        return node;
    }
    jinja_expect(p, "{%");
    for (size_t i = 0; i < GGML_COUNTOF(tags); i++) {
        if (!jinja_accept(p, tags[i].keyword)) continue;
        jinja_node *node = tags[i].parse(p);
        if (tags[i].closing_keyword) jinja_expect(p, tags[i].closing_keyword);
        jinja_expect(p, "%}");
        return node;
    }
    jinja_fail_expecting(p, "a supported tag");
}

jinja_node *jinja_parse_statements(jinja_run *run, const struct jinja_token *tokens) {
    jinja_parser p = {.run = run, .token = tokens};
    jinja_node *statements = parse_sequence(&p);
    if (jinja_accept(&p, "{%")) jinja_fail_expecting(&p, "a tag that opens a block");
    return statements;
}
