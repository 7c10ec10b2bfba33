#include "sampling/history.h"

#include <string.h>

bool history_push(struct history *history, llama_token token) {
    if (history->start >= history->limit) {
        memmove(history->buffer, history_tokens(history), history->size * sizeof token);
        history->start = 0;
    }
    const size_t end = history->start + history->size;
    if (!GGML_RESERVE(history->buffer, history->capacity, end + 1)) return false;
    history->buffer[end] = token;
    if (history->size == history->limit) {
        history->start++;
    } else {
        history->size++;
    }
    return true;
}

bool history_copy(struct history *copy, const struct history *history) {
    *copy = (struct history){.limit = history->limit};
    for (size_t i = 0; i < history->size; i++) {
        if (!history_push(copy, history_tokens(history)[i])) return false;
    }
    return true;
}
