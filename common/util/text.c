#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool text_append(struct text *text, const void *bytes, size_t size) {
    if (!GGML_RESERVE(text->data, text->capacity, text->size + size + 1)) return false;
    if (size) memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
    return true;
}

bool text_append_string(struct text *text, const char *string) { return text_append(text, string, strlen(string)); }

bool text_printf(struct text *text, const char *format, ...) {
    char *piece = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&piece, format, args);
    va_end(args);
    if (length < 0) return ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory while formatting text");
    const bool ok = text_append(text, piece, length);
    free(piece);
    return ok;
}

void text_truncate(struct text *text, size_t size) {
    if (size >= text->size) return;
    text->size = size;
    text->data[size] = '\0';
}

void text_free(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}
