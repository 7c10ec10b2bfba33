/* The shaders, and how a launch becomes a dispatch of one of them. */
#pragma once

#include "gpu/choices.h"
#include "vulkan/abilities.h"
#include "vulkan/constants.h"

enum vulkan_kernel {
    VULKAN_TO_BYTES = GPU_KERNEL_COUNT,
    VULKAN_TO_HALVES,
    VULKAN_SORT_BY_EXPERT,
    VULKAN_FLOAT_VECTOR,
    VULKAN_INTEGER_VECTOR,
    VULKAN_FLOAT_PRODUCT,
    VULKAN_INTEGER_PRODUCT,
    VULKAN_CONVOLUTION,
    VULKAN_ATTENTION,
    VULKAN_MERGE_SPLITS,
    VULKAN_MATRIX_PRODUCT, /* from here on they use cooperative matrices */
    VULKAN_MATRIX_ATTENTION,
    VULKAN_KERNEL_COUNT,
};

/* A launch's options are its shader's OPTIONs, and then the size of a work group if the table leaves that open. */
enum { VULKAN_N_OPTIONS = 7, VULKAN_GROUP_OPTION = VULKAN_N_OPTIONS };

/* What a pipeline is compiled for: the fields before `kernel` are its specialization constants, in order. */
struct vulkan_variant {
    uint32_t local_size, group_size; /* the same number */
    uint32_t n_steps, functions[2];  /* a byte for each step of the result */
    VkBool32 is_plain;               /* the result and its operands are F32, and none wraps */
    uint32_t options[VULKAN_N_OPTIONS];
    uint32_t matrix_shape[3];
    uint32_t kernel;
};

struct vulkan_dispatch {
    struct vulkan_variant variant;
    uint32_t n_tasks, n_groups;
};

struct vulkan_code {
    const char *name;
    const uint32_t *words, *end;
};

struct vulkan_dispatch vulkan_dispatch_for(const struct vulkan_abilities *abilities, struct gpu_launch *launch);
size_t vulkan_args_size(int kernel);
struct vulkan_code vulkan_code_of(int kernel);

/* The hooks of the gpu_target. Its context is a vulkan_backend. */
gpu_lower_function vulkan_lower_product, vulkan_lower_convolution, vulkan_lower_attention;
