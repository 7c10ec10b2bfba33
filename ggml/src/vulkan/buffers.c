#include "vulkan/buffers.h"

#include <string.h>

#include "gpu/choices.h"

static struct vulkan_stream *lock_transfers(ggml_backend_buffer_t buffer) {
    struct vulkan_device *device = buffer->type->context;
    pthread_mutex_lock(&device->lock);
    return &device->transfers;
}

static bool unlock_transfers(struct vulkan_stream *stream, bool is_queued) {
    const bool is_submitted = is_queued && vulkan_stream_submit(stream, VK_NULL_HANDLE);
    pthread_mutex_unlock(&stream->device->lock);
    return is_submitted;
}

struct vulkan_spot vulkan_tensor_spot(const struct ggml_tensor *tensor, size_t offset) {
    return vulkan_spot_at(tensor->buffer->context, (uintptr_t)tensor->data + offset);
}

static void release(ggml_backend_buffer_t buffer) { vulkan_device_release(buffer->type->context, buffer->context); }

static bool set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    return vulkan_device_upload(tensor->buffer->type->context, data, vulkan_tensor_spot(tensor, offset), size);
}

static bool get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    struct vulkan_stream *stream = lock_transfers(tensor->buffer);
    return unlock_transfers(stream, vulkan_stream_download(stream, vulkan_tensor_spot(tensor, offset), data, size));
}

/* The device fills whole words, so the bytes at the ends are uploaded. */
static bool fill(ggml_backend_buffer_t buffer, struct vulkan_spot start, uint8_t value, size_t size) {
    const uint8_t bytes[] = {value, value, value};
    const size_t head = GGML_MIN(-start.offset % 4, size), tail = (size - head) % 4, body = size - head - tail;
    const struct vulkan_spot middle = {start.buffer, start.offset + head}, end = {start.buffer, middle.offset + body};
    struct vulkan_stream *stream = lock_transfers(buffer);
    return unlock_transfers(stream, vulkan_stream_upload(stream, bytes, start, head) &&
                                        vulkan_stream_upload(stream, bytes, end, tail) &&
                                        (body == 0 || vulkan_stream_fill(stream, middle, value, body)));
}

static bool memset_tensor(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    return fill(tensor->buffer, vulkan_tensor_spot(tensor, offset), value, size);
}

static void clear(ggml_backend_buffer_t buffer, uint8_t value) {
    fill(buffer, vulkan_spot_at(buffer->context, (uintptr_t)buffer->base), value, buffer->size);
}

static bool copy_tensor(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    struct vulkan_stream *stream = lock_transfers(dst->buffer);
    return unlock_transfers(
        stream, vulkan_stream_copy(stream, vulkan_tensor_spot(src, 0), vulkan_tensor_spot(dst, 0), ggml_nbytes(src)));
}

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release,
                                                .init_tensor = gpu_check_tensor_start,
                                                .set_tensor = set_tensor,
                                                .get_tensor = get_tensor,
                                                .memset_tensor = memset_tensor,
                                                .clear = clear,
                                                .copy_tensor = copy_tensor};
    struct vulkan_device *device = type->context;
    struct vulkan_memory *memory =
        vulkan_device_open(device) ? vulkan_memory_new(device, size, VULKAN_ON_DEVICE) : NULL;
    if (!memory) return NULL;
    void *base = (void *)(uintptr_t)memory->address; /* NOLINT(performance-no-int-to-ptr): the host never reads it */
    return backend_buffer_new((struct ggml_backend_buffer){&vtable, type, base, size, .context = memory});
}

bool vulkan_find_pinned(struct vulkan_device *device, const void *data, size_t size, struct vulkan_spot *spot) {
    bool is_found = false;
    pthread_mutex_lock(&device->lock);
    for (const struct vulkan_memory *memory = device->pinned; memory && !is_found; memory = memory->next) {
        const size_t offset = (uintptr_t)data - (uintptr_t)memory->mapped;
        is_found = offset < memory->size && size <= memory->size - offset;
        *spot = vulkan_spot_at(memory, memory->address + offset);
    }
    pthread_mutex_unlock(&device->lock);
    return is_found;
}

static void release_pinned(ggml_backend_buffer_t buffer) {
    struct vulkan_memory *memory = buffer->context, **link = &memory->device->pinned;
    pthread_mutex_lock(&memory->device->lock);
    while (*link != memory) link = &(*link)->next;
    *link = memory->next;
    pthread_mutex_unlock(&memory->device->lock);
    vulkan_memory_free(memory);
}

static ggml_backend_buffer_t alloc_pinned(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release_pinned,
                                                .set_tensor = host_set_tensor,
                                                .get_tensor = host_get_tensor,
                                                .memset_tensor = host_memset_tensor,
                                                .clear = host_clear};
    struct vulkan_device *device = type->context;
    struct vulkan_memory *memory = vulkan_device_open(device) ? vulkan_memory_new(device, size, VULKAN_ON_HOST) : NULL;
    if (!memory) return NULL;
    pthread_mutex_lock(&device->lock);
    memory->next = device->pinned;
    device->pinned = memory;
    pthread_mutex_unlock(&device->lock);
    return backend_buffer_new((struct ggml_backend_buffer){&vtable, type, memory->mapped, size, .context = memory});
}

void vulkan_buffer_types_init(struct vulkan_device *device) {
    static const struct buffer_type_vtable on_device = {.alloc_buffer = alloc_buffer},
                                           pinned = {.alloc_buffer = alloc_pinned};
    const size_t max_size = device->abilities.max_buffer_size - VULKAN_SLACK;
    device->buffer_type = (struct ggml_backend_buffer_type){&on_device,       device->name, &device->device,
                                                            VULKAN_ALIGNMENT, max_size,     .context = device};
    /* Vulkan aligns a mapping to 64 bytes or more. */
    device->host_buffer_type =
        (struct ggml_backend_buffer_type){&pinned,  device->host_name, &device->device,  GPU_TENSOR_ALIGNMENT,
                                          max_size, .is_host = true,   .context = device};
}
