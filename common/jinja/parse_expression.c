#include "jinja/builtins.h"
#include "jinja/operators.h"
#include "jinja/syntax.h"

static bool is_one_of(const struct jinja_token *token, const char *const *texts) {
    while (*texts && !jinja_token_is(token, *texts)) texts++;
    return *texts;
}

/* Whether a list has another element before `closing`. A comma may follow the last one. */
static bool has_element(jinja_parser *p, bool is_first, const char *closing) {
    if (jinja_accept(p, closing)) return false;
    if (!is_first && !jinja_accept(p, ",")) jinja_expect(p, closing);
    return !jinja_accept(p, closing);
}

static jinja_node *parse_display(jinja_parser *p, enum jinja_node_kind kind, const char *closing) {
    jinja_node *node = jinja_new_node(p, kind, NULL), **tail = &node->items;
    while (has_element(p, !node->items, closing)) {
        jinja_link(&tail, jinja_parse_expression(p));
        if (kind != JINJA_NODE_DICT) continue;
        jinja_expect(p, ":");
        jinja_link(&tail, jinja_parse_expression(p));
    }
    return node;
}

/* Adjacent strings are one. */
static jinja_node *parse_literal(jinja_parser *p) {
    jinja_value value = p->token++->value;
    while (value.kind == JINJA_STRING && p->token->kind == JINJA_TOKEN_LITERAL &&
           p->token->value.kind == JINJA_STRING) {
        jinja_str joined = jinja_concat(p->run, *value.string, *p->token++->value.string);
        joined.builder = NULL; /* renderings share constants */
        value = jinja_string(p->run, joined);
    }
    return jinja_new_constant(p, value);
}

static jinja_node *parse_primary(jinja_parser *p) {
    if (p->token->kind == JINJA_TOKEN_LITERAL) return parse_literal(p);
    if (jinja_accept(p, "true") || jinja_accept(p, "True")) return jinja_new_constant(p, jinja_bool(true));
    if (jinja_accept(p, "false") || jinja_accept(p, "False")) return jinja_new_constant(p, jinja_bool(false));
    if (jinja_accept(p, "none") || jinja_accept(p, "None")) return jinja_new_constant(p, jinja_none());
    if (jinja_accept(p, "[")) return parse_display(p, JINJA_NODE_LIST, "]");
    if (jinja_accept(p, "{")) return parse_display(p, JINJA_NODE_DICT, "}");
    if (jinja_accept(p, "(")) {
        if (jinja_accept(p, ")")) return jinja_new_node(p, JINJA_NODE_TUPLE, NULL);
        jinja_node *inner = jinja_parse_tuple(p, jinja_parse_expression);
        jinja_expect(p, ")");
        return inner;
    }
    if (p->token->kind != JINJA_TOKEN_NAME) jinja_fail_expecting(p, "an expression");
    jinja_node *node = jinja_new_node(p, JINJA_NODE_NAME, NULL);
    node->value = jinja_expect_name(p);
    return node;
}

static jinja_node *parse_argument(jinja_parser *p) {
    jinja_node *node;
    if (jinja_accept(p, "*")) {
        node = jinja_new_node(p, JINJA_NODE_SPREAD, NULL);
    } else if (jinja_accept(p, "**")) {
        node = jinja_new_node(p, JINJA_NODE_SPREAD_NAMED, NULL);
    } else if (p->token->kind == JINJA_TOKEN_NAME && jinja_token_is(p->token + 1, "=")) {
        node = jinja_new_node(p, JINJA_NODE_NAMED, NULL);
        node->value = jinja_expect_name(p);
        jinja_expect(p, "=");
    } else {
        return jinja_parse_expression(p);
    }
    node->right = jinja_parse_expression(p);
    return node;
}

/* Reads the arguments, if a parenthesis follows. */
static bool parse_arguments(jinja_parser *p, jinja_node *node) {
    if (!jinja_accept(p, "(")) return false;
    for (jinja_node **tail = &node->items; has_element(p, !node->items, ")");) jinja_link(&tail, parse_argument(p));
    return true;
}

static jinja_node *parse_call(jinja_parser *p, jinja_node *callee) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_CALL, callee);
    parse_arguments(p, node);
    return node;
}

static jinja_node *parse_bound(jinja_parser *p) {
    const bool is_left_out = jinja_token_is(p->token, ":") || jinja_token_is(p->token, "]");
    return is_left_out ? jinja_new_constant(p, jinja_none()) : jinja_parse_expression(p);
}

static jinja_node *parse_subscript(jinja_parser *p, jinja_node *object) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_ITEM, object);
    if (jinja_token_is(p->token, "]")) jinja_fail_expecting(p, "an expression");
    node->right = parse_bound(p);
    if (jinja_accept(p, ":")) {
        node->kind = JINJA_NODE_SLICE;
        jinja_node **tail = &node->items;
        jinja_link(&tail, node->right);
        jinja_link(&tail, parse_bound(p));
        jinja_link(&tail, jinja_accept(p, ":") ? parse_bound(p) : jinja_new_constant(p, jinja_none()));
    }
    jinja_expect(p, "]");
    return node;
}

static jinja_node *parse_postfix(jinja_parser *p, jinja_node *node) {
    for (;;) {
        if (jinja_accept(p, ".")) {
            node = jinja_new_node(p, JINJA_NODE_ATTRIBUTE, node);
            node->value = p->token->value.kind == JINJA_INT ? p->token++->value : jinja_expect_name(p);
        } else if (jinja_accept(p, "[")) {
            node = parse_subscript(p, node);
        } else if (jinja_token_is(p->token, "(")) {
            node = parse_call(p, node);
        } else {
            return node;
        }
    }
}

jinja_node *jinja_parse_filter(jinja_parser *p, jinja_node *operand) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_FILTER, operand);
    node->value = jinja_expect_name(p);
    node->builtin = jinja_find_filter(*node->value.string);
    parse_arguments(p, node);
    return node;
}

/* A test takes one argument without parentheses, as in `n is divisibleby 3`. */
static bool starts_bare_argument(const struct jinja_token *token) {
    if (token->kind == JINJA_TOKEN_NAME) return !is_one_of(token, (const char *[]){"else", "or", "and", NULL});
    return token->kind == JINJA_TOKEN_LITERAL || is_one_of(token, (const char *[]){"[", "{", NULL});
}

static jinja_node *parse_test(jinja_parser *p, jinja_node *operand) {
    const bool is_negated = jinja_accept(p, "not");
    jinja_node *node = jinja_new_node(p, JINJA_NODE_TEST, operand);
    node->value = jinja_expect_name(p);
    node->builtin = jinja_find_test(*node->value.string);
    if (!parse_arguments(p, node) && starts_bare_argument(p->token)) node->items = parse_postfix(p, parse_primary(p));
    return is_negated ? jinja_new_node(p, JINJA_NODE_NOT, node) : node;
}

/* A sign binds tighter than a filter, and multiplies by 1 or -1. */
static jinja_node *parse_signed(jinja_parser *p) {
    const int sign = jinja_accept(p, "-") ? -1 : jinja_accept(p, "+") ? 1 : 0;
    if (!sign) return parse_postfix(p, parse_primary(p));
    jinja_descend(p->run);
    jinja_node *node = jinja_new_node(p, JINJA_NODE_BINARY, parse_signed(p));
    jinja_ascend(p->run);
    node->op = jinja_find_operator(jinja_literal("*"));
    node->right = jinja_new_constant(p, jinja_int(sign));
    return node;
}

static jinja_node *parse_filtered(jinja_parser *p) {
    for (jinja_node *node = parse_signed(p);;) {
        if (jinja_accept(p, "|")) {
            node = jinja_parse_filter(p, node);
        } else if (jinja_accept(p, "is")) {
            node = parse_test(p, node);
        } else if (jinja_token_is(p->token, "(")) {
            node = parse_call(p, node);
        } else {
            return node;
        }
    }
}

static const struct jinja_operator *accept_operator(jinja_parser *p, enum jinja_precedence precedence) {
    if (p->token->kind != JINJA_TOKEN_SYMBOL && p->token->kind != JINJA_TOKEN_NAME) return NULL;
    const bool is_not_in = jinja_token_is(p->token, "not") && jinja_token_is(p->token + 1, "in");
    const struct jinja_operator *op =
        jinja_find_operator(is_not_in ? jinja_literal("not in") : *p->token->value.string);
    if (!op || op->precedence != precedence) return NULL;
    p->token += is_not_in ? 2 : 1;
    return op;
}

static jinja_node *parse_binary(jinja_parser *p, enum jinja_precedence precedence) {
    if (precedence == JINJA_N_PRECEDENCES) return parse_filtered(p);
    jinja_node *node = parse_binary(p, precedence + 1);
    for (const struct jinja_operator *op; (op = accept_operator(p, precedence));) {
        node = jinja_new_node(p, JINJA_NODE_BINARY, node);
        node->op = op;
        node->right = parse_binary(p, precedence + 1);
    }
    return node;
}

static jinja_node *parse_comparison(jinja_parser *p) {
    jinja_node *first = parse_binary(p, JINJA_SUM), *links = NULL, **tail = &links;
    for (const struct jinja_operator *op; (op = accept_operator(p, JINJA_COMPARISON));) {
        jinja_node *link = jinja_new_node(p, JINJA_NODE_BINARY, NULL);
        link->op = op;
        link->right = parse_binary(p, JINJA_SUM);
        jinja_link(&tail, link);
    }
    if (!links) return first;
    jinja_node *node = jinja_new_node(p, JINJA_NODE_COMPARISON, first);
    node->items = links;
    return node;
}

static jinja_node *parse_negation(jinja_parser *p) {
    jinja_descend(p->run);
    jinja_node *node =
        jinja_accept(p, "not") ? jinja_new_node(p, JINJA_NODE_NOT, parse_negation(p)) : parse_comparison(p);
    jinja_ascend(p->run);
    return node;
}

static jinja_node *parse_logical(jinja_parser *p, const char *word, enum jinja_node_kind kind,
                                 jinja_node *(*parse_operand)(jinja_parser *p)) {
    jinja_node *node = parse_operand(p);
    while (jinja_accept(p, word)) {
        node = jinja_new_node(p, kind, node);
        node->right = parse_operand(p);
    }
    return node;
}

static jinja_node *parse_conjunction(jinja_parser *p) {
    return parse_logical(p, "and", JINJA_NODE_AND, parse_negation);
}

jinja_node *jinja_parse_disjunction(jinja_parser *p) {
    return parse_logical(p, "or", JINJA_NODE_OR, parse_conjunction);
}

jinja_node *jinja_parse_expression(jinja_parser *p) {
    jinja_descend(p->run);
    jinja_node *node = jinja_parse_disjunction(p);
    while (jinja_accept(p, "if")) {
        node = jinja_new_node(p, JINJA_NODE_CONDITIONAL, node);
        node->condition = jinja_parse_disjunction(p);
        node->right =
            jinja_accept(p, "else") ? jinja_parse_expression(p) : jinja_new_constant(p, jinja_undefined(jinja_none()));
    }
    jinja_ascend(p->run);
    return node;
}

jinja_node *jinja_parse_tuple(jinja_parser *p, jinja_node *(*parse_element)(jinja_parser *p)) {
    static const char *const ends[] = {")", "}}", "%}", "in", "=", NULL};
    jinja_node *first = parse_element(p);
    if (!jinja_token_is(p->token, ",")) return first;
    jinja_node *node = jinja_new_node(p, JINJA_NODE_TUPLE, NULL), **tail = &node->items;
    jinja_link(&tail, first);
    while (jinja_accept(p, ",") && !is_one_of(p->token, ends)) jinja_link(&tail, parse_element(p));
    return node;
}
