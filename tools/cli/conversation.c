#include "conversation.h"

#include "util/json.h"

void conversation_free(struct conversation *conversation) {
    chat_template_free(conversation->template);
    text_free(&conversation->system);
    json_decref(conversation->messages);
}

static bool append_message(json_t *messages, const char *role, const struct text *content) {
    return json_push(messages, json_pack("{s:s, s:o}", "role", role, "content", json_from_text(content)));
}

bool conversation_add_user(struct conversation *conversation, const struct text *content) {
    return append_message(conversation->messages, "user", content);
}

void conversation_truncate(struct conversation *conversation, size_t count) {
    for (size_t size = json_array_size(conversation->messages); size > count; size--) {
        json_array_remove(conversation->messages, size - 1);
    }
}

void conversation_forget(struct conversation *conversation, size_t count) {
    for (size_t i = 0; i < count; i++) json_array_remove(conversation->messages, 0);
}

bool conversation_render(const struct conversation *conversation, const struct text *system,
                         struct conversation_prompt *prompt) {
    conversation_prompt_free(prompt);
    json_t *messages = json_array();
    bool ok = !system->size || append_message(messages, "system", system);
    for (size_t i = prompt->n_forgotten; ok && i < json_array_size(conversation->messages); i++) {
        ok = json_push(messages, json_incref(json_array_get(conversation->messages, i)));
    }
    const struct chat_request request = {.messages = messages, .add_generation_prompt = true};
    ok = ok && chat_prompt_render(conversation->template, &request, &prompt->rendered) &&
         chat_prompt_tokenize(&prompt->rendered, conversation->vocab, &prompt->tokens);
    json_decref(messages);
    return ok;
}

bool conversation_fit(const struct conversation *conversation, size_t max_tokens, struct conversation_prompt *prompt) {
    enum { EXCHANGE = 2 };
    const size_t n_messages = json_array_size(conversation->messages);
    for (size_t limit = max_tokens;; limit = max_tokens / 2) {
        if (!conversation_render(conversation, &conversation->system, prompt)) return false;
        if (prompt->tokens.size <= limit || prompt->n_forgotten + EXCHANGE >= n_messages) return true;
        prompt->n_forgotten += EXCHANGE;
    }
}

void conversation_prompt_free(struct conversation_prompt *prompt) {
    chat_prompt_free(&prompt->rendered);
    tokens_free(&prompt->tokens);
    *prompt = (struct conversation_prompt){.n_forgotten = prompt->n_forgotten};
}
