/* The messages of a chat, and the prompt that they make within the context's size. */
#pragma once

#include "chat/prompt.h"
#include "util/tokens.h"

struct conversation {
    const struct llama_vocab *vocab;
    struct chat_template *template;
    struct text system; /* empty leaves the template's own */
    json_t *messages;   /* user and assistant in turn */
};

struct conversation_prompt {
    struct chat_prompt rendered;
    struct tokens tokens;
    size_t n_forgotten; /* the oldest messages, which it leaves out */
};

void conversation_free(struct conversation *conversation);

bool conversation_add_user(struct conversation *conversation, const struct text *content);

/* Removes messages from the end until `count` are left, or the first `count`. */
void conversation_truncate(struct conversation *conversation, size_t count);
void conversation_forget(struct conversation *conversation, size_t count);

/* Renders the messages, without the first `prompt->n_forgotten`, under the system message given. */
bool conversation_render(const struct conversation *conversation, const struct text *system,
                         struct conversation_prompt *prompt);

/* Renders the conversation. If that takes over `max_tokens`, it leaves out the oldest exchanges until half as many
 * remain, so that the following turns can reuse the result. The last message always stays. */
bool conversation_fit(const struct conversation *conversation, size_t max_tokens, struct conversation_prompt *prompt);

void conversation_prompt_free(struct conversation_prompt *prompt);
