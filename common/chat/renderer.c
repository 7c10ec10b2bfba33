#include "chat/renderer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "llama.h"
#include "util/json.h"

enum { MAX_BUILTINS = 64, MASK = 0xFF /* in no UTF-8 text */ };

/* Templates build control tokens from these, as in '<|' + role + '|>'. */
static const char *const roles[] = {"system", "developer", "user", "assistant", "tool", NULL};

bool chat_is_builtin_name(const char *name) {
    const char *names[MAX_BUILTINS] = {0};
    llama_chat_builtin_templates(names, MAX_BUILTINS - 1);
    for (const char **known = names; *known; known++) {
        if (strcmp(*known, name) == 0) return true;
    }
    return false;
}

static bool is_known_role(const char *role) {
    const char *const *known = roles;
    while (*known && strcmp(*known, role) != 0) known++;
    return *known;
}

static char *copy_text(const char *text, bool masked) {
    char *copy = ggml_heap_strdup(text ? text : "");
    for (char *c = copy; masked && c && *c; c++) *c = isspace((unsigned char)*c) ? *c : (char)MASK;
    return copy;
}

static bool apply_builtin(const char *name, const json_t *requested, bool masked, struct text *out) {
    const json_t *messages = json_object_get(requested, "messages");
    const bool opens_reply = json_is_true(json_object_get(requested, "add_generation_prompt"));
    const size_t count = json_array_size(messages);
    llama_chat_message *chat = ggml_heap_alloc(count, sizeof *chat);
    if (!chat) return false;
    for (size_t i = 0; i < count; i++) {
        const char *role = json_member_string(json_array_get(messages, i), "role");
        chat[i].role = copy_text(role, masked && !is_known_role(role));
        chat[i].content = copy_text(json_member_string(json_array_get(messages, i), "content"), masked);
    }
    const int32_t size = llama_chat_apply_template(name, chat, count, opens_reply, NULL, 0);
    const bool ok = size >= 0 && size < INT32_MAX && GGML_RESERVE(out->data, out->capacity, (size_t)size + 1);
    if (ok) out->size = llama_chat_apply_template(name, chat, count, opens_reply, out->data, size + 1);
    for (size_t i = 0; i < count; i++) {
        free((char *)chat[i].role);
        free((char *)chat[i].content);
    }
    free(chat);
    return ok;
}

/* A second rendering, with the messages masked, shows where they went. */
static bool run_builtin(const char *name, const json_t *requested, struct jinja_output *output) {
    *output = (struct jinja_output){0};
    if (!apply_builtin(name, requested, false, &output->text) ||
        !apply_builtin(name, requested, true, &output->marks)) {
        jinja_output_free(output);
        return false;
    }
    for (size_t i = 0; i < output->marks.size; i++) output->marks.data[i] = (char)(output->marks.data[i] == (char)MASK);
    return true;
}

bool chat_renderer_run(const struct chat_renderer *renderer, const json_t *requested, struct jinja_output *output) {
    if (!renderer->parsed) return run_builtin(renderer->source, requested, output);
    const struct jinja_input input = {renderer->variables, requested, roles, time(NULL)};
    return jinja_render(renderer->parsed, &input, output);
}

#define SAYS(role, content) "{\"role\": \"" role "\", \"content\": \"" content "\"}"
#define PROBE "zqxj"
#define CALLS_A_TOOL                                                                                                   \
    "{\"role\": \"assistant\", \"content\": null, \"tool_calls\": [{\"id\": \"123456789\", \"type\": \"function\", "   \
    "\"function\": {\"name\": \"f\", \"arguments\": {}}}]}"

/* Whether the messages render, into a text that has `part`. */
static bool trial(const struct chat_renderer *renderer, const char *messages, const char *part) {
    json_t *requested = json_pack("{s:o, s:b, s:o*}", "messages", json_parse(messages, strlen(messages)),
                                  "add_generation_prompt", true, "tools", renderer->needs_tools ? json_array() : NULL);
    struct jinja_output output = {0};
    const bool passed = chat_renderer_run(renderer, requested, &output) && strstr(text_string(&output.text), part);
    jinja_output_free(&output);
    json_decref(requested);
    return passed;
}

bool chat_renderer_init(struct chat_renderer *renderer, const char *source, const json_t *variables) {
    *renderer = (struct chat_renderer){
        .source = ggml_heap_strdup(source), .variables = variables, .format = chat_format_detect(source)};
    if (!renderer->source) return false;
    if (!chat_is_builtin_name(source)) {
        renderer->parsed = jinja_parse(renderer->source, strlen(source));
        if (!renderer->parsed) return false;
        renderer->knows_tools = jinja_mentions(renderer->parsed, "tools");
        renderer->takes_developer = jinja_mentions(renderer->parsed, "developer");
    }
    renderer->needs_tools = !trial(renderer, "[" SAYS("user", "a") "]", "");
    renderer->takes_system = trial(renderer, "[" SAYS("system", PROBE) "," SAYS("user", "a") "]", PROBE);
    renderer->takes_late_system = trial(renderer, "[" SAYS("user", "a") "," SAYS("system", PROBE) "]", PROBE);
    renderer->takes_null_content = trial(renderer, "[" SAYS("user", "a") "," CALLS_A_TOOL "]", "");
    return true;
}

void chat_renderer_free(struct chat_renderer *renderer) {
    jinja_free(renderer->parsed);
    free(renderer->source);
}
