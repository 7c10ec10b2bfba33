/* The Vulkan backend. It is a module that the first of these calls loads; without the module or a driver there are no
 * devices. Devices are numbered from 0, and a function that is given another number fails. */
#ifndef GGML_VULKAN_H
#define GGML_VULKAN_H

#include "backend.h"
#include "buffer.h"
#include "device.h"

GGML_BEGIN_DECLS

#define GGML_VK_NAME "Vulkan"
#define GGML_VK_MAX_DEVICES 16

/* Returns NULL if the module or the driver cannot be loaded; ggml_last_error() says why. */
GGML_API ggml_backend_reg_t ggml_backend_vk_reg(void);
GGML_API int ggml_backend_vk_get_device_count(void);

/* Writes a string of at most `description_size` bytes, which is empty on failure. */
GGML_API void ggml_backend_vk_get_device_description(int device, char *description, size_t description_size);

/* In bytes; both are zero on failure. */
GGML_API void ggml_backend_vk_get_device_memory(int device, size_t *free, size_t *total);

/* Release the result with ggml_backend_free. */
GGML_API ggml_backend_t ggml_backend_vk_init(size_t dev_num);
GGML_API bool ggml_backend_is_vk(ggml_backend_t backend);

GGML_API ggml_backend_buffer_type_t ggml_backend_vk_buffer_type(size_t dev_num);

/* Pinned host memory, which device 0 copies without staging. */
GGML_API ggml_backend_buffer_type_t ggml_backend_vk_host_buffer_type(void);

GGML_END_DECLS

#endif
