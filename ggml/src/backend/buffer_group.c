#include "backend/buffer_group.h"

#include <stdlib.h>

struct members {
    ggml_backend_buffer_t *items;
    size_t count, capacity;
};

static void release(ggml_backend_buffer_t group) {
    struct members *members = group->context;
    for (size_t i = 0; i < members->count; i++) ggml_backend_buffer_free(members->items[i]);
    free(members->items);
    free(members);
}

static bool refuse_tensor(ggml_backend_buffer_t group, struct ggml_tensor *tensor) {
    return ggml_set_error(GGML_ERROR_INVALID, "'%s' cannot be placed in a group of %s buffers", tensor->name,
                          group->type->name);
}

static void clear(ggml_backend_buffer_t group, uint8_t value) {
    const struct members *members = group->context;
    for (size_t i = 0; i < members->count; i++) ggml_backend_buffer_clear(members->items[i], value);
}

static void pass_on_usage(ggml_backend_buffer_t group) {
    const struct members *members = group->context;
    for (size_t i = 0; i < members->count; i++) ggml_backend_buffer_set_usage(members->items[i], group->usage);
}

ggml_backend_buffer_t buffer_group_new(ggml_backend_buffer_type_t type) {
    static const struct buffer_vtable vtable = {
        .release = release, .init_tensor = refuse_tensor, .clear = clear, .pass_on_usage = pass_on_usage};
    struct members *members = ggml_heap_alloc(1, sizeof *members);
    if (!members) return NULL;
    return backend_buffer_new((struct ggml_backend_buffer){.vtable = &vtable, .type = type, .context = members});
}

ggml_backend_buffer_t buffer_group_add(ggml_backend_buffer_t group, size_t size) {
    struct members *members = group->context;
    if (!GGML_RESERVE(members->items, members->capacity, members->count + 1)) return NULL;
    ggml_backend_buffer_t member = ggml_backend_buft_alloc_buffer(group->type, size);
    if (!member) return NULL;
    group->size += size;
    return members->items[members->count++] = member;
}

bool buffer_group_has(ggml_backend_buffer_t group, ggml_backend_buffer_t buffer) {
    const struct members *members = group->context;
    for (size_t i = 0; i < members->count; i++) {
        if (members->items[i] == buffer) return true;
    }
    return false;
}

ggml_backend_buffer_t buffer_group_simplify(ggml_backend_buffer_t group) {
    struct members *members = group->context;
    if (members->count != 1) return group;
    ggml_backend_buffer_t only = members->items[--members->count];
    ggml_backend_buffer_free(group);
    return only;
}
