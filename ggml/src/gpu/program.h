/* A graph as a list of kernel launches: the host logic that the GPU backends share. A tensor's `data` is its address on
 * the device. */
#pragma once

#include "gpu/arguments.h"

GGML_BEGIN_DECLS

union gpu_args {
    struct gpu_map_args map;
    struct gpu_copy_args copy;
    struct gpu_shift_args shift;
    struct gpu_rows_args rows;
    struct gpu_norm_args norm;
    struct gpu_soft_max_args soft_max;
    struct gpu_sum_rows_args sum_rows;
    struct gpu_order_args order;
    struct gpu_rope_args rope;
    struct gpu_state_conv_args state_conv;
    struct gpu_state_scan_args state_scan;
    struct gpu_window_args window;
    struct gpu_pool_args pool;
    struct gpu_resize_args resize;
    struct gpu_product_args product;
    struct gpu_attention_args attention;
    char own[2304]; /* for a struct of the backend's */
};

struct gpu_launch {
    int kernel;          /* a gpu_kernel, or one of the backend's */
    uint32_t n_tasks;    /* from 1 to INT32_MAX */
    bool waits;          /* for all earlier launches; otherwise it may run beside those since the last that waited */
    uint32_t options[8]; /* left to the backend, for such choices as a tile's size */
    union gpu_args args;
};

struct gpu_program {
    struct gpu_launch *launches;
    size_t n_launches;
};

struct gpu_lowering;

/* Adds the launches for a lowering's chain: see lowering.h. */
typedef void gpu_lower_function(struct gpu_lowering *lowering);

/* What is particular to a backend. */
struct gpu_target {
    gpu_lower_function *product;     /* MUL_MAT and MUL_MAT_ID */
    gpu_lower_function *convolution; /* CONV_2D */
    gpu_lower_function *attention;   /* PAGED_ATTN and FLASH_ATTN_EXT */

    /* The address of `size` bytes or more, aligned to 256, that last as long as the program; or 0 with the error set.
     * Programs that run one after the other may share them. */
    uint64_t (*scratch)(void *context, size_t size);
    void *context;
};

/* Whether the node can be lowered. A backend may refuse more. */
bool gpu_supports_op(const struct ggml_tensor *node);

/* Fails for a node that is not supported. Release `launches` with free(). */
bool gpu_lower_graph(const struct ggml_cgraph *graph, const struct gpu_target *target, struct gpu_program *program);

/* Call this once the device is done. If the record holds a fault, it clears it, sets the error and returns false. */
bool gpu_check_fault(struct gpu_fault *fault, const char *device_name);

void gpu_fill_codebooks(struct gpu_codebooks *codebooks);

GGML_END_DECLS
