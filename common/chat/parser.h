/* Separates a streamed reply into reasoning, content and tool calls. Any chunking gives the same result. */
#pragma once

#include "chat/prompt.h"

struct chat_tool_call {
    char *name;
    char *arguments; /* the text of a JSON object */
    char *id;        /* NULL unless the model wrote one */
};

/* Every member only grows, so a caller streams by sending what lies past the sizes it saw last.
 * A tool call appears once it is complete; a malformed or unfinished one becomes content. */
struct chat_reply {
    struct text reasoning;
    struct text content;
    struct chat_tool_call *calls;
    size_t n_calls;
};

struct chat_parser;

/* Starts on the reply to `prompt`. Tool calls are recognised only if `tools`, the request's, lists any.
 * `tools` must outlive the parser; `prompt` need not. */
struct chat_parser *chat_parser_create(const struct chat_prompt *prompt, const json_t *tools);
void chat_parser_free(struct chat_parser *parser);

/* Takes the next bytes of the reply, with control tokens spelled out. Fails only for lack of memory. */
bool chat_parser_feed(struct chat_parser *parser, const char *bytes, size_t size);

/* Ends the reply, which releases the bytes that were held back as the possible start of a marker. */
bool chat_parser_finish(struct chat_parser *parser);

const struct chat_reply *chat_parser_reply(const struct chat_parser *parser);

/* In the shape of OpenAI's chat API. */

/* Returns the reply as a new assistant message, to append to the history or to send to a client. */
json_t *chat_reply_to_message(const struct chat_reply *reply);
