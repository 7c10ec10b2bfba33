/* The file in which a driver's compiled pipelines last from run to run. Losing it only costs time, so neither function
 * fails. */
#pragma once

#include "vulkan/abilities.h"

/* Returns the driver's bytes for the caller to free, or NULL and a size of 0. */
void *vulkan_cache_file_read(const VkPhysicalDeviceProperties *device, size_t *size);
void vulkan_cache_file_write(const VkPhysicalDeviceProperties *device, const void *data, size_t size);
