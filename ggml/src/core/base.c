#include "ggml.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static ggml_abort_callback_t abort_callback;

const char *ggml_version(void) { return GGML_VERSION; }

const char *ggml_commit(void) { return "cria-" GGML_VERSION; }

const char *ggml_status_to_string(enum ggml_status status) {
    switch (status) {
    case GGML_STATUS_ALLOC_FAILED: return "out of memory";
    case GGML_STATUS_FAILED: return "failed";
    case GGML_STATUS_SUCCESS: return "success";
    case GGML_STATUS_ABORTED: return "aborted";
    }
    return "unknown status";
}

bool ggml_guid_matches(ggml_guid_t guid_a, ggml_guid_t guid_b) {
    return guid_a && guid_b && memcmp(guid_a, guid_b, sizeof(ggml_guid)) == 0;
}

void ggml_time_init(void) {}

int64_t ggml_time_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t ggml_time_ms(void) { return ggml_time_us() / 1000; }

int64_t ggml_cycles(void) { return clock(); }

int64_t ggml_cycles_per_ms(void) { return CLOCKS_PER_SEC / 1000; }

ggml_abort_callback_t ggml_set_abort_callback(ggml_abort_callback_t callback) {
    const ggml_abort_callback_t previous = abort_callback;
    abort_callback = callback;
    return previous;
}

void ggml_abort(const char *file, int line, const char *format, ...) {
    char cause[GGML_MAX_ERROR_MESSAGE];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);

    char message[2 * GGML_MAX_ERROR_MESSAGE];
    snprintf(message, sizeof message, "%s:%d: %s", file, line, cause);
    if (abort_callback) {
        abort_callback(message);
    } else {
        fprintf(stderr, "%s\n", message);
    }
    abort();
}
