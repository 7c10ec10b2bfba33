/* Carrying out a route's transfers, through host memory that is pinned if a device offers that. */
#pragma once

#include "backend/sched/route.h"

enum { N_STREAM_PIECES = 2 };

struct staging {
    int n_slots; /* a run of a route uses one, from its start to its end */
    struct arena slots;
    size_t slot_size;

    struct arena stream;
    struct stream_piece {
        ggml_backend_t reader; /* NULL if it was never used */
        uint64_t mark;
    } pieces[N_STREAM_PIECES];
    int next_piece;
};

void staging_init(struct staging *staging, const struct team *team, int n_slots);
void staging_release(struct staging *staging);

/* Nothing may be under way while it grows. */
bool staging_fits(const struct staging *staging, const struct route *route);
bool staging_reserve(struct staging *staging, const struct route *route);

/* Queues the reading of what leaves a split, or at AT_START takes what leaves the host. */
bool staging_send(const struct staging *staging, const struct team *team, const struct route *route, int split,
                  int slot);

/* Waits for what enters a split, and queues its writing. */
bool staging_receive(struct staging *staging, const struct team *team, const struct route *route, int split, int slot);
