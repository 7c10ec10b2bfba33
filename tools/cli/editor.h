/* Reads the user's messages: with editing and history at a terminal, and a line at a time from anything else. */
#pragma once

#include "util/text.h"

struct editor;

struct editor *editor_create(bool edits, bool keeps_history);
void editor_free(struct editor *editor);

enum editor_result { EDITOR_MESSAGE, EDITOR_INTERRUPTED, EDITOR_END, EDITOR_FAILED };

/* Replaces `message`. A backslash at the end of a line continues it, and pasted text stays one message. */
enum editor_result editor_read(struct editor *editor, struct text *message);
