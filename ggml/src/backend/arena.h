/* Buffers that grow as graphs need, and lose their contents when they do. */
#pragma once

#include "ggml.h"

enum { MAX_ARENAS = 32, NO_ARENA = -1 };

struct arena {
    ggml_backend_buffer_type_t type;
    ggml_backend_buffer_t buffer; /* once there, its address stays: that is how tensors placed earlier are recognised */
};

static inline bool arena_holds(const struct arena *arena, size_t size) {
    return arena->buffer && ggml_backend_buffer_get_base(arena->buffer) &&
           ggml_backend_buffer_get_size(arena->buffer) >= size;
}

/* Even a failure may move the memory, or leave none. */
bool arena_grow(struct arena *arena, size_t size);

struct arenas {
    struct arena items[MAX_ARENAS];
    int count;
};

void arenas_release(struct arenas *arenas);

/* Whether the tensor needs memory of its own, and has none or has it from these. */
bool arenas_may_place(const struct arenas *arenas, const struct ggml_tensor *tensor);
