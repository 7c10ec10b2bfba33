#include "vulkan/stream.h"

#include <string.h>

#include "vulkan/device.h"

enum { STAGING_HALF = 4 << 20 };

bool vulkan_stream_init(struct vulkan_stream *stream, struct vulkan_device *device) {
    *stream = (struct vulkan_stream){.device = device};
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          device->abilities.queue_family};
    const VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    if (!VULKAN_CALL(vkCreateCommandPool, device->logical, &pool, NULL, &stream->pool) ||
        !VULKAN_CALL(vkCreateSemaphore, device->logical, &semaphore, NULL, &stream->timeline))
        return false;
    const VkCommandBufferAllocateInfo buffers = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, stream->pool,
                                                 VK_COMMAND_BUFFER_LEVEL_PRIMARY, VULKAN_STREAM_DEPTH};
    return VULKAN_CALL(vkAllocateCommandBuffers, device->logical, &buffers, stream->copies);
}

void vulkan_stream_destroy(struct vulkan_stream *stream) {
    if (!stream->device) return;
    vulkan_stream_finish(stream);
    vulkan_memory_free(stream->staging);
    vkDestroySemaphore(stream->device->logical, stream->timeline, NULL);
    vkDestroyCommandPool(stream->device->logical, stream->pool, NULL);
    stream->device = NULL;
}

void vulkan_full_barrier(VkCommandBuffer commands) {
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                                     VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

/* The command buffer for one more copy, or null. */
static VkCommandBuffer gather(struct vulkan_stream *stream) {
    const size_t turn = stream->n_batches % VULKAN_STREAM_DEPTH;
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!stream->is_gathering) {
        stream->is_gathering = vulkan_stream_wait(stream, stream->copy_marks[turn]) &&
                               VULKAN_CALL(vkBeginCommandBuffer, stream->copies[turn], &info);
    }
    return stream->is_gathering ? stream->copies[turn] : VK_NULL_HANDLE;
}

bool vulkan_stream_copy(struct vulkan_stream *stream, struct vulkan_spot from, struct vulkan_spot to, size_t size) {
    VkCommandBuffer commands = gather(stream);
    if (!commands) return false;
    vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &(VkBufferCopy){from.offset, to.offset, size});
    vulkan_full_barrier(commands);
    return true;
}

bool vulkan_stream_fill(struct vulkan_stream *stream, struct vulkan_spot to, uint8_t value, size_t size) {
    VkCommandBuffer commands = gather(stream);
    if (!commands) return false;
    vkCmdFillBuffer(commands, to.buffer, to.offset, size, value * 0x01010101U);
    vulkan_full_barrier(commands);
    return true;
}

bool vulkan_stream_submit(struct vulkan_stream *stream, VkCommandBuffer commands) {
    const uint64_t mark = stream->n_submitted + 1;
    const size_t turn = stream->n_batches % VULKAN_STREAM_DEPTH;
    const bool has_copies = stream->is_gathering;
    const VkCommandBuffer both[] = {stream->copies[turn], commands};
    const VkTimelineSemaphoreSubmitInfo timeline = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                    .signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &mark};
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               &timeline,
                               .commandBufferCount = has_copies + (commands != VK_NULL_HANDLE),
                               .pCommandBuffers = has_copies ? both : both + 1,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &stream->timeline};
    if (info.commandBufferCount == 0) return true;
    stream->is_gathering = false;
    if (has_copies && !VULKAN_CALL(vkEndCommandBuffer, both[0])) return false;

    pthread_mutex_lock(&stream->device->queue_lock);
    const bool is_submitted = VULKAN_CALL(vkQueueSubmit, stream->device->queue, 1, &info, VK_NULL_HANDLE);
    pthread_mutex_unlock(&stream->device->queue_lock);
    if (!is_submitted) return false;
    stream->n_submitted = mark;
    if (has_copies) stream->copy_marks[stream->n_batches++ % VULKAN_STREAM_DEPTH] = mark;
    return true;
}

bool vulkan_stream_wait(struct vulkan_stream *stream, uint64_t mark) {
    if (mark <= stream->n_done) return true;
    const VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                      .pSemaphores = &stream->timeline, .pValues = &mark};
    if (!VULKAN_CALL(vkWaitSemaphores, stream->device->logical, &info, UINT64_MAX)) return false;
    stream->n_done = mark;
    return true;
}

bool vulkan_stream_finish(struct vulkan_stream *stream) {
    return vulkan_stream_submit(stream, VK_NULL_HANDLE) && vulkan_stream_wait(stream, stream->n_submitted);
}

/* The half of the staging memory whose turn it is, once the device has let go of it; or NULL. */
static char *free_half(struct vulkan_stream *stream, struct vulkan_spot *spot) {
    if (!stream->staging) stream->staging = vulkan_memory_new(stream->device, 2 * STAGING_HALF, VULKAN_ON_HOST);
    const size_t half = stream->n_staged % 2;
    if (!stream->staging || !vulkan_stream_wait(stream, stream->staging_marks[half])) return NULL;
    *spot = vulkan_spot_at(stream->staging, stream->staging->address + half * STAGING_HALF);
    return stream->staging->mapped + half * STAGING_HALF;
}

bool vulkan_stream_upload(struct vulkan_stream *stream, const void *data, struct vulkan_spot to, size_t size) {
    for (size_t done = 0; done < size; done += STAGING_HALF, to.offset += STAGING_HALF) {
        const size_t piece = GGML_MIN(size - done, STAGING_HALF);
        struct vulkan_spot from;
        char *half = free_half(stream, &from);
        if (!half) return false;
        memcpy(half, (const char *)data + done, piece);
        if (!vulkan_stream_copy(stream, from, to, piece) || !vulkan_stream_submit(stream, VK_NULL_HANDLE)) return false;
        stream->staging_marks[stream->n_staged++ % 2] = stream->n_submitted;
    }
    return true;
}

bool vulkan_stream_download(struct vulkan_stream *stream, struct vulkan_spot from, void *data, size_t size) {
    for (size_t done = 0; done < size; done += STAGING_HALF, from.offset += STAGING_HALF) {
        const size_t piece = GGML_MIN(size - done, STAGING_HALF);
        struct vulkan_spot to;
        const char *half = free_half(stream, &to);
        if (!half || !vulkan_stream_copy(stream, from, to, piece) || !vulkan_stream_finish(stream)) return false;
        memcpy((char *)data + done, half, piece);
    }
    return true;
}
