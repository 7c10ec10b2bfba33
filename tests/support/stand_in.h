/* Devices that compute with the CPU's kernels, and are otherwise as awkward as a real one may be.
 *
 * Touching a tensor's `data` crashes, new memory holds NaNs, and queued work is put off until it is waited for. A
 * blocking transfer that overtakes queued work fails the test. */
#pragma once

#include "support/test.h"

enum { N_STAND_INS = 3 };

struct stand_in {
    ggml_backend_dev_t device;

    /* Settings */
    size_t memory_size;
    bool refuses[GGML_OP_COUNT];
    enum ggml_type refused_weights; /* GGML_TYPE_COUNT for none */
    bool borrows_weights;           /* of products with 32 inputs or more */
    int32_t computes_until_failure; /* 0 for never */

    /* What happened */
    size_t memory_used;
    int64_t n_ops[GGML_OP_COUNT]; /* that were queued */
    int64_t n_round_trips;        /* waits that found work, and blocking transfers */
    int64_t n_unpinned;           /* queued transfers that were not of its pinned memory */
    size_t bytes_in, bytes_out;
};

/* Returns a device, named "StandIn<index>", with 1 GiB, default settings and no history. A `max_buffer_size` of 0 is no
 * limit. */
struct stand_in *stand_in_reset(int index, size_t max_buffer_size);

/* Offers the first `count` devices, for ggml_backend_register. */
ggml_backend_reg_t stand_in_reg(int count);

/* A clock on which each plan takes a device one tick, devices work at once, and the host takes no time but to wait. */
int64_t stand_in_ticks(void);
