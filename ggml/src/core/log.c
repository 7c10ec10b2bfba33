#include "ggml.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_LINE = 1024 };

static ggml_log_callback callback;
static void *callback_data;

void ggml_log_set(ggml_log_callback log_callback, void *user_data) {
    callback = log_callback;
    callback_data = user_data;
}

void ggml_log_get(ggml_log_callback *log_callback, void **user_data) {
    if (log_callback) *log_callback = callback;
    if (user_data) *user_data = callback_data;
}

void ggml_log_line(enum ggml_log_level level, const char *format, ...) {
    if (!callback) return;
    char line[MAX_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line - 1, format, args);
    va_end(args);
    memcpy(line + strlen(line), "\n", 2);
    callback(level, line, callback_data);
}
