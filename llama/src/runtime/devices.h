/* The devices that a model may use besides the CPU. Throughout the runtime, a NULL device is the CPU. */
#pragma once

#include "llama.h"
#include "runtime/limits.h"

struct device_list {
    ggml_backend_dev_t items[MAX_DEVICES];
    int32_t count;
};

/* Skips the CPU, and a device that is listed already. */
bool devices_add(struct device_list *list, ggml_backend_dev_t device);

/* Those that may be given layers. No driver is started if there are to be none. */
bool devices_choose(struct device_list *list, const struct llama_model_params *params);

ggml_backend_dev_t device_of(ggml_backend_buffer_type_t type);
ggml_backend_buffer_type_t device_plain_type(ggml_backend_dev_t device);
bool is_remote(ggml_backend_reg_t reg);
