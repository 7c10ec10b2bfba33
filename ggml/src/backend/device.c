#include "backend/interface.h"

#include <string.h>

const char *ggml_backend_dev_name(ggml_backend_dev_t device) { return device ? device->name : NULL; }

const char *ggml_backend_dev_description(ggml_backend_dev_t device) { return device ? device->description : NULL; }

enum ggml_backend_dev_type ggml_backend_dev_type(ggml_backend_dev_t device) {
    return device ? device->type : GGML_BACKEND_DEVICE_TYPE_CPU;
}

ggml_backend_reg_t ggml_backend_dev_backend_reg(ggml_backend_dev_t device) { return device ? device->reg : NULL; }

void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    size_t free_bytes = 0, total_bytes = 0;
    if (device) device->vtable->memory(device, &free_bytes, &total_bytes);
    if (free) *free = free_bytes;
    if (total) *total = total_bytes;
}

void ggml_backend_dev_get_props(ggml_backend_dev_t device, struct ggml_backend_dev_props *props) {
    if (!props) return;
    const bool queues_work = ggml_backend_dev_type(device) != GGML_BACKEND_DEVICE_TYPE_CPU;
    *props = (struct ggml_backend_dev_props){
        .name = ggml_backend_dev_name(device),
        .description = ggml_backend_dev_description(device),
        .type = ggml_backend_dev_type(device),
        .device_id = device ? device->id : NULL,
        .caps.async = queues_work,
        .caps.events = queues_work,
        .caps.host_buffer = device && device->vtable->host_buffer_type,
        .caps.buffer_from_host_ptr = device && device->vtable->buffer_from_host_ptr,
    };
    ggml_backend_dev_memory(device, &props->memory_free, &props->memory_total);
}

ggml_backend_t ggml_backend_dev_init(ggml_backend_dev_t device, const char *params) {
    return REQUIRE_ARGUMENT(device, "device") ? device->vtable->init_backend(device, params) : NULL;
}

ggml_backend_buffer_type_t ggml_backend_dev_buffer_type(ggml_backend_dev_t device) {
    return device ? device->vtable->buffer_type(device) : NULL;
}

ggml_backend_buffer_type_t ggml_backend_dev_host_buffer_type(ggml_backend_dev_t device) {
    return device && device->vtable->host_buffer_type ? device->vtable->host_buffer_type(device) : NULL;
}

ggml_backend_buffer_type_t *ggml_backend_dev_get_extra_bufts(ggml_backend_dev_t device) {
    static ggml_backend_buffer_type_t none[] = {NULL};
    return device && device->vtable->extra_buffer_types ? device->vtable->extra_buffer_types(device) : none;
}

ggml_backend_buffer_t ggml_backend_dev_buffer_from_host_ptr(ggml_backend_dev_t device, void *ptr, size_t size,
                                                            size_t max_tensor_size) {
    GGML_UNUSED(max_tensor_size);
    if (!REQUIRE_ARGUMENT(device, "device")) return NULL;
    if (device->vtable->buffer_from_host_ptr) return device->vtable->buffer_from_host_ptr(device, ptr, size);
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "the %s device cannot use host memory", device->name);
    return NULL;
}

bool ggml_backend_dev_supports_op(ggml_backend_dev_t device, const struct ggml_tensor *op) {
    return device && op && device->vtable->supports_op(device, op);
}

bool ggml_backend_dev_supports_buft(ggml_backend_dev_t device, ggml_backend_buffer_type_t buft) {
    return device && buft && device->vtable->supports_buffer_type(device, buft);
}

bool ggml_backend_dev_offload_op(ggml_backend_dev_t device, const struct ggml_tensor *op) {
    return device && op && device->vtable->offload_op && device->vtable->offload_op(device, op);
}

const char *ggml_backend_reg_name(ggml_backend_reg_t reg) { return reg ? reg->name : NULL; }

size_t ggml_backend_reg_dev_count(ggml_backend_reg_t reg) { return reg ? reg->vtable->device_count(reg) : 0; }

ggml_backend_dev_t ggml_backend_reg_dev_get(ggml_backend_reg_t reg, size_t index) {
    if (reg && index < ggml_backend_reg_dev_count(reg)) return reg->vtable->device(reg, index);
    ggml_set_error(GGML_ERROR_INVALID, "the registration has no device %zu", index);
    return NULL;
}

void *ggml_backend_reg_get_proc_address(ggml_backend_reg_t reg, const char *name) {
    if (!reg || !name) return NULL;
    if (strcmp(name, "ggml_backend_dev_get_extra_bufts") == 0) return (void *)ggml_backend_dev_get_extra_bufts;
    return reg->vtable->proc_address ? reg->vtable->proc_address(reg, name) : NULL;
}
