#include "backend/arena.h"

#include "backend/interface.h"

static void release_memory(ggml_backend_buffer_t buffer) {
    if (buffer->vtable->release) buffer->vtable->release(buffer);
    *buffer = (struct ggml_backend_buffer){.vtable = &borrowed_memory_vtable, .type = buffer->type};
}

static bool replace(struct arena *arena, size_t size) {
    ggml_backend_buffer_t fresh = ggml_backend_buft_alloc_buffer(arena->type, GGML_MAX(size, 1));
    if (!fresh) return false;
    ggml_backend_buffer_set_usage(fresh, GGML_BACKEND_BUFFER_USAGE_COMPUTE);
    if (!arena->buffer) {
        arena->buffer = fresh;
        return true;
    }
    const struct ggml_backend_buffer outgrown = *arena->buffer;
    *arena->buffer = *fresh;
    *fresh = outgrown;
    ggml_backend_buffer_free(fresh);
    return true;
}

bool arena_grow(struct arena *arena, size_t size) {
    if (arena_holds(arena, size)) return true;
    if (!arena->buffer || arena->type->is_host) return replace(arena, size);

    /* A device may have no room for the old and the new at once. */
    const size_t old_size = arena->buffer->size;
    release_memory(arena->buffer);
    if (replace(arena, size)) return true;
    const struct ggml_error error = *ggml_last_error();
    replace(arena, old_size);
    return ggml_set_error(error.kind, "%s", error.message);
}

void arenas_release(struct arenas *arenas) {
    for (int i = 0; i < arenas->count; i++) ggml_backend_buffer_free(arenas->items[i].buffer);
}

bool arenas_may_place(const struct arenas *arenas, const struct ggml_tensor *tensor) {
    if (tensor->view_src) return false;
    for (int i = 0; tensor->buffer && i < arenas->count; i++) {
        if (tensor->buffer == arenas->items[i].buffer) return true;
    }
    return !tensor->data;
}
