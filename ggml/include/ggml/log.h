/* Logging. The libraries write nothing themselves: without a callback, messages are dropped. */
#ifndef GGML_LOG_H
#define GGML_LOG_H

#include "macros.h"

GGML_BEGIN_DECLS

enum ggml_log_level {
    GGML_LOG_LEVEL_NONE = 0,
    GGML_LOG_LEVEL_DEBUG = 1,
    GGML_LOG_LEVEL_INFO = 2,
    GGML_LOG_LEVEL_WARN = 3,
    GGML_LOG_LEVEL_ERROR = 4,
    GGML_LOG_LEVEL_CONT = 5, /* continues the previous message */
};

typedef void (*ggml_log_callback)(enum ggml_log_level level, const char *text, void *user_data);

/* Set the callback before other threads use the library; any thread may then call it. */
GGML_API void ggml_log_set(ggml_log_callback log_callback, void *user_data);
GGML_API void ggml_log_get(ggml_log_callback *log_callback, void **user_data);

/* Passes one line to the callback, and adds the newline. */
GGML_API void ggml_log_line(enum ggml_log_level level, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);

GGML_END_DECLS

#endif
