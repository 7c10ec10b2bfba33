/* What a physical device offers, and the logical device that is opened with it. */
#pragma once

#include <vulkan/vulkan.h>

#include "ggml.h"

struct vulkan_abilities {
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize max_buffer_size;
    uint32_t queue_family;
    char pci_address[16]; /* empty if unknown */
    bool has_budget;

    bool has_integer_dot;
    uint32_t matrix_shape[3]; /* M, N and K of its cooperative matrices, or zeros */
    uint32_t matrix_subgroup_size;
};

/* The kinds of product, each of which may also use those before it. */
enum vulkan_products { VULKAN_FLOAT_PRODUCTS, VULKAN_INTEGER_PRODUCTS, VULKAN_MATRIX_PRODUCTS };

/* Fails, and names what is missing, for a device that cannot run the shaders. */
bool vulkan_find_abilities(VkInstance instance, VkPhysicalDevice physical, enum vulkan_products cap,
                           struct vulkan_abilities *abilities);

bool vulkan_create_logical_device(const struct vulkan_abilities *abilities, VkDevice *device);

/* Sets the error unless `result` is a success. */
bool vulkan_check(VkResult result, const char *call);

#define VULKAN_CALL(function, ...) vulkan_check(function(__VA_ARGS__), #function)
