#include "chat/constraint.h"

#include <string.h>

#include "chat/argument_rules.h"
#include "schema/schema.h"
#include "util/json.h"

static bool append_spelling(struct text *out, const char *spelling, const char *name, size_t tool) {
    for (bool is_first = true; *spelling; is_first = false) {
        /* The token that completes a trigger may carry white space of its own. */
        const size_t size = strcspn(spelling, is_first ? "%\n" : "%");
        if (size && !gbnf_append_word(out, spelling, size)) return false;
        spelling += size;
        if (!*spelling) break;
        const char hole = *spelling == '%' ? spelling[1] : '_';
        spelling += *spelling == '%' ? 2 : 1;
        const bool ok = hole == 'n'   ? gbnf_append_word(out, name, strlen(name))
                        : hole == 'i' ? text_append_string(out, " [a-zA-Z0-9]{9}")
                        : hole == '_' ? text_append_string(out, " gap")
                                      : text_printf(out, " tool%zu", tool);
        if (!ok) return false;
    }
    return true;
}

static bool define_arguments(struct text *out, const struct chat_format *format, const json_t *function, size_t index,
                             bool must_call) {
    char rule[32];
    snprintf(rule, sizeof rule, "tool%zu", index);
    const bool is_strict = json_is_true(json_member(function, "strict"));
    const size_t start = out->size;
    if (chat_append_argument_rules(out, format, json_member(function, "parameters"), rule, is_strict)) return true;
    ggml_prefix_error("the tool %s", json_member_string(function, "name"));
    if (is_strict || must_call || ggml_last_error()->kind != GGML_ERROR_UNSUPPORTED) return false;
    ggml_log_line(GGML_LOG_LEVEL_WARN, "arguments are not constrained: %s", ggml_last_error()->message);
    text_truncate(out, start);
    json_t *anything = json_pack("{s:b}", "additionalProperties", true);
    const bool ok = chat_append_argument_rules(out, format, anything, rule, false);
    json_decref(anything);
    return ok;
}

/* Arguments before the name could not be told apart until it came, so the grammar leaves such spellings out. */
static bool append_calls_of(struct text *rule, const struct chat_format *format, const char *name, size_t tool) {
    bool ok = true;
    for (size_t i = 0; ok && i < chat_format_n_spellings(format); i++) {
        if (strchr(format->calls[i], '%')[1] != 'n') continue;
        ok = text_append_string(rule, rule->size ? " |" : "call ::=") &&
             append_spelling(rule, format->calls[i], name, tool);
    }
    return ok;
}

static bool define_calls(struct text *out, const struct chat_format *format, const struct chat_demands *demands) {
    struct text rule = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(demands->tools); i++) {
        const json_t *function = json_object_get(json_array_get(demands->tools, i), "function");
        if (demands->only_tool && demands->only_tool != function) continue;
        ok = define_arguments(out, format, function, i, demands->must_call) &&
             append_calls_of(&rule, format, json_member_string(function, "name"), i);
    }
    const char *between = demands->allows_several && !demands->only_tool ? format->between_calls : NULL;
    ok = ok && text_printf(out, "%s\ncalls ::=", rule.data) &&
         (!format->list_open || append_spelling(out, format->list_open, "", 0)) && text_append_string(out, " call") &&
         (!between || (text_append_string(out, " (") && gbnf_append_word(out, between, strlen(between)) &&
                       text_append_string(out, " call)*"))) &&
         (!format->list_close || append_spelling(out, format->list_close, "", 0)) && text_append_string(out, "\n");
    text_free(&rule);
    return ok;
}

static bool append_optional(struct text *out, const char *text) {
    return !text || gbnf_append_word(out, text, strlen(text));
}

static bool define_lead(struct text *out, const struct chat_prompt *prompt) {
    const struct chat_format *format = prompt->format;
    if (!prompt->inside_reasoning && !prompt->may_reason) return text_append_string(out, "lead ::= \"\"\n");
    return text_append_string(out, "lead ::= (") &&
           append_optional(out, prompt->inside_reasoning ? NULL : format->reasoning_open) &&
           gbnf_append_text_through(out, format->reasoning_close) &&
           (format->after_reasoning ? append_optional(out, format->after_reasoning)
                                    : text_append_string(out, " gap")) &&
           text_append_string(out, prompt->inside_reasoning ? ")\n" : ")?\n");
}

static bool define_answer(struct text *out, const struct chat_format *format, const json_t *schema) {
    return (schema_append_rules(out, schema, "value") || ggml_prefix_error("the response's schema")) &&
           text_append_string(out, "answer ::=") && append_optional(out, format->answer_open) &&
           text_append_string(out, " value\n");
}

/* Finds the first opener of a call that is not within the reasoning. */
static bool make_trigger(struct text *out, const struct chat_prompt *prompt) {
    const struct chat_format *format = prompt->format;
    const char *open = format->reasoning_open, *close = format->reasoning_close;
    bool ok = (prompt->inside_reasoning
                   ? text_printf(out, "(?s)^(?>.*?\\Q%s\\E)", close)
                   : text_printf(out, "(?s)^(?>\\s*\\Q%s\\E.*?\\Q%s\\E|(?!\\s*\\Q%s\\E))", open, close, open)) &&
              (format->calls_come_first ? text_printf(out, "\\s*(?:\\Q%s\\E)?(", format->silent[0])
                                        : text_append_string(out, ".*?("));
    for (size_t i = 0; ok && i < chat_format_n_spellings(format); i++) {
        const struct chat_marker opener = chat_format_opener(format, i);
        ok = text_printf(out, "%s\\Q%.*s\\E", i ? "|" : "", (int)opener.size, opener.text);
    }
    return ok && text_append_string(out, ")");
}

bool chat_constraint_build(struct chat_constraint *constraint, const struct chat_prompt *prompt,
                           const struct chat_demands *demands) {
    struct text *out = &constraint->grammar;
    const bool may_call = json_array_size(demands->tools) > 0, may_answer = demands->schema && !demands->must_call;
    if (!may_call && !may_answer) return true;
    if (!text_append_string(out, "gap ::= [ \\n]{0,2}\n") ||
        (may_call && !define_calls(out, prompt->format, demands))) {
        return false;
    }
    if (!may_answer && !demands->must_call) {
        return text_append_string(out, "root ::= calls gap\n") && make_trigger(&constraint->trigger, prompt);
    }
    return define_lead(out, prompt) && (!may_answer || define_answer(out, prompt->format, demands->schema)) &&
           text_printf(out, "root ::= %s lead (%s)\n", prompt->after_reasoning ? "gap" : "",
                       !may_answer ? "calls"
                       : may_call  ? "calls | answer"
                                   : "answer");
}

void chat_constraint_free(struct chat_constraint *constraint) {
    text_free(&constraint->grammar);
    text_free(&constraint->trigger);
}
