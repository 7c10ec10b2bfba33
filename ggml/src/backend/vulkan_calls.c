/* The functions of ggml/vulkan.h, which need nothing of the module but its registration. */
#include "backend/modules.h"
#include "ggml/vulkan.h"

#include <string.h>

ggml_backend_reg_t ggml_backend_vk_reg(void) { return backend_module_reg("vulkan"); }

int ggml_backend_vk_get_device_count(void) { return (int)ggml_backend_reg_dev_count(ggml_backend_vk_reg()); }

static ggml_backend_dev_t device_at(size_t index) {
    ggml_backend_reg_t reg = ggml_backend_vk_reg();
    if (index < ggml_backend_reg_dev_count(reg)) return ggml_backend_reg_dev_get(reg, index);
    if (reg) ggml_set_error(GGML_ERROR_INVALID, "there is no Vulkan device number %td", (ptrdiff_t)index);
    return NULL;
}

void ggml_backend_vk_get_device_description(int device, char *description, size_t description_size) {
    ggml_backend_dev_t found = device_at(device);
    if (description) snprintf(description, description_size, "%s", found ? found->description : "");
}

void ggml_backend_vk_get_device_memory(int device, size_t *free, size_t *total) {
    ggml_backend_dev_memory(device_at(device), free, total);
}

ggml_backend_t ggml_backend_vk_init(size_t dev_num) {
    ggml_backend_dev_t device = device_at(dev_num);
    return device ? ggml_backend_dev_init(device, NULL) : NULL;
}

bool ggml_backend_is_vk(ggml_backend_t backend) {
    return backend && backend->device->reg && strcmp(backend->device->reg->name, GGML_VK_NAME) == 0;
}

ggml_backend_buffer_type_t ggml_backend_vk_buffer_type(size_t dev_num) {
    return ggml_backend_dev_buffer_type(device_at(dev_num));
}

ggml_backend_buffer_type_t ggml_backend_vk_host_buffer_type(void) {
    return ggml_backend_dev_host_buffer_type(device_at(0));
}
