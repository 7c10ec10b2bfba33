/* What the host and the shaders agree on, beyond gpu/arguments.h and under its rules. */
#pragma once

#include <stdint.h>

struct vulkan_push {
    uint64_t fault, codebooks, zeros;
    uint32_t n_tasks;
};

enum {
    VULKAN_GATED_BY = 128, /* plus its gate, this stands for GPU_GATED in a pipeline's list of functions */
    VULKAN_VECTOR_ROWS = 4,
    VULKAN_MATRIX_SUBGROUPS = 8,
    VULKAN_MATRIX_ATTENTION_ROWS = 32,
    VULKAN_SCAN_COLUMNS = 32,
    VULKAN_MAX_EXPERTS = 2048, /* that can be sorted into tiles */
};

/* Sizes in the forms of shaders/inputs.glsl. */
enum { VULKAN_BYTES_GROUP_SIZE = 48, VULKAN_HALVES_GROUP_SIZE = 64, VULKAN_HALVES_HEADER_SIZE = 64 };
