#include "vulkan/plan.h"

#include <stdlib.h>
#include <string.h>

/* Drivers reset a device whose single submission runs for seconds, so a plan is cut into parts. */
enum { PART_LAUNCHES = 128, MIN_SCRATCH_SIZE = 1 << 20 };

struct vulkan_plan {
    struct vulkan_memory *arguments;
    VkDescriptorPool descriptor_pool;
    VkDescriptorSet descriptors;
    uint32_t n_parts;
    VkCommandBuffer parts[];
};

static uint64_t provide_scratch(void *context, size_t size) {
    struct vulkan_backend *backend = context;
    const size_t present = backend->scratch ? backend->scratch->size : 0;
    if (backend->scratch && size <= present) return backend->scratch->address;
    struct vulkan_memory *larger =
        vulkan_memory_new(backend->device, GGML_MAX(size, GGML_MAX(2 * present, MIN_SCRATCH_SIZE)), VULKAN_ON_DEVICE);
    if (!larger) return 0;
    larger->next = backend->scratch;
    backend->scratch = larger;
    return larger->address;
}

/* No device asks for more alignment of a uniform buffer. */
static size_t room_for(const struct gpu_launch *launch) {
    return GGML_PAD(vulkan_args_size(launch->kernel), (size_t)VULKAN_ALIGNMENT);
}

/* They start at the buffer's own first byte, since offsets into it are what must be aligned. */
static bool upload_arguments(struct vulkan_device *device, const struct gpu_program *program,
                             struct vulkan_plan *plan) {
    size_t size = sizeof(union gpu_args);
    for (size_t i = 0; i < program->n_launches; i++) size += room_for(&program->launches[i]);
    char *bytes = ggml_heap_alloc(size, 1);
    plan->arguments = bytes ? vulkan_memory_new(device, size, VULKAN_ON_DEVICE) : NULL;
    for (size_t i = 0, offset = 0; bytes && i < program->n_launches; offset += room_for(&program->launches[i++]))
        memcpy(bytes + offset, &program->launches[i].args, vulkan_args_size(program->launches[i].kernel));
    const bool is_uploaded =
        plan->arguments && vulkan_device_upload(device, bytes, (struct vulkan_spot){plan->arguments->buffer, 0}, size);
    free(bytes);
    return is_uploaded;
}

static bool describe_arguments(struct vulkan_device *device, struct vulkan_plan *plan) {
    const VkDescriptorPoolSize one = {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
    const VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
                                             .poolSizeCount = 1, .pPoolSizes = &one};
    if (!VULKAN_CALL(vkCreateDescriptorPool, device->logical, &pool, NULL, &plan->descriptor_pool)) return false;
    const VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                             plan->descriptor_pool, 1, &device->pipelines.set_layout};
    if (!VULKAN_CALL(vkAllocateDescriptorSets, device->logical, &set, &plan->descriptors)) return false;
    const VkDescriptorBufferInfo buffer = {plan->arguments->buffer, 0, sizeof(union gpu_args)};
    const VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = plan->descriptors,
                                        .descriptorCount = 1, .descriptorType = one.type, .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(device->logical, 1, &write, 0, NULL);
    return true;
}

static void record_barrier(VkCommandBuffer commands) {
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vkCmdPipelineBarrier(commands, stage, stage, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static bool record_launch(struct vulkan_backend *backend, VkCommandBuffer commands, struct gpu_launch *launch) {
    struct vulkan_device *device = backend->device;
    const struct vulkan_dispatch dispatch = vulkan_dispatch_for(&device->abilities, launch);
    VkPipeline pipeline = vulkan_pipeline_for(device, &dispatch.variant);
    if (!pipeline) return false;
    const uint64_t constants = device->constants->address;
    const struct vulkan_push push = {backend->fault->address, constants, constants + sizeof(struct gpu_codebooks),
                                     dispatch.n_tasks};
    /* Every device takes 65535 groups in each direction, and some take no more. */
    const uint32_t height = GGML_CEIL_DIV(dispatch.n_groups, UINT16_MAX);

    if (launch->waits) record_barrier(commands);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(commands, device->pipelines.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof push, &push);
    vkCmdDispatch(commands, GGML_CEIL_DIV(dispatch.n_groups, height), height, 1);
    return true;
}

static bool record(struct vulkan_backend *backend, const struct gpu_program *program, struct vulkan_plan *plan) {
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, backend->stream.pool,
                                             VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    /* A pipelined prompt queues a plan again before its last run has ended. */
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    uint32_t offset = 0;
    for (size_t first = 0; first < program->n_launches; first += PART_LAUNCHES) {
        VkCommandBuffer commands;
        if (!VULKAN_CALL(vkAllocateCommandBuffers, backend->device->logical, &one, &commands)) return false;
        plan->parts[plan->n_parts++] = commands;
        if (!VULKAN_CALL(vkBeginCommandBuffer, commands, &begin)) return false;
        for (size_t i = first; i < GGML_MIN(first + PART_LAUNCHES, program->n_launches); i++) {
            vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, backend->device->pipelines.layout, 0, 1,
                                    &plan->descriptors, 1, &offset);
            if (!record_launch(backend, commands, &program->launches[i])) return false;
            offset += room_for(&program->launches[i]);
        }
        vulkan_full_barrier(commands);
        if (!VULKAN_CALL(vkEndCommandBuffer, commands)) return false;
    }
    return true;
}

struct vulkan_plan *vulkan_plan_new(struct vulkan_backend *backend, const struct ggml_cgraph *graph) {
    const struct gpu_target target = {vulkan_lower_product, vulkan_lower_convolution, vulkan_lower_attention,
                                      provide_scratch, backend};
    struct gpu_program program;
    if (!gpu_lower_graph(graph, &target, &program)) return NULL;
    const size_t n_parts = GGML_CEIL_DIV(program.n_launches, PART_LAUNCHES);
    struct vulkan_plan *plan = ggml_heap_alloc(1, sizeof *plan + n_parts * sizeof(VkCommandBuffer));
    const bool is_recorded = plan && upload_arguments(backend->device, &program, plan) &&
                             describe_arguments(backend->device, plan) && record(backend, &program, plan);
    free(program.launches);
    if (is_recorded) return plan;
    vulkan_plan_free(backend, plan);
    return NULL;
}

bool vulkan_plan_submit(struct vulkan_backend *backend, const struct vulkan_plan *plan) {
    for (uint32_t i = 0; i < plan->n_parts; i++) {
        if (!vulkan_stream_submit(&backend->stream, plan->parts[i])) return false;
    }
    return true;
}

void vulkan_plan_free(struct vulkan_backend *backend, struct vulkan_plan *plan) {
    if (!plan) return;
    VkDevice logical = backend->device->logical;
    if (plan->n_parts > 0) vkFreeCommandBuffers(logical, backend->stream.pool, plan->n_parts, plan->parts);
    vkDestroyDescriptorPool(logical, plan->descriptor_pool, NULL);
    vulkan_device_release(backend->device, plan->arguments);
    free(plan);
}
