/* Errors. A failing call returns NULL, false or a negative status, and leaves its cause in ggml_last_error(). */
#ifndef GGML_ERROR_H
#define GGML_ERROR_H

#include "macros.h"

GGML_BEGIN_DECLS

#define GGML_MAX_ERROR_MESSAGE 512

enum ggml_error_kind {
    GGML_ERROR_NONE,
    GGML_ERROR_INVALID,     /* an argument, shape or file is wrong */
    GGML_ERROR_UNSUPPORTED, /* valid, but not implemented */
    GGML_ERROR_NO_MEMORY,
    GGML_ERROR_IO,
    GGML_ERROR_LIMIT, /* a documented limit of size, depth or steps was passed */
    GGML_ERROR_CANCELLED,
};

struct ggml_error {
    enum ggml_error_kind kind;
    char message[GGML_MAX_ERROR_MESSAGE]; /* one line, without a final newline */
};

/* The calling thread's latest failure; never NULL. A call that succeeds leaves it as it was. */
GGML_API const struct ggml_error *ggml_last_error(void);
GGML_API void ggml_clear_error(void);

/* Records a failure and returns false, so that `return ggml_set_error(...)` ends a function that returns bool.
 * An argument may point into the current message. */
GGML_API bool ggml_set_error(enum ggml_error_kind kind, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);

/* Turns the current message into "<prefix>: <message>", keeps its kind, and returns false. */
GGML_API bool ggml_prefix_error(const char *format, ...) GGML_ATTRIBUTE_FORMAT(1, 2);

GGML_END_DECLS

#endif
