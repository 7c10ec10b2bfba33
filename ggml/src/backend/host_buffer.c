#include "backend/host_memory.h"
#include "backend/interface.h"

#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64 };

static bool set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    memmove((char *)tensor->data + offset, data, size);
    return true;
}

static bool get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    memmove(data, (const char *)tensor->data + offset, size);
    return true;
}

static bool memset_tensor(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    memset((char *)tensor->data + offset, value, size);
    return true;
}

static void clear_borrowed(ggml_backend_buffer_t buffer, uint8_t value) { memset(buffer->base, value, buffer->size); }

/* Giving the pages back zeroes them without committing them. Locked pages cannot be given back. */
static void clear_owned(ggml_backend_buffer_t buffer, uint8_t value) {
    if (value != 0 || madvise(buffer->base, buffer->size, MADV_DONTNEED) != 0) clear_borrowed(buffer, value);
}

static void release_owned(ggml_backend_buffer_t buffer) { host_memory_free(buffer->base, buffer->size); }

const struct buffer_vtable borrowed_memory_vtable = {
    .set_tensor = set_tensor,
    .get_tensor = get_tensor,
    .memset_tensor = memset_tensor,
    .clear = clear_borrowed,
};

static const struct buffer_vtable owned_memory_vtable = {
    .release = release_owned,
    .set_tensor = set_tensor,
    .get_tensor = get_tensor,
    .memset_tensor = memset_tensor,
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
