/* Reading and writing tensors in host memory, whoever owns it. */
#include "backend/interface.h"

#include <string.h>

bool host_set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    memmove((char *)tensor->data + offset, data, size);
    return true;
}

bool host_get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    memmove(data, (const char *)tensor->data + offset, size);
    return true;
}

bool host_memset_tensor(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    memset((char *)tensor->data + offset, value, size);
    return true;
}

void host_clear(ggml_backend_buffer_t buffer, uint8_t value) { memset(buffer->base, value, buffer->size); }

const struct buffer_vtable borrowed_memory_vtable = {
    .set_tensor = host_set_tensor,
    .get_tensor = host_get_tensor,
    .memset_tensor = host_memset_tensor,
    .clear = host_clear,
};
