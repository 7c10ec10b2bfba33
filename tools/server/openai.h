/* What OpenAI's chat and text completions share. */
#pragma once

#include "completion.h"

const char *openai_finish_reason(const struct choice *choice);

/* The response, with usage and timings. */
json_t *openai_whole(struct completion *completion, const char *object,
                     json_t *(*describe)(struct completion *completion, struct choice *choice));

/* Sends a chunk with one choice, which it takes over; the last of a choice has its timings. */
bool openai_send(struct completion *completion, const char *object, const struct choice *choice, json_t *described);

/* Sends the usage if the client asked for it, and the mark of the end. */
bool openai_end_stream(struct completion *completion, const char *object);
