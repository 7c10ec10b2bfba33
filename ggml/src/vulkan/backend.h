/* A backend: a stream of work on a device, and its plans. */
#pragma once

#include "vulkan/device.h"

struct vulkan_backend {
    struct ggml_backend backend;
    struct vulkan_device *device;
    struct vulkan_stream stream;
    struct vulkan_memory *fault;   /* a gpu_fault, on the host */
    struct vulkan_memory *scratch; /* a list with the largest first; earlier plans still use the others */
    struct ggml_error held_error;  /* of a submission that had no way to report it */
};

ggml_backend_t vulkan_backend_new(struct vulkan_device *device);

static inline const struct vulkan_abilities *vulkan_abilities_of(const struct gpu_lowering *lowering) {
    return &((const struct vulkan_backend *)gpu_context_of(lowering))->device->abilities;
}
