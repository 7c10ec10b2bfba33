/* Buffers on a device, whose base is their device address, and pinned ones on the host. */
#pragma once

#include "vulkan/device.h"

void vulkan_buffer_types_init(struct vulkan_device *device);

struct vulkan_spot vulkan_tensor_spot(const struct ggml_tensor *tensor, size_t offset);

/* Returns false unless the bytes lie in one of the device's pinned buffers. */
bool vulkan_find_pinned(struct vulkan_device *device, const void *data, size_t size, struct vulkan_spot *spot);
