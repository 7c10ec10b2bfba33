/* Work for a device's queue, in order and counted by a timeline. One thread at a time may use a stream. */
#pragma once

#include "vulkan/memory.h"

enum { VULKAN_STREAM_DEPTH = 16 };

struct vulkan_stream {
    struct vulkan_device *device;
    VkCommandPool pool;
    VkSemaphore timeline;
    uint64_t n_submitted, n_done;

    /* Copies gather in one of these until the next submission. */
    VkCommandBuffer copies[VULKAN_STREAM_DEPTH];
    uint64_t copy_marks[VULKAN_STREAM_DEPTH];
    size_t n_batches;
    bool is_gathering;

    /* Pageable memory passes through the halves of this by turns. It is made when first needed. */
    struct vulkan_memory *staging;
    uint64_t staging_marks[2];
    size_t n_staged;
};

/* Destroy it after a failure too. */
bool vulkan_stream_init(struct vulkan_stream *stream, struct vulkan_device *device);
void vulkan_stream_destroy(struct vulkan_stream *stream);

/* Makes every write before it visible to the commands after it, and to the host. */
void vulkan_full_barrier(VkCommandBuffer commands);

/* These are held back until the next submission. A fill's offset and size are multiples of 4. */
bool vulkan_stream_copy(struct vulkan_stream *stream, struct vulkan_spot from, struct vulkan_spot to, size_t size);
bool vulkan_stream_fill(struct vulkan_stream *stream, struct vulkan_spot to, uint8_t value, size_t size);

/* Submits what was held back, and then `commands` unless that is null. They must end with a full barrier. Afterwards
 * n_submitted marks all work so far. */
bool vulkan_stream_submit(struct vulkan_stream *stream, VkCommandBuffer commands);
bool vulkan_stream_wait(struct vulkan_stream *stream, uint64_t mark);
bool vulkan_stream_finish(struct vulkan_stream *stream);

/* These take any host memory, and are done with it when they return. */
bool vulkan_stream_upload(struct vulkan_stream *stream, const void *data, struct vulkan_spot to, size_t size);
bool vulkan_stream_download(struct vulkan_stream *stream, struct vulkan_spot from, void *data, size_t size);
