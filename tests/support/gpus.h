/* The GPU backends of a test, which links them by its folder's libraries.cmake instead of loading modules. */
#pragma once

#include "support/test.h"

#include <string.h>

ggml_backend_reg_t cuda_reg(void); /* NOLINT(readability-redundant-declaration): in a test of its host code */
ggml_backend_reg_t vulkan_reg(void);

/* Registers the backend of this name, and returns it. NULL means that it has no device, or is not in the build. */
static inline ggml_backend_reg_t test_register_gpu(const char *name) {
    ggml_backend_reg_t reg = NULL;
#ifdef GGML_HAS_CUDA
    if (strcmp(name, "CUDA") == 0) reg = cuda_reg();
#endif
#ifdef GGML_HAS_VULKAN
    if (strcmp(name, "Vulkan") == 0) reg = vulkan_reg();
#endif
    GGML_UNUSED(name);
    if (ggml_backend_reg_dev_count(reg) == 0) return NULL;
    ggml_backend_register(reg);
    return reg;
}

/* The `main` of a test program with the arguments [BACKEND [PATTERN]]. It runs the tests on the first device of that
 * backend, or of each, which it leaves in `device`. */
static inline int test_on_gpus(int argc, char **argv, const struct CMUnitTest *tests, size_t n_tests,
                               ggml_backend_dev_t *device) {
    static const char *const names[] = {"Vulkan", "CUDA"};
    int n_devices = 0, n_failed = 0;
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        ggml_backend_reg_t reg = argc == 1 || strcmp(argv[1], names[i]) == 0 ? test_register_gpu(names[i]) : NULL;
        if (!reg) continue;
        *device = ggml_backend_reg_dev_get(reg, 0);
        n_failed += _cmocka_run_group_tests(names[i], tests, n_tests, NULL, NULL);
        n_devices++;
    }
    return n_devices == 0 ? TEST_SKIPPED : n_failed != 0;
}
