#include "backend/host_memory.h"
#include "backend/interface.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64 };

/* Giving the pages back zeroes them without committing them. Locked pages cannot be given back. */
static void clear_owned(ggml_backend_buffer_t buffer, uint8_t value) {
    if (value != 0 || madvise(buffer->base, buffer->size, MADV_DONTNEED) != 0) host_clear(buffer, value);
}

static void release_owned(ggml_backend_buffer_t buffer) { host_memory_free(buffer->base, buffer->size); }

static const struct buffer_vtable owned_memory_vtable = {
    .release = release_owned,
    .set_tensor = host_set_tensor,
    .get_tensor = host_get_tensor,
    .memset_tensor = host_memset_tensor,
    .clear = clear_owned,
};

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    void *base = host_memory_alloc(size);
    if (!base) return NULL;
    return backend_buffer_new(
        (struct ggml_backend_buffer){.vtable = &owned_memory_vtable, .type = type, .base = base, .size = size});
}

ggml_backend_buffer_type_t ggml_backend_cpu_buffer_type(void) {
    static const struct buffer_type_vtable vtable = {.alloc_buffer = alloc_buffer};
    static struct ggml_backend_buffer_type type = {
        .vtable = &vtable, .name = "CPU", .alignment = CACHE_LINE, .is_host = true};
    return &type;
}

ggml_backend_buffer_t ggml_backend_cpu_buffer_from_ptr(void *ptr, size_t size) {
    if (!ptr) {
        ggml_set_error(GGML_ERROR_INVALID, "a buffer cannot wrap a NULL pointer");
        return NULL;
    }
    return backend_buffer_new((struct ggml_backend_buffer){
        .vtable = &borrowed_memory_vtable, .type = ggml_backend_cpu_buffer_type(), .base = ptr, .size = size});
}
