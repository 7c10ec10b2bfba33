#include "vulkan/device.h"

#include <stdlib.h>

#include "vulkan/backend.h"
#include "vulkan/buffers.h"

struct constants {
    struct gpu_codebooks codebooks;
    uint32_t zeros[4];
};

static bool upload_constants(struct vulkan_device *device) {
    struct constants *constants = ggml_heap_alloc(1, sizeof *constants);
    if (!constants) return false;
    gpu_fill_codebooks(&constants->codebooks);
    const struct vulkan_memory *memory = device->constants =
        vulkan_memory_new(device, sizeof *constants, VULKAN_ON_DEVICE);
    const bool is_uploaded = memory && vulkan_stream_upload(&device->transfers, constants,
                                                            vulkan_spot_at(memory, memory->address), sizeof *constants);
    free(constants);
    return is_uploaded;
}

static bool create(struct vulkan_device *device) {
    VkDevice logical;
    if (!vulkan_create_logical_device(&device->abilities, &logical)) return false;
    device->logical = logical;
    vkGetDeviceQueue(logical, device->abilities.queue_family, 0, &device->queue);
    if (vulkan_stream_init(&device->transfers, device) && vulkan_pipelines_init(device) && upload_constants(device))
        return true;

    vulkan_stream_destroy(&device->transfers);
    vulkan_pipelines_destroy(device);
    vulkan_memory_free(device->constants);
    vkDestroyDevice(logical, NULL);
    device->constants = NULL;
    device->logical = VK_NULL_HANDLE;
    return false;
}

bool vulkan_device_open(struct vulkan_device *device) {
    pthread_mutex_lock(&device->lock);
    const bool is_open = device->logical || create(device) || ggml_prefix_error("cannot open %s", device->name);
    pthread_mutex_unlock(&device->lock);
    return is_open;
}

bool vulkan_device_upload(struct vulkan_device *device, const void *data, struct vulkan_spot to, size_t size) {
    pthread_mutex_lock(&device->lock);
    const bool is_uploaded = vulkan_stream_upload(&device->transfers, data, to, size);
    pthread_mutex_unlock(&device->lock);
    return is_uploaded;
}

void vulkan_device_release(struct vulkan_device *device, struct vulkan_memory *memory) {
    pthread_mutex_lock(&device->lock);
    vulkan_stream_finish(&device->transfers);
    pthread_mutex_unlock(&device->lock);
    vulkan_memory_free(memory);
}

static struct vulkan_device *own(ggml_backend_dev_t device) { return device->context; }

static void memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    vulkan_memory_info(own(device), free, total);
}

static ggml_backend_t init_backend(ggml_backend_dev_t device, const char *params) {
    GGML_UNUSED(params);
    return vulkan_device_open(own(device)) ? vulkan_backend_new(own(device)) : NULL;
}

static ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device) { return &own(device)->buffer_type; }
static ggml_backend_buffer_type_t host_buffer_type(ggml_backend_dev_t device) { return &own(device)->host_buffer_type; }

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    GGML_UNUSED(device);
    return gpu_supports_op(node);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    return type == buffer_type(device);
}

static bool offload_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    return gpu_is_worth_offloading(node) && own(device)->abilities.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
}

static const struct device_vtable vtable = {.memory = memory,
                                            .init_backend = init_backend,
                                            .buffer_type = buffer_type,
                                            .supports_op = supports_op,
                                            .supports_buffer_type = supports_buffer_type,
                                            .host_buffer_type = host_buffer_type,
                                            .offload_op = offload_op};

void vulkan_device_init(struct vulkan_device *device, ggml_backend_reg_t reg, size_t index) {
    const struct vulkan_abilities *abilities = &device->abilities;
    snprintf(device->name, sizeof device->name, GGML_VK_NAME "%d", (uint8_t)index);
    snprintf(device->host_name, sizeof device->host_name, "%s_Host", device->name);
    snprintf(device->description, sizeof device->description, "%s%s%s", abilities->properties.deviceName,
             abilities->has_integer_dot ? ", integer dot products" : "",
             abilities->matrix_shape[0] ? ", cooperative matrices" : "");
    const bool is_integrated = abilities->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    device->device = (struct ggml_backend_device){
        .vtable = &vtable,
        .reg = reg,
        .name = device->name,
        .description = device->description,
        .type = is_integrated ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU,
        .context = device,
        .id = abilities->pci_address[0] ? abilities->pci_address : NULL,
    };
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->queue_lock, NULL);
    vulkan_buffer_types_init(device);
}
