/* The GPU backends of a test, which links them by its folder's libraries.cmake instead of loading modules. */
#pragma once

#include "support/test.h"

#include <string.h>

ggml_backend_reg_t vulkan_reg(void);

/* Registers the backend of this name, and returns it. NULL means that it has no device, or is not in the build. */
static inline ggml_backend_reg_t test_register_gpu(const char *name) {
    ggml_backend_reg_t reg = NULL;
#ifdef GGML_HAS_VULKAN
    if (strcmp(name, "Vulkan") == 0) reg = vulkan_reg();
#endif
    GGML_UNUSED(name);
    if (ggml_backend_reg_dev_count(reg) == 0) return NULL;
    ggml_backend_register(reg);
    return reg;
}
