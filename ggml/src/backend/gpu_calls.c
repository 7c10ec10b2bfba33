/* The functions of ggml/cuda.h and ggml/vulkan.h, which reach a module through its registration. */
#include "backend/modules.h"
#include "ggml/cuda.h"
#include "ggml/vulkan.h"

#include <string.h>

static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) {
    if (index < ggml_backend_reg_dev_count(reg)) return ggml_backend_reg_dev_get(reg, index);
    if (reg) ggml_set_error(GGML_ERROR_INVALID, "there is no %s device number %td", reg->name, (ptrdiff_t)index);
    return NULL;
}

static void describe(ggml_backend_dev_t device, char *description, size_t size) {
    if (description) snprintf(description, size, "%s", device ? device->description : "");
}

static ggml_backend_t init(ggml_backend_dev_t device) { return device ? ggml_backend_dev_init(device, NULL) : NULL; }

static bool belongs_to(ggml_backend_t backend, const char *name) {
    return backend && backend->device->reg && strcmp(backend->device->reg->name, name) == 0;
}

/* ---- CUDA ---- */

ggml_backend_reg_t ggml_backend_cuda_reg(void) { return backend_module_reg("cuda"); }

static ggml_backend_dev_t cuda_at(int index) { return device_at(ggml_backend_cuda_reg(), index); }

int ggml_backend_cuda_get_device_count(void) { return (int)ggml_backend_reg_dev_count(ggml_backend_cuda_reg()); }

void ggml_backend_cuda_get_device_description(int device, char *description, size_t description_size) {
    describe(cuda_at(device), description, description_size);
}

void ggml_backend_cuda_get_device_memory(int device, size_t *free, size_t *total) {
    ggml_backend_dev_memory(cuda_at(device), free, total);
}

ggml_backend_t ggml_backend_cuda_init(int device) { return init(cuda_at(device)); }

bool ggml_backend_is_cuda(ggml_backend_t backend) { return belongs_to(backend, GGML_CUDA_NAME); }

ggml_backend_buffer_type_t ggml_backend_cuda_buffer_type(int device) {
    return ggml_backend_dev_buffer_type(cuda_at(device));
}

ggml_backend_buffer_type_t ggml_backend_cuda_host_buffer_type(void) {
    return ggml_backend_dev_host_buffer_type(cuda_at(0));
}

bool ggml_backend_cuda_register_host_buffer(void *buffer, size_t size) {
    bool (*pin)(void *, size_t) = backend_module_function("cuda", "ggml_backend_register_host_buffer");
    return pin && pin(buffer, size);
}

void ggml_backend_cuda_unregister_host_buffer(void *buffer) {
    void (*unpin)(void *) = backend_module_function("cuda", "ggml_backend_unregister_host_buffer");
    if (unpin) unpin(buffer);
}

/* ---- Vulkan ---- */

ggml_backend_reg_t ggml_backend_vk_reg(void) { return backend_module_reg("vulkan"); }

static ggml_backend_dev_t vulkan_at(size_t index) { return device_at(ggml_backend_vk_reg(), index); }

int ggml_backend_vk_get_device_count(void) { return (int)ggml_backend_reg_dev_count(ggml_backend_vk_reg()); }

void ggml_backend_vk_get_device_description(int device, char *description, size_t description_size) {
    describe(vulkan_at(device), description, description_size);
}

void ggml_backend_vk_get_device_memory(int device, size_t *free, size_t *total) {
    ggml_backend_dev_memory(vulkan_at(device), free, total);
}

ggml_backend_t ggml_backend_vk_init(size_t dev_num) { return init(vulkan_at(dev_num)); }

bool ggml_backend_is_vk(ggml_backend_t backend) { return belongs_to(backend, GGML_VK_NAME); }

ggml_backend_buffer_type_t ggml_backend_vk_buffer_type(size_t dev_num) {
    return ggml_backend_dev_buffer_type(vulkan_at(dev_num));
}

ggml_backend_buffer_type_t ggml_backend_vk_host_buffer_type(void) {
    return ggml_backend_dev_host_buffer_type(vulkan_at(0));
}
