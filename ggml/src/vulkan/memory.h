/* Allocations, each with one buffer over all of it. */
#pragma once

#include "vulkan/abilities.h"

struct vulkan_device;

/* An allocation starts at a multiple of VULKAN_ALIGNMENT. VULKAN_SLACK covers that, and shaders' reads of whole words
 * at its end. */
enum { VULKAN_ALIGNMENT = 256, VULKAN_SLACK = 2 * VULKAN_ALIGNMENT };

enum vulkan_place { VULKAN_ON_DEVICE, VULKAN_ON_HOST };

struct vulkan_memory {
    struct vulkan_device *device;
    VkBuffer buffer;
    VkDeviceMemory allocation;
    size_t size;
    uint64_t buffer_address, address; /* the second is aligned */
    char *mapped;                     /* on the host: the same byte as `address` */
    struct vulkan_memory *next;       /* for its owner's list */
};

/* Some bytes of a buffer. */
struct vulkan_spot {
    VkBuffer buffer;
    VkDeviceSize offset;
};

struct vulkan_memory *vulkan_memory_new(struct vulkan_device *device, size_t size, enum vulkan_place place);
void vulkan_memory_free(struct vulkan_memory *memory);

static inline struct vulkan_spot vulkan_spot_at(const struct vulkan_memory *memory, uint64_t address) {
    return (struct vulkan_spot){memory->buffer, address - memory->buffer_address};
}

/* Of the heap that device memory comes from. */
void vulkan_memory_info(const struct vulkan_device *device, size_t *free, size_t *total);
