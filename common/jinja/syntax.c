/* What the two halves of the parser share. */
#include "jinja/syntax.h"

#include "jinja/print.h"

bool jinja_token_is(const struct jinja_token *token, const char *text) {
    return (token->kind == JINJA_TOKEN_NAME || token->kind == JINJA_TOKEN_SYMBOL) &&
           jinja_str_is(*token->value.string, text);
}

bool jinja_accept(jinja_parser *p, const char *text) {
    if (!jinja_token_is(p->token, text)) return false;
    p->run->line = p->token++->line;
    return true;
}

void jinja_fail_expecting(jinja_parser *p, const char *expected) {
    const jinja_str found = jinja_to_str(p->run, p->token->value);
    const char *quote = p->token->kind == JINJA_TOKEN_END ? "" : "'";
    p->run->line = p->token->line;
    jinja_fail(p->run, "expected %s, but found %s%.*s%s", expected, quote, JINJA_SHOW(found), quote);
}

void jinja_expect(jinja_parser *p, const char *text) {
    if (jinja_accept(p, text)) return;
    char quoted[32];
    snprintf(quoted, sizeof(quoted), "'%s'", text);
    jinja_fail_expecting(p, quoted);
}

jinja_value jinja_expect_name(jinja_parser *p) {
    if (p->token->kind != JINJA_TOKEN_NAME) jinja_fail_expecting(p, "a name");
    return p->token++->value;
}

jinja_node *jinja_new_node(jinja_parser *p, enum jinja_node_kind kind, jinja_node *left) {
    jinja_node *node = JINJA_NEW(p->run, jinja_node);
    *node = (jinja_node){.kind = kind, .line = p->token->line, .left = left};
    return node;
}

jinja_node *jinja_new_constant(jinja_parser *p, jinja_value value) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_CONSTANT, NULL);
    node->value = value;
    return node;
}

void jinja_link(jinja_node ***tail, jinja_node *node) {
    **tail = node;
    *tail = &node->next;
}
