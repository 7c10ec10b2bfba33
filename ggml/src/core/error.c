#include "ggml.h"

#include <stdarg.h>

static _Thread_local struct ggml_error last_error;

const struct ggml_error *ggml_last_error(void) { return &last_error; }

void ggml_clear_error(void) { last_error = (struct ggml_error){0}; }

bool ggml_set_error(enum ggml_error_kind kind, const char *format, ...) {
    struct ggml_error error = {.kind = kind};
    va_list args;
    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);

    /* Messages quote names from files, which must neither break the line nor drive a terminal. */
    for (char *c = error.message; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f) *c = ' ';
    }
    last_error = error;
    return false;
}

bool ggml_prefix_error(const char *format, ...) {
    char prefix[GGML_MAX_ERROR_MESSAGE / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    return ggml_set_error(last_error.kind, "%s: %s", prefix, last_error.message);
}
