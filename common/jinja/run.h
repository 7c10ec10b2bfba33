/* One parse or rendering: its memory, its limits and its way out.
 * All memory belongs to the run and is released with it. So a failure jumps straight back to jinja_attempt, and no
 * other function of the interpreter returns an error. */
#pragma once

#include <setjmp.h>

#include "jinja/jinja.h"

/* Zero-initialise it. */
typedef struct jinja_run {
    struct jinja_block *blocks;
    size_t n_bytes;
    size_t n_steps;
    int depth;
    int line; /* of the source, for messages */
    time_t now;
    jmp_buf way_out;
} jinja_run;

/* Returns whether `work` came to its end. */
bool jinja_attempt(jinja_run *run, void (*work)(jinja_run *run, void *data), void *data);
void jinja_run_free(jinja_run *run);

GGML_NORETURN void jinja_fail(jinja_run *run, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);
GGML_NORETURN void jinja_exceed(jinja_run *run, int limit, const char *unit);

/* Fails with the error that is already recorded. */
GGML_NORETURN void jinja_leave_with_error(jinja_run *run);

/* Returns `count` zeroed items. */
void *jinja_alloc(jinja_run *run, size_t count, size_t item_size);
#define JINJA_NEW(run, type) ((type *)jinja_alloc(run, 1, sizeof(type)))

/* Returns room for `capacity` items that starts with a copy of `count` items. The old ones stay valid. */
void *jinja_regrow(jinja_run *run, const void *items, size_t count, size_t capacity, size_t item_size);

static inline void jinja_spend(jinja_run *run, size_t n_steps) {
    run->n_steps += n_steps;
    if (run->n_steps > JINJA_MAX_STEPS) jinja_exceed(run, JINJA_MAX_STEPS, "steps");
}

/* Every recursive function descends on entry and ascends on return, which bounds the stack. */
static inline void jinja_descend(jinja_run *run) {
    jinja_spend(run, 1);
    if (++run->depth > JINJA_MAX_DEPTH) jinja_exceed(run, JINJA_MAX_DEPTH, "levels of nesting");
}

static inline void jinja_ascend(jinja_run *run) { run->depth--; }
