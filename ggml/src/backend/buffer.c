#include "backend/interface.h"
#include "core/tensor.h"

#include <stdlib.h>

const char *ggml_backend_buft_name(ggml_backend_buffer_type_t buft) { return buft ? buft->name : NULL; }

size_t ggml_backend_buft_get_alignment(ggml_backend_buffer_type_t buft) { return buft ? buft->alignment : 0; }

size_t ggml_backend_buft_get_max_size(ggml_backend_buffer_type_t buft) {
    if (!buft) return 0;
    return buft->max_size ? buft->max_size : SIZE_MAX;
}

size_t ggml_backend_buft_get_alloc_size(ggml_backend_buffer_type_t buft, const struct ggml_tensor *tensor) {
    if (!buft || !tensor) return 0;
    return buft->vtable->alloc_size ? buft->vtable->alloc_size(buft, tensor) : ggml_nbytes(tensor);
}

bool ggml_backend_buft_is_host(ggml_backend_buffer_type_t buft) { return buft && buft->is_host; }

static void explain_shortage(ggml_backend_buffer_type_t buft, size_t size) {
    const double mebibyte = 1 << 20;
    size_t available, total;
    ggml_backend_dev_memory(buft->device, &available, &total);
    ggml_prefix_error("%.1f MiB of %s memory are needed, and %s has %.1f of %.1f MiB free", (double)size / mebibyte,
                      buft->name, buft->device->name, (double)available / mebibyte, (double)total / mebibyte);
}

ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t buft, size_t size) {
    if (!REQUIRE_ARGUMENT(buft, "buffer type")) return NULL;
    if (size > ggml_backend_buft_get_max_size(buft)) {
        ggml_set_error(GGML_ERROR_NO_MEMORY, "a %s buffer holds at most %zu bytes, not %zu", buft->name, buft->max_size,
                       size);
        return NULL;
    }
    ggml_backend_buffer_t buffer = buft->vtable->alloc_buffer(buft, size);
    if (!buffer && buft->device && ggml_last_error()->kind == GGML_ERROR_NO_MEMORY) explain_shortage(buft, size);
    return buffer;
}

ggml_backend_buffer_t backend_buffer_new(struct ggml_backend_buffer buffer) {
    ggml_backend_buffer_t moved = ggml_heap_copy(&buffer, sizeof buffer);
    if (!moved && buffer.vtable->release) buffer.vtable->release(&buffer);
    return moved;
}

void ggml_backend_buffer_free(ggml_backend_buffer_t buffer) {
    if (buffer && buffer->vtable->release) buffer->vtable->release(buffer);
    free(buffer);
}

ggml_backend_buffer_type_t ggml_backend_buffer_get_type(ggml_backend_buffer_t buffer) {
    return buffer ? buffer->type : NULL;
}

const char *ggml_backend_buffer_name(ggml_backend_buffer_t buffer) { return buffer ? buffer->type->name : NULL; }

void *ggml_backend_buffer_get_base(ggml_backend_buffer_t buffer) { return buffer ? buffer->base : NULL; }

size_t ggml_backend_buffer_get_size(ggml_backend_buffer_t buffer) { return buffer ? buffer->size : 0; }

size_t ggml_backend_buffer_get_alignment(ggml_backend_buffer_t buffer) { return buffer ? buffer->type->alignment : 0; }

size_t ggml_backend_buffer_get_max_size(ggml_backend_buffer_t buffer) {
    return ggml_backend_buft_get_max_size(ggml_backend_buffer_get_type(buffer));
}

size_t ggml_backend_buffer_get_alloc_size(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor) {
    return ggml_backend_buft_get_alloc_size(ggml_backend_buffer_get_type(buffer), tensor);
}

bool ggml_backend_buffer_is_host(ggml_backend_buffer_t buffer) { return buffer && buffer->type->is_host; }

void ggml_backend_buffer_clear(ggml_backend_buffer_t buffer, uint8_t value) {
    if (buffer && buffer->size > 0) buffer->vtable->clear(buffer, value);
}

void ggml_backend_buffer_reset(ggml_backend_buffer_t buffer) { GGML_UNUSED(buffer); }

void ggml_backend_buffer_set_usage(ggml_backend_buffer_t buffer, enum ggml_backend_buffer_usage usage) {
    if (!buffer) return;
    buffer->usage = usage;
    if (buffer->vtable->pass_on_usage) buffer->vtable->pass_on_usage(buffer);
}

enum ggml_backend_buffer_usage ggml_backend_buffer_get_usage(ggml_backend_buffer_t buffer) {
    return buffer ? buffer->usage : GGML_BACKEND_BUFFER_USAGE_ANY;
}

enum ggml_status ggml_backend_buffer_init_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor) {
    if (!REQUIRE_ARGUMENT(buffer, "buffer") || !REQUIRE_ARGUMENT(tensor, "tensor")) return GGML_STATUS_FAILED;
    return !buffer->vtable->init_tensor || buffer->vtable->init_tensor(buffer, tensor) ? GGML_STATUS_SUCCESS
                                                                                       : failure_status();
}

static enum ggml_status place(struct ggml_tensor *tensor, ggml_backend_buffer_t buffer, void *address) {
    tensor->buffer = buffer;
    tensor->data = address;
    const enum ggml_status status = buffer ? ggml_backend_buffer_init_tensor(buffer, tensor) : GGML_STATUS_SUCCESS;
    if (status != GGML_STATUS_SUCCESS) {
        tensor->buffer = NULL;
        tensor->data = NULL;
    }
    return status;
}

static bool check_placement(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, const void *address) {
    if (tensor->data || tensor->view_src)
        return ggml_set_error(GGML_ERROR_INVALID, "%s is a view, or has memory already", TENSOR_TEXT(tensor));
    const size_t offset = (uintptr_t)address - (uintptr_t)buffer->base;
    const size_t size = ggml_backend_buffer_get_alloc_size(buffer, tensor);
    if (offset <= buffer->size && size <= buffer->size - offset) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "%s needs %zu bytes at offset %td of a buffer of %zu",
                          TENSOR_TEXT(tensor), size, (ptrdiff_t)offset, buffer->size);
}

enum ggml_status ggml_backend_tensor_alloc(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, void *addr) {
    if (!REQUIRE_ARGUMENT(buffer, "buffer") || !REQUIRE_ARGUMENT(tensor, "tensor")) return GGML_STATUS_FAILED;
    return check_placement(buffer, tensor, addr) ? place(tensor, buffer, addr) : GGML_STATUS_FAILED;
}

enum ggml_status ggml_backend_view_init(struct ggml_tensor *tensor) {
    if (!REQUIRE_ARGUMENT(tensor, "view")) return GGML_STATUS_FAILED;
    const struct ggml_tensor *owner = tensor->view_src;
    if (owner && owner->data) return place(tensor, owner->buffer, (char *)owner->data + tensor->view_offs);
    ggml_set_error(GGML_ERROR_INVALID, "%s is not a view of a tensor that has memory", TENSOR_TEXT(tensor));
    return GGML_STATUS_FAILED;
}
