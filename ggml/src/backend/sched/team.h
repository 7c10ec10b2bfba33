/* A scheduler's backends with their compute buffers, and what its caller has asked of them. */
#pragma once

#include "backend/arena.h"
#include "backend/interface.h"

enum { MAX_BACKENDS = MAX_ARENAS, NO_BACKEND = -1 };

struct assignment {
    const struct ggml_tensor *tensor; /* only compared: the caller may have freed it */
    int backend;
};

struct assignments {
    struct assignment *items;
    size_t count, capacity;
};

struct team {
    ggml_backend_t backends[MAX_BACKENDS];
    struct arenas arenas; /* one for each backend, so also their count */
    int n_devices;
    int cpu; /* or NO_BACKEND */
    bool offloads;
    struct assignments wishes;
};
