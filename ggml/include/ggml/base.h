/* The version, statuses, clocks and assertions. */
#ifndef GGML_BASE_H
#define GGML_BASE_H

#include "macros.h"

GGML_BEGIN_DECLS

GGML_API const char *ggml_version(void);
/* Builds record no commit, so this is "cria-" and the version. */
GGML_API const char *ggml_commit(void);

enum ggml_status {
    GGML_STATUS_ALLOC_FAILED = -2,
    GGML_STATUS_FAILED = -1,
    GGML_STATUS_SUCCESS = 0,
    GGML_STATUS_ABORTED = 1, /* an abort callback asked to stop */
};

GGML_API const char *ggml_status_to_string(enum ggml_status status);

/* Returns true to stop a compute. */
typedef bool (*ggml_abort_callback)(void *data);

typedef uint8_t ggml_guid[16];
typedef ggml_guid *ggml_guid_t;

GGML_API bool ggml_guid_matches(ggml_guid_t guid_a, ggml_guid_t guid_b);

/* A monotonic clock. It needs no set-up, so calling ggml_time_init is optional. */
GGML_API void ggml_time_init(void);
GGML_API int64_t ggml_time_ms(void);
GGML_API int64_t ggml_time_us(void);

/* The processor time of the process. */
GGML_API int64_t ggml_cycles(void);
GGML_API int64_t ggml_cycles_per_ms(void);

/* Assertions are for callers: the libraries never use them. The message goes to the callback, or else to stderr. */
typedef void (*ggml_abort_callback_t)(const char *error_message);

/* Returns the previous callback. */
GGML_API ggml_abort_callback_t ggml_set_abort_callback(ggml_abort_callback_t callback);
GGML_API GGML_NORETURN void ggml_abort(const char *file, int line, const char *format, ...) GGML_ATTRIBUTE_FORMAT(3, 4);

#define GGML_ABORT(...) ggml_abort(__FILE__, __LINE__, __VA_ARGS__)
#define GGML_ASSERT(condition) ((condition) ? (void)0 : GGML_ABORT("assertion failed: %s", #condition))

/* GGML_UNUSED for several variables; the call is never evaluated. */
#define GGML_UNUSED_VARS(...) (void)sizeof(((int (*)(int, ...))0)(0, __VA_ARGS__))

GGML_END_DECLS

#endif
