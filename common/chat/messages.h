/* Checks a conversation, and gives it the shape that a template expects. */
#pragma once

#include "chat/renderer.h"

/* For a conversation that was translated from another shape: errors name the messages from `first` on as `origin`,
 * which this takes over. */
#define CHAT_ORIGIN_KEY "cria_origin"
bool chat_messages_note_origin(json_t *messages, size_t first, json_t *origin);

/* Returns a new array, whose messages are copies. Content in parts becomes one string, and arguments given as JSON
 * text become objects. An error names the message. */
json_t *chat_messages_normalize(const json_t *messages, const struct chat_renderer *renderer);

/* Moves each system message that the template cannot place into the user's turn; if `strict`, refuses it. */
bool chat_messages_fold_system(json_t *messages, const struct chat_renderer *renderer, bool strict);

/* For a template that knows no tools: writes calls and results as text, and describes `tools`, if given, in the
 * system message. */
bool chat_messages_describe_tools(json_t *messages, const json_t *tools);

/* Appends content that is a string, null, or an array of text parts. */
bool chat_content_append(struct text *out, const json_t *content);
