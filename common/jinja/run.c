#include "jinja/run.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 32 << 10 };

struct jinja_block {
    struct jinja_block *next;
    size_t used, size;
    alignas(int64_t) char bytes[];
};

bool jinja_attempt(jinja_run *run, void (*work)(jinja_run *run, void *data), void *data) {
    if (setjmp(run->way_out)) return false;
    work(run, data);
    return true;
}

void jinja_run_free(jinja_run *run) {
    while (run->blocks) {
        struct jinja_block *next = run->blocks->next;
        free(run->blocks);
        run->blocks = next;
    }
}

void jinja_leave_with_error(jinja_run *run) { longjmp(run->way_out, 1); }

void jinja_fail(jinja_run *run, const char *format, ...) {
    char message[GGML_MAX_ERROR_MESSAGE];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    ggml_set_error(GGML_ERROR_INVALID, "line %d: %s", run->line, message);
    jinja_leave_with_error(run);
}

void jinja_exceed(jinja_run *run, int limit, const char *unit) {
    ggml_set_error(GGML_ERROR_LIMIT, "line %d: more than %d %s", run->line, limit, unit);
    jinja_leave_with_error(run);
}

static struct jinja_block *add_block(jinja_run *run, size_t size) {
    /* A large allocation gets a block of its own, behind the one that is being filled. */
    const bool is_large = size > BLOCK_SIZE / 4;
    if (!is_large) size = BLOCK_SIZE;
    run->n_bytes += size;
    if (run->n_bytes > JINJA_MAX_MEMORY) jinja_exceed(run, JINJA_MAX_MEMORY, "bytes of memory");

    struct jinja_block *block = ggml_heap_alloc(1, sizeof(*block) + size);
    if (!block) jinja_leave_with_error(run);
    struct jinja_block **link = is_large && run->blocks ? &run->blocks->next : &run->blocks;
    block->size = size;
    block->next = *link;
    return *link = block;
}

void *jinja_alloc(jinja_run *run, size_t count, size_t item_size) {
    if (count > JINJA_MAX_MEMORY / item_size) jinja_exceed(run, JINJA_MAX_MEMORY, "bytes of memory");
    const size_t size = GGML_PAD(count * item_size, alignof(int64_t));
    struct jinja_block *block = run->blocks;
    if (!block || block->size - block->used < size) block = add_block(run, size);
    block->used += size;
    return block->bytes + block->used - size;
}

void *jinja_regrow(jinja_run *run, const void *items, size_t count, size_t capacity, size_t item_size) {
    void *copy = jinja_alloc(run, capacity, item_size);
    if (count) memcpy(copy, items, count * item_size);
    return copy;
}
