/* Runs a kernel's threads as fibers, one block at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHIM_WARP = 32, SHIM_MOST_THREADS = 1024 };

struct shim_size {
    uint32_t x, y;
};

/* Of the thread that is running. */
extern struct shim_thread {
    struct shim_size thread, block, block_size;
    void *shared;
    bool has_waited; /* for earlier kernels */
} shim_now;

void shim_run_grid(void (*kernel)(const void *), const void *parameter, struct shim_size grid, uint32_t n_threads,
                   size_t shared_size);

/* Ends the process, for a kernel that a device would not run correctly. */
__attribute__((noreturn)) void shim_fail(const char *reason);

/* A barrier of the block. Returns whether any thread voted true. */
bool shim_meet_block(bool vote);

/* A barrier of the warp. Returns the value of the lane that this one names. */
uint32_t shim_shuffle(uint32_t value, uint32_t lane);
bool shim_any(bool vote);

/* The PTX instructions ldmatrix.m8n8.x4.b16 and mma.m16n8k16.row.col.f32.f16.f16.f32, with their registers in order. */
void shim_load_matrices(const void *row, bool transposes, uint32_t words[4]);
void shim_multiply_matrices(float sums[4], const uint32_t a[4], const uint32_t b[2]);

/* The 16 bytes arrive only when the thread waits for them. */
void shim_start_copy(void *to, const void *from);
void shim_wait_for_copies(void);

/* Whether the bytes lie in one allocation of a device. */
bool shim_is_on_device(const void *start, size_t size);

#ifdef __cplusplus
}
#endif
