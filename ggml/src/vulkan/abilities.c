#include "vulkan/abilities.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_QUEUE_FAMILIES = 16, LARGEST_GROUP = 256, SHARED_MEMORY_SIZE = 32768, PREFERRED_SUBGROUP_SIZE = 32 };

bool vulkan_check(VkResult result, const char *call) {
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return ggml_set_error(GGML_ERROR_NO_MEMORY, "%s: out of memory", call);
    case VK_ERROR_DEVICE_LOST: return ggml_set_error(GGML_ERROR_IO, "%s: the device was lost", call);
    default: return result >= 0 || ggml_set_error(GGML_ERROR_IO, "%s failed with Vulkan error %d", call, (int)result);
    }
}

struct features {
    VkPhysicalDeviceFeatures2 v10;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
};

static bool has_version(const struct vulkan_abilities *abilities, uint32_t version) {
    return abilities->properties.apiVersion >= version;
}

static void chain_features(const struct vulkan_abilities *abilities, struct features *features) {
    features->v10.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    features->v11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    features->v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    features->v13.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES;
    features->v10.pNext = &features->v11;
    features->v11.pNext = &features->v12;
    features->v12.pNext = has_version(abilities, VK_API_VERSION_1_3) ? &features->v13 : NULL;
}

struct properties {
    VkPhysicalDeviceProperties2 v10;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceVulkan13Properties v13;
};

static void read_properties(const struct vulkan_abilities *abilities, struct properties *properties) {
    *properties = (struct properties){
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &properties->v11},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &properties->v12},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
         .pNext = has_version(abilities, VK_API_VERSION_1_3) ? &properties->v13 : NULL},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, .maxBufferSize = UINT64_MAX},
    };
    vkGetPhysicalDeviceProperties2(abilities->physical, &properties->v10);
}

#define FEATURE(part, name)                                                                                            \
    { #name, offsetof(struct features, part.name) } /* NOLINT(bugprone-macro-parentheses) */

static const struct {
    const char *name;
    size_t offset;
} required_features[] = {
    FEATURE(v10.features, shaderInt64),    FEATURE(v11, storageBuffer16BitAccess),
    FEATURE(v12, storageBuffer8BitAccess), FEATURE(v12, bufferDeviceAddress),
    FEATURE(v12, scalarBlockLayout),       FEATURE(v12, uniformBufferStandardLayout),
    FEATURE(v12, timelineSemaphore),
};

static VkBool32 *required_feature(struct features *features, size_t i) {
    return (VkBool32 *)((char *)features + required_features[i].offset);
}

static bool has_extension(VkPhysicalDevice physical, const char *name) {
    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *extensions = ggml_heap_alloc(count, sizeof *extensions);
    bool is_there = false;
    if (extensions && vkEnumerateDeviceExtensionProperties(physical, NULL, &count, extensions) >= 0) {
        for (uint32_t i = 0; i < count; i++) is_there |= strcmp(extensions[i].extensionName, name) == 0;
    }
    free(extensions);
    return is_there;
}

/* A queue without graphics leaves the display its turn. */
static bool find_queue_family(struct vulkan_abilities *abilities) {
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(abilities->physical, &count, families);
    bool is_found = false;
    for (uint32_t i = 0; i < count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)) continue;
        if (!is_found || !(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT)) abilities->queue_family = i;
        is_found = true;
    }
    return is_found;
}

static void find_pci_address(struct vulkan_abilities *abilities) {
    if (!has_extension(abilities->physical, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) return;
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {.sType =
                                                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &pci};
    vkGetPhysicalDeviceProperties2(abilities->physical, &all);
    snprintf(abilities->pci_address, sizeof abilities->pci_address, "%04x:%02x:%02x.%x", (uint16_t)pci.pciDomain,
             (uint8_t)pci.pciBus, (uint8_t)pci.pciDevice, (uint8_t)pci.pciFunction);
}

#ifdef VULKAN_HAS_MATRICES
static bool is_usable_shape(const VkCooperativeMatrixPropertiesKHR *shape) {
    const uint32_t sizes[] = {shape->MSize, shape->NSize, shape->KSize};
    for (size_t i = 0; i < GGML_COUNTOF(sizes); i++) {
        if (sizes[i] != 8 && sizes[i] != 16) return false;
    }
    return shape->AType == VK_COMPONENT_TYPE_FLOAT16_KHR && shape->BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           shape->CType == VK_COMPONENT_TYPE_FLOAT32_KHR && shape->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape->scope == VK_SCOPE_SUBGROUP_KHR && !shape->saturatingAccumulation;
}

static void find_matrix_shape(VkInstance instance, struct vulkan_abilities *abilities) {
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list_shapes =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vkGetInstanceProcAddr(
            instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    if (!list_shapes || !has_extension(abilities->physical, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return;
    VkCooperativeMatrixPropertiesKHR shapes[256];
    uint32_t count = GGML_COUNTOF(shapes), *best = abilities->matrix_shape;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (list_shapes(abilities->physical, &count, shapes) < 0) return;
    for (const VkCooperativeMatrixPropertiesKHR *shape = shapes; shape < shapes + count; shape++) {
        if (is_usable_shape(shape) && shape->MSize * shape->NSize * shape->KSize > best[0] * best[1] * best[2])
            memcpy(best, (uint32_t[]){shape->MSize, shape->NSize, shape->KSize}, sizeof abilities->matrix_shape);
    }
}
#else
static void find_matrix_shape(VkInstance instance, struct vulkan_abilities *abilities) {
    GGML_UNUSED(instance);
    GGML_UNUSED(abilities);
}
#endif

static void find_products(VkInstance instance, enum vulkan_products cap, const struct features *features,
                          const struct properties *properties, struct vulkan_abilities *abilities) {
    /* Nothing is accelerated on a software device, which serves to run every path. */
    abilities->has_integer_dot = cap >= VULKAN_INTEGER_PRODUCTS && features->v13.shaderIntegerDotProduct &&
                                 (properties->v13.integerDotProduct4x8BitPackedSignedAccelerated ||
                                  abilities->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU);
    abilities->matrix_subgroup_size =
        GGML_MIN(GGML_MAX(PREFERRED_SUBGROUP_SIZE, properties->v13.minSubgroupSize), properties->v13.maxSubgroupSize);
    const bool has_halves = features->v12.shaderFloat16 && properties->v12.shaderRoundingModeRTEFloat16;
    const bool fixes_subgroups = features->v13.subgroupSizeControl && features->v13.computeFullSubgroups &&
                                 (properties->v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
    if (cap >= VULKAN_MATRIX_PRODUCTS && has_halves && fixes_subgroups && features->v12.vulkanMemoryModelDeviceScope)
        find_matrix_shape(instance, abilities);
}

static bool lacks(const char *what) { return ggml_set_error(GGML_ERROR_UNSUPPORTED, "it lacks %s", what); }

bool vulkan_find_abilities(VkInstance instance, VkPhysicalDevice physical, enum vulkan_products cap,
                           struct vulkan_abilities *abilities) {
    *abilities = (struct vulkan_abilities){.physical = physical};
    vkGetPhysicalDeviceProperties(physical, &abilities->properties);
    vkGetPhysicalDeviceMemoryProperties(physical, &abilities->memory);
    if (!has_version(abilities, VK_API_VERSION_1_2)) return lacks("Vulkan 1.2");

    struct features features = {0};
    chain_features(abilities, &features);
    vkGetPhysicalDeviceFeatures2(physical, &features.v10);
    for (size_t i = 0; i < GGML_COUNTOF(required_features); i++) {
        if (!*required_feature(&features, i)) return lacks(required_features[i].name);
    }

    struct properties properties;
    read_properties(abilities, &properties);
    const VkPhysicalDeviceLimits *limits = &abilities->properties.limits;
    if (!(properties.v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT))
        return lacks("subgroup arithmetic");
    if (GGML_MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]) < LARGEST_GROUP)
        return lacks("work groups of 256");
    if (limits->maxComputeSharedMemorySize < SHARED_MEMORY_SIZE) return lacks("32 KiB of shared memory");
    if (!find_queue_family(abilities)) return lacks("a compute queue");

    abilities->max_buffer_size = GGML_MIN(properties.v11.maxMemoryAllocationSize, properties.v13.maxBufferSize);
    abilities->has_budget = has_extension(physical, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    find_pci_address(abilities);
    find_products(instance, cap, &features, &properties, abilities);
    return true;
}

bool vulkan_create_logical_device(const struct vulkan_abilities *abilities, VkDevice *device) {
    const VkBool32 has_matrices = abilities->matrix_shape[0] > 0;
    struct features features = {
        .v12 = {.shaderFloat16 = has_matrices,
                .vulkanMemoryModel = has_matrices,
                .vulkanMemoryModelDeviceScope = has_matrices},
        .v13 = {.shaderIntegerDotProduct = abilities->has_integer_dot,
                .subgroupSizeControl = has_matrices,
                .computeFullSubgroups = has_matrices},
    };
    chain_features(abilities, &features);
    for (size_t i = 0; i < GGML_COUNTOF(required_features); i++) *required_feature(&features, i) = VK_TRUE;

    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = abilities->queue_family, .queueCount = 1,
                                           .pQueuePriorities = &(const float){1}};
    const char *extensions[2];
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features.v10, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue, .ppEnabledExtensionNames = extensions};
    if (abilities->has_budget) extensions[info.enabledExtensionCount++] = VK_EXT_MEMORY_BUDGET_EXTENSION_NAME;
#ifdef VULKAN_HAS_MATRICES
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, .cooperativeMatrix = VK_TRUE};
    if (has_matrices) {
        extensions[info.enabledExtensionCount++] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
        features.v13.pNext = &matrices;
    }
#endif
    return VULKAN_CALL(vkCreateDevice, abilities->physical, &info, NULL, device);
}
