/* A chat's state, and getting the model's reply. */
#pragma once

#include "console/session.h"
#include "conversation.h"
#include "options.h"

struct chat {
    struct cli_options *options;
    struct session session;
    struct conversation conversation;
    struct text attachments; /* what /read puts before the next message */
    bool color;
    bool interrupted; /* the latest reply was */
    bool done;
};

/* Close it even if this fails. */
bool chat_open(struct chat *chat, struct cli_options *options);
void chat_close(struct chat *chat);

/* Adds the user's message, and streams and adds the reply. On failure the conversation stays as it was. */
bool chat_say(struct chat *chat, const struct text *message);

/* Replaces the latest reply. */
bool chat_regenerate(struct chat *chat);

/* Prints a line that is no part of the conversation, dimmed, on stderr. */
void chat_note(const struct chat *chat, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);
