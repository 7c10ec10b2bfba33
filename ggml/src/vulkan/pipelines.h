/* A device's pipelines, each compiled when a plan first needs it. All have one layout: the launch's arguments as a
 * uniform buffer at a dynamic offset, and a vulkan_push. */
#pragma once

#include "vulkan/kernels.h"

struct vulkan_device;

struct vulkan_pipeline {
    struct vulkan_variant variant;
    VkPipeline handle;
};

struct vulkan_pipelines {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkShaderModule modules[VULKAN_KERNEL_COUNT];
    VkPipelineCache cache;
    struct vulkan_pipeline *items;
    size_t count, capacity, n_saved;
};

bool vulkan_pipelines_init(struct vulkan_device *device);

/* Undoes an init that nothing has used. */
void vulkan_pipelines_destroy(struct vulkan_device *device);

/* Returns null on failure. */
VkPipeline vulkan_pipeline_for(struct vulkan_device *device, const struct vulkan_variant *variant);

/* Writes the cache's file, if there are new pipelines. */
void vulkan_pipelines_save(struct vulkan_device *device);
