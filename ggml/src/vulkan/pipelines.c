#include "vulkan/pipelines.h"

#include <stdlib.h>
#include <string.h>

#include "vulkan/cache_file.h"
#include "vulkan/device.h"

enum { N_CONSTANTS = offsetof(struct vulkan_variant, kernel) / sizeof(uint32_t) };

static bool create_cache(struct vulkan_device *device) {
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    void *data = vulkan_cache_file_read(&device->abilities.properties, &info.initialDataSize);
    info.pInitialData = data;
    const bool is_created = VULKAN_CALL(vkCreatePipelineCache, device->logical, &info, NULL, &device->pipelines.cache);
    free(data);
    return is_created;
}

bool vulkan_pipelines_init(struct vulkan_device *device) {
    struct vulkan_pipelines *pipelines = &device->pipelines;
    const VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1,
                                                  VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    const VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
                                                 .pBindings = &binding};
    const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct vulkan_push)};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                               .pSetLayouts = &pipelines->set_layout, .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &push};
    return VULKAN_CALL(vkCreateDescriptorSetLayout, device->logical, &set, NULL, &pipelines->set_layout) &&
           VULKAN_CALL(vkCreatePipelineLayout, device->logical, &layout, NULL, &pipelines->layout) &&
           create_cache(device);
}

void vulkan_pipelines_destroy(struct vulkan_device *device) {
    vkDestroyPipelineCache(device->logical, device->pipelines.cache, NULL);
    vkDestroyPipelineLayout(device->logical, device->pipelines.layout, NULL);
    vkDestroyDescriptorSetLayout(device->logical, device->pipelines.set_layout, NULL);
    device->pipelines = (struct vulkan_pipelines){0};
}

static VkShaderModule module_for(struct vulkan_device *device, int kernel) {
    VkShaderModule module = device->pipelines.modules[kernel];
    const struct vulkan_code code = vulkan_code_of(kernel);
    const VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = (uintptr_t)code.end - (uintptr_t)code.words,
                                           .pCode = code.words};
    if (!module && !VULKAN_CALL(vkCreateShaderModule, device->logical, &info, NULL, &module)) return VK_NULL_HANDLE;
    return device->pipelines.modules[kernel] = module;
}

static bool compile(struct vulkan_device *device, struct vulkan_pipeline *pipeline) {
    VkSpecializationMapEntry entries[N_CONSTANTS];
    for (uint32_t id = 0; id < N_CONSTANTS; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof(uint32_t), sizeof(uint32_t)};
    const VkSpecializationInfo constants = {N_CONSTANTS, entries, sizeof pipeline->variant, &pipeline->variant};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = device->abilities.matrix_subgroup_size};
    const bool uses_matrices = pipeline->variant.matrix_shape[0] > 0;
    const VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, uses_matrices ? &subgroups : NULL,
                  uses_matrices ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, module_for(device, pipeline->variant.kernel), "main", &constants},
        .layout = device->pipelines.layout};
    return info.stage.module && VULKAN_CALL(vkCreateComputePipelines, device->logical, device->pipelines.cache, 1,
                                            &info, NULL, &pipeline->handle);
}

static VkPipeline find_or_compile(struct vulkan_device *device, const struct vulkan_variant *variant) {
    struct vulkan_pipelines *pipelines = &device->pipelines;
    for (size_t i = 0; i < pipelines->count; i++) {
        if (memcmp(&pipelines->items[i].variant, variant, sizeof *variant) == 0) return pipelines->items[i].handle;
    }
    struct vulkan_pipeline pipeline = {.variant = *variant};
    if (!GGML_RESERVE(pipelines->items, pipelines->capacity, pipelines->count + 1) || !compile(device, &pipeline)) {
        ggml_prefix_error("%s cannot compile the %s shader", device->name, vulkan_code_of(variant->kernel).name);
        return VK_NULL_HANDLE;
    }
    pipelines->items[pipelines->count++] = pipeline;
    return pipeline.handle;
}

VkPipeline vulkan_pipeline_for(struct vulkan_device *device, const struct vulkan_variant *variant) {
    pthread_mutex_lock(&device->lock);
    VkPipeline pipeline = find_or_compile(device, variant);
    pthread_mutex_unlock(&device->lock);
    return pipeline;
}

void vulkan_pipelines_save(struct vulkan_device *device) {
    struct vulkan_pipelines *pipelines = &device->pipelines;
    pthread_mutex_lock(&device->lock);
    size_t size = 0;
    if (pipelines->n_saved < pipelines->count &&
        vkGetPipelineCacheData(device->logical, pipelines->cache, &size, NULL) == VK_SUCCESS) {
        void *data = malloc(size);
        if (data && vkGetPipelineCacheData(device->logical, pipelines->cache, &size, data) == VK_SUCCESS)
            vulkan_cache_file_write(&device->abilities.properties, data, size);
        free(data);
    }
    pipelines->n_saved = pipelines->count;
    pthread_mutex_unlock(&device->lock);
}
