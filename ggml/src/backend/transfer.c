#include "backend/queue.h"
#include "core/tensor.h"

#include <stdlib.h>
#include <string.h>

static const struct buffer_vtable *vtable_for(const struct ggml_tensor *tensor) {
    return tensor->buffer ? tensor->buffer->vtable : &borrowed_memory_vtable;
}

static bool is_in_host_memory(const struct ggml_tensor *tensor) {
    return !tensor->buffer || tensor->buffer->type->is_host;
}

static bool check_range(const struct ggml_tensor *tensor, size_t offset, size_t size) {
    if (!REQUIRE_ARGUMENT(tensor, "tensor")) return false;
    const size_t available = ggml_nbytes(tensor);
    if (offset > available || size > available - offset) {
        return ggml_set_error(GGML_ERROR_INVALID, "%zu bytes at offset %zu reach past the %zu of %s", size, offset,
                              available, TENSOR_TEXT(tensor));
    }
    return size == 0 || tensor->data ||
           ggml_set_error(GGML_ERROR_INVALID, "%s has no memory: allocate it first", TENSOR_TEXT(tensor));
}

static bool write_range(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    return check_range(tensor, offset, size) &&
           (size == 0 ||
            (REQUIRE_ARGUMENT(data, "data") && vtable_for(tensor)->set_tensor(tensor, data, offset, size)));
}

static bool read_range(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    return check_range(tensor, offset, size) &&
           (size == 0 ||
            (REQUIRE_ARGUMENT(data, "data") && vtable_for(tensor)->get_tensor(tensor, data, offset, size)));
}

static bool fill_range(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    if (!check_range(tensor, offset, size)) return false;
    if (size == 0) return true;
    if (vtable_for(tensor)->memset_tensor) return vtable_for(tensor)->memset_tensor(tensor, value, offset, size);
    void *bytes = ggml_heap_alloc(size, 1);
    const bool written = bytes && write_range(tensor, memset(bytes, value, size), offset, size);
    free(bytes);
    return written;
}

static bool copy_whole(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    if (!REQUIRE_ARGUMENT(src, "source") || !REQUIRE_ARGUMENT(dst, "destination")) return false;
    if (src->type != dst->type || !ggml_are_same_shape(src, dst) || !ggml_are_same_stride(src, dst)) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s and %s differ in layout", TENSOR_TEXT(src), TENSOR_TEXT(dst));
    }
    const size_t size = ggml_nbytes(src);
    if (!check_range(src, 0, size) || !check_range(dst, 0, size)) return false;
    if (is_in_host_memory(src)) return write_range(dst, src->data, 0, size);
    if (is_in_host_memory(dst)) return read_range(src, dst->data, 0, size);
    if (size > 0 && src->buffer->type == dst->buffer->type && dst->buffer->vtable->copy_tensor)
        return dst->buffer->vtable->copy_tensor(src, dst);
    void *bytes = ggml_heap_alloc(size, 1);
    const bool copied = bytes && read_range(src, bytes, 0, size) && write_range(dst, bytes, 0, size);
    free(bytes);
    return copied;
}

static void record_write(struct ggml_tensor *tensor, size_t size, bool succeeded) {
    if (!succeeded) {
        tensor_mark_failed_write(tensor);
    } else if (size == ggml_nbytes(tensor_owner(tensor))) {
        tensor_clear_failed_write(tensor_owner(tensor));
    }
}

void ggml_backend_tensor_set(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    record_write(tensor, size, write_range(tensor, data, offset, size));
}

void ggml_backend_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    read_range(tensor, data, offset, size);
}

void ggml_backend_tensor_memset(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    record_write(tensor, size, fill_range(tensor, value, offset, size));
}

void ggml_backend_tensor_copy(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    record_write(dst, ggml_nbytes(dst), copy_whole(src, dst));
}

static bool is_queued_on(ggml_backend_t backend, const struct ggml_tensor *tensor, const void *data, size_t size) {
    return data && size > 0 && tensor->buffer && tensor->buffer->type == ggml_backend_get_default_buffer_type(backend);
}

bool queue_write(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    if (!check_range(tensor, offset, size)) return false;
    if (backend->vtable->set_tensor_async && is_queued_on(backend, tensor, data, size))
        return backend->vtable->set_tensor_async(backend, tensor, data, offset, size);
    return queue_finish(backend) && write_range(tensor, data, offset, size);
}

bool queue_read(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    if (!check_range(tensor, offset, size)) return false;
    if (backend->vtable->get_tensor_async && is_queued_on(backend, tensor, data, size))
        return backend->vtable->get_tensor_async(backend, tensor, data, offset, size);
    return queue_finish(backend) && read_range(tensor, data, offset, size);
}

void ggml_backend_tensor_set_async(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                                   size_t size) {
    record_write(tensor, size,
                 backend ? queue_write(backend, tensor, data, offset, size) : write_range(tensor, data, offset, size));
}

void ggml_backend_tensor_get_async(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                                   size_t size) {
    if (backend) {
        queue_read(backend, tensor, data, offset, size);
    } else {
        read_range(tensor, data, offset, size);
    }
}

void ggml_backend_tensor_copy_async(ggml_backend_t backend_src, ggml_backend_t backend_dst,
                                    const struct ggml_tensor *src, struct ggml_tensor *dst) {
    ggml_backend_synchronize(backend_src);
    ggml_backend_synchronize(backend_dst);
    ggml_backend_tensor_copy(src, dst);
}

void ggml_backend_tensor_set_2d(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size,
                                size_t n_copies, size_t stride_tensor, size_t stride_data) {
    bool written = REQUIRE_ARGUMENT(tensor, "tensor") && REQUIRE_ARGUMENT(data, "data");
    for (size_t i = 0; written && i < n_copies; i++)
        written = write_range(tensor, (const char *)data + i * stride_data, offset + i * stride_tensor, size);
    record_write(tensor, size * n_copies, written);
}

void ggml_backend_tensor_get_2d(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size,
                                size_t n_copies, size_t stride_tensor, size_t stride_data) {
    bool was_read = REQUIRE_ARGUMENT(data, "data");
    for (size_t i = 0; was_read && i < n_copies; i++)
        was_read = read_range(tensor, (char *)data + i * stride_data, offset + i * stride_tensor, size);
}

void ggml_backend_tensor_set_2d_async(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data,
                                      size_t offset, size_t size, size_t n_copies, size_t stride_tensor,
                                      size_t stride_data) {
    ggml_backend_synchronize(backend);
    ggml_backend_tensor_set_2d(tensor, data, offset, size, n_copies, stride_tensor, stride_data);
}

void ggml_backend_tensor_get_2d_async(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data,
                                      size_t offset, size_t size, size_t n_copies, size_t stride_tensor,
                                      size_t stride_data) {
    ggml_backend_synchronize(backend);
    ggml_backend_tensor_get_2d(tensor, data, offset, size, n_copies, stride_tensor, stride_data);
}
