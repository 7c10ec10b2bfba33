/* Turns a conversation into a prompt. Only the template's own text yields control tokens. */
#pragma once

#include <jansson.h>

#include "chat/template.h"
#include "util/text.h"

struct tokens;

/* A conversation in the shape of OpenAI's chat API. Rendering changes none of it. */
struct chat_request {
    const json_t *messages;     /* [{"role": "user", "content": "Hi"}, ...] */
    const json_t *tools;        /* optional: [{"type": "function", "function": {...}}, ...] */
    const json_t *kwargs;       /* optional: variables that override --chat-template-kwargs */
    bool add_generation_prompt; /* end with the opening of the assistant's turn */
    const struct text *prefill; /* optional: the start of the reply, which the model continues */
    bool forbids_calls;         /* the tools are only there to explain earlier calls */
};

struct chat_prompt {
    struct text text;
    struct llama_text_span *spans; /* the bytes of `text` that came from the request, in order */
    size_t n_spans;
    const struct chat_format *format; /* how the reply will spell its reasoning and tool calls */
    bool inside_reasoning;            /* the text ends within a reasoning block, which the reply continues */
    bool after_reasoning;             /* it ends with a closed one */
    bool may_reason;                  /* it ends with neither, and the template knows of reasoning */
    bool merges_reasoning;            /* the reply's reasoning is to stay in its content */
    bool omits_tools;                 /* the request has tools, but the template knows none */
};

/* Fills `prompt`, which is left empty on failure: a malformed message, or an error that the template raises. */
bool chat_prompt_render(const struct chat_template *chat, const struct chat_request *request,
                        struct chat_prompt *prompt);

/* Appends the prompt's tokens to `out`. They start with one BOS if the template or the vocabulary asks for it. */
bool chat_prompt_tokenize(const struct chat_prompt *prompt, const struct llama_vocab *vocab, struct tokens *out);

void chat_prompt_free(struct chat_prompt *prompt);
