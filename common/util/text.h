/* A growing byte string. Zero-initialise it; `data` is NUL-terminated once anything was appended. */
#pragma once

#include "ggml.h"

struct text {
    char *data;
    size_t size;
    size_t capacity;
};

bool text_append(struct text *text, const void *bytes, size_t size);
bool text_append_string(struct text *text, const char *string);
bool text_printf(struct text *text, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);
void text_truncate(struct text *text, size_t size);
void text_free(struct text *text);

/* The contents as a C string, also when empty. */
static inline const char *text_string(const struct text *text) { return text->data ? text->data : ""; }
