#include "vulkan/memory.h"

#include <stdlib.h>

#include "vulkan/device.h"

enum { HOST_FLAGS = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT };

/* Drivers list their faster types first. */
static int find_type(const struct vulkan_abilities *abilities, uint32_t allowed, VkMemoryPropertyFlags flags) {
    for (uint32_t i = 0; i < abilities->memory.memoryTypeCount; i++) {
        if ((allowed >> i & 1) && (abilities->memory.memoryTypes[i].propertyFlags & flags) == flags) return (int)i;
    }
    return -1;
}

/* Vulkan promises a type of device memory and a coherent one for every buffer. */
static uint32_t type_for(const struct vulkan_abilities *abilities, uint32_t allowed, enum vulkan_place place) {
    if (place == VULKAN_ON_DEVICE) return find_type(abilities, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    const int cached = find_type(abilities, allowed, HOST_FLAGS | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return cached >= 0 ? cached : find_type(abilities, allowed, HOST_FLAGS);
}

static uint32_t heap_for(const struct vulkan_abilities *abilities, enum vulkan_place place) {
    return abilities->memory.memoryTypes[type_for(abilities, UINT32_MAX, place)].heapIndex;
}

void vulkan_memory_info(const struct vulkan_device *device, size_t *free, size_t *total) {
    const struct vulkan_abilities *abilities = &device->abilities;
    const uint32_t heap = heap_for(abilities, VULKAN_ON_DEVICE);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    budget.heapBudget[heap] = *total = abilities->memory.memoryHeaps[heap].size;
    budget.heapUsage[heap] = device->n_bytes_used;
    VkPhysicalDeviceMemoryProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    if (abilities->has_budget) vkGetPhysicalDeviceMemoryProperties2(abilities->physical, &all);
    *free = budget.heapBudget[heap] - GGML_MIN(budget.heapUsage[heap], budget.heapBudget[heap]);
}

static bool create_buffer(struct vulkan_memory *memory, enum vulkan_place place) {
    const struct vulkan_abilities *abilities = &memory->device->abilities;
    const VkDeviceSize most =
        GGML_MIN(abilities->max_buffer_size, abilities->memory.memoryHeaps[heap_for(abilities, place)].size);
    if (memory->size > most - VULKAN_SLACK)
        return ggml_set_error(GGML_ERROR_NO_MEMORY, "an allocation holds at most %.1f MiB", (double)most / 0x1p20);
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = memory->size + VULKAN_SLACK,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                              VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                              VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    return VULKAN_CALL(vkCreateBuffer, memory->device->logical, &info, NULL, &memory->buffer);
}

static bool allocate(struct vulkan_memory *memory, enum vulkan_place place) {
    VkDevice logical = memory->device->logical;
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(logical, memory->buffer, &needs);
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                       type_for(&memory->device->abilities, needs.memoryTypeBits, place)};
    VkDeviceMemory allocation;
    if (!VULKAN_CALL(vkAllocateMemory, logical, &info, NULL, &allocation)) return false;
    memory->allocation = allocation;
    if (!VULKAN_CALL(vkBindBufferMemory, logical, memory->buffer, allocation, 0)) return false;

    const VkBufferDeviceAddressInfo whose = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = memory->buffer};
    memory->buffer_address = vkGetBufferDeviceAddress(logical, &whose);
    memory->address = GGML_PAD(memory->buffer_address, (uint64_t)VULKAN_ALIGNMENT);
    if (place == VULKAN_ON_DEVICE) {
        memory->device->n_bytes_used += memory->size;
        return true;
    }
    void *mapped;
    if (!VULKAN_CALL(vkMapMemory, logical, allocation, 0, VK_WHOLE_SIZE, 0, &mapped)) return false;
    memory->mapped = (char *)mapped + (memory->address - memory->buffer_address);
    return true;
}

static void destroy(struct vulkan_memory *memory) {
    vkDestroyBuffer(memory->device->logical, memory->buffer, NULL);
    vkFreeMemory(memory->device->logical, memory->allocation, NULL);
    free(memory);
}

struct vulkan_memory *vulkan_memory_new(struct vulkan_device *device, size_t size, enum vulkan_place place) {
    struct vulkan_memory *memory = ggml_heap_alloc(1, sizeof *memory);
    if (!memory) return NULL;
    *memory = (struct vulkan_memory){.device = device, .size = size};
    if (create_buffer(memory, place) && allocate(memory, place)) return memory;
    destroy(memory);
    ggml_prefix_error("%s needs %.1f MiB of %s memory", device->name, (double)size / 0x1p20,
                      place == VULKAN_ON_DEVICE ? "device" : "pinned");
    return NULL;
}

void vulkan_memory_free(struct vulkan_memory *memory) {
    if (!memory) return;
    if (!memory->mapped) memory->device->n_bytes_used -= memory->size;
    destroy(memory);
}
