/* The latest accepted tokens, oldest first and contiguous. */
#pragma once

#include "llama.h"

/* Set `limit`, zero the rest, and free `buffer`. */
struct history {
    size_t limit;
    llama_token *buffer;
    size_t start, size, capacity;
};

static inline const llama_token *history_tokens(const struct history *history) {
    return history->buffer + history->start;
}

/* Forgets the oldest token if `limit` are held. */
bool history_push(struct history *history, llama_token token);
bool history_copy(struct history *copy, const struct history *history);
