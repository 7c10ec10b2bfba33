#include "jinja/jinja.h"

#include <stdlib.h>

#include "jinja/evaluate.h"

struct jinja_template {
    jinja_run run; /* owns the rest */
    jinja_str source;
    const struct jinja_token *tokens;
    const jinja_node *statements;
};

static void parse(jinja_run *run, void *data) {
    struct jinja_template *parsed = data;
    parsed->tokens = jinja_tokenize(run, parsed->source);
    parsed->statements = jinja_parse_statements(run, parsed->tokens);
}

struct jinja_template *jinja_parse(const char *source, size_t size) {
    struct jinja_template *parsed = ggml_heap_alloc(1, sizeof(*parsed));
    if (!parsed) return NULL;
    parsed->source = (jinja_str){.bytes = source, .size = size};
    if (jinja_attempt(&parsed->run, parse, parsed)) return parsed;
    jinja_free(parsed);
    return NULL;
}

void jinja_free(struct jinja_template *parsed) {
    if (parsed) jinja_run_free(&parsed->run);
    free(parsed);
}

bool jinja_mentions(const struct jinja_template *parsed, const char *word) {
    for (const struct jinja_token *token = parsed->tokens; token->kind != JINJA_TOKEN_END; token++) {
        if (token->value.kind == JINJA_STRING && jinja_str_is(*token->value.string, word)) return true;
    }
    return false;
}

struct rendering {
    const struct jinja_template *parsed;
    const struct jinja_input *input;
    jinja_str result;
};

static jinja_scope *scope_of(jinja_run *run, jinja_scope *parent, jinja_value variables) {
    jinja_scope *scope = jinja_new_scope(run, parent);
    if (variables.kind == JINJA_DICT) scope->variables = *variables.dict;
    return scope;
}

static void render(jinja_run *run, void *data) {
    struct rendering *rendering = data;
    const struct jinja_input *input = rendering->input;
    jinja_scope *own = scope_of(run, NULL, jinja_from_json(run, input->own, false, NULL));
    jinja_scope *scope = scope_of(run, own, jinja_from_json(run, input->requested, true, input->own_words));
    rendering->result = *jinja_capture(run, scope, rendering->parsed->statements).string;
}

bool jinja_render(const struct jinja_template *parsed, const struct jinja_input *input, struct jinja_output *output) {
    jinja_run run = {.now = input->now, .line = 1};
    struct rendering rendering = {.parsed = parsed, .input = input};
    *output = (struct jinja_output){0};
    const bool ok = jinja_attempt(&run, render, &rendering) &&
                    text_append(&output->text, rendering.result.bytes, rendering.result.size) &&
                    text_append(&output->marks, rendering.result.marks, rendering.result.size);
    jinja_run_free(&run);
    if (!ok) jinja_output_free(output);
    return ok;
}

void jinja_output_free(struct jinja_output *output) {
    text_free(&output->text);
    text_free(&output->marks);
}
