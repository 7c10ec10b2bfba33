/* Each warp runs as far as it can before the next starts, and every other block goes backwards. So a missing barrier
 * shows as a wrong result. */
#include "fibers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "warps.h"

enum { STACK_SIZE = 256 << 10, MOST_COPIES = 128, POISON = 0xff };
enum state { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, ENDED };

typedef void *place[5];

static struct fiber {
    place resumes;
    enum state state;
    bool exists, has_waited;
    uint32_t n_copies;
    struct {
        void *to;
        char bytes[16];
    } copies[MOST_COPIES];
} fibers[SHIM_MOST_THREADS];

static struct {
    void (*kernel)(const void *);
    const void *parameter;
    place scheduler;
    bool votes, outcome;
    warp_operation *operation;
    void *operands[SHIM_WARP];
} run;

struct shim_thread shim_now;

void shim_fail(const char *reason) {
    fprintf(stderr, "CUDA shim: %s, in thread %u of block (%u, %u)\n", reason, shim_now.thread.x, shim_now.block.x,
            shim_now.block.y);
    abort();
}

/* swapcontext would make a system call for each switch. */
static __attribute__((noinline)) void jump(place to) { __builtin_longjmp(to, 1); }

static __attribute__((noinline)) void switch_to(place from, place to) {
    if (!__builtin_setjmp(from)) jump(to);
}

static struct fiber *own(void) { return &fibers[shim_now.thread.x]; }

static void stop(enum state state) {
    own()->state = state;
    own()->has_waited = shim_now.has_waited;
    switch_to(own()->resumes, run.scheduler);
}

static void run_kernels(void) {
    for (;;) {
        run.kernel(run.parameter);
        if (own()->n_copies > 0) shim_fail("a thread ended without waiting for its copies");
        stop(ENDED);
    }
}

static __attribute__((noinline)) void start_fiber(void) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    context.uc_stack.ss_size = STACK_SIZE;
    if (context.uc_stack.ss_sp == MAP_FAILED) shim_fail("there is no memory for a stack");
    makecontext(&context, run_kernels, 0);
    own()->exists = true;
    setcontext(&context);
}

static __attribute__((noinline)) enum state resume(uint32_t thread) {
    shim_now.thread.x = thread;
    shim_now.has_waited = own()->has_waited;
    if (own()->exists) {
        switch_to(run.scheduler, own()->resumes);
    } else if (!__builtin_setjmp(run.scheduler)) {
        start_fiber();
    }
    return own()->state;
}

static uint32_t in_order(uint32_t n, uint32_t count) { return shim_now.block.x % 2 ? count - 1 - n : n; }

static enum state run_warp(uint32_t warp) {
    for (;;) {
        run.operation = NULL;
        const enum state state = resume(warp * SHIM_WARP + in_order(0, SHIM_WARP));
        for (uint32_t n = 1; n < SHIM_WARP; n++) {
            if (resume(warp * SHIM_WARP + in_order(n, SHIM_WARP)) != state) shim_fail("a warp parted at a barrier");
        }
        if (state != AT_WARP_BARRIER) return state;
        run.operation(run.operands);
    }
}

static void run_block(void) {
    const uint32_t n_warps = shim_now.block_size.x / SHIM_WARP;
    for (uint32_t thread = 0; thread < shim_now.block_size.x; thread++) fibers[thread].has_waited = false;
    for (enum state state = READY; state != ENDED; run.outcome = run.votes) {
        run.votes = false;
        state = run_warp(in_order(0, n_warps));
        for (uint32_t n = 1; n < n_warps; n++) {
            if (run_warp(in_order(n, n_warps)) != state) shim_fail("a block parted at a barrier");
        }
    }
}

void shim_run_grid(void (*kernel)(const void *), const void *parameter, struct shim_size grid, uint32_t n_threads,
                   size_t shared_size) {
    run.kernel = kernel;
    run.parameter = parameter;
    shim_now.block_size.x = n_threads;
    shim_now.shared = malloc(shared_size);
    bool has_waited = false;
    for (shim_now.block.y = grid.y; shim_now.block.y-- > 0;) {
        for (shim_now.block.x = 0; shim_now.block.x < grid.x; shim_now.block.x++) {
            memset(shim_now.shared, POISON, shared_size);
            run_block();
            has_waited |= shim_now.has_waited;
        }
    }
    /* The next kernel counts on this one to have waited for those before it. */
    if (!has_waited) shim_fail("a kernel ended without waiting for earlier ones");
    free(shim_now.shared);
}

bool shim_meet_block(bool vote) {
    run.votes |= vote;
    stop(AT_BLOCK_BARRIER);
    return run.outcome;
}

void meet_warp(warp_operation *operation, void *operands) {
    if (run.operation && run.operation != operation) shim_fail("a warp's lanes met in different instructions");
    run.operation = operation;
    run.operands[shim_now.thread.x % SHIM_WARP] = operands;
    stop(AT_WARP_BARRIER);
}

void shim_start_copy(void *to, const void *from) {
    if (((uintptr_t)to | (uintptr_t)from) % 16 != 0) shim_fail("a copy is misaligned");
    if (own()->n_copies == MOST_COPIES) shim_wait_for_copies();
    memset(to, POISON, 16);
    own()->copies[own()->n_copies].to = to;
    memcpy(own()->copies[own()->n_copies++].bytes, from, 16);
}

void shim_wait_for_copies(void) {
    struct fiber *fiber = own();
    for (uint32_t n = 0; n < fiber->n_copies; n++) memcpy(fiber->copies[n].to, fiber->copies[n].bytes, 16);
    fiber->n_copies = 0;
}
