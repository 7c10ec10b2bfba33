/* Which device has each layer of a model. */
#pragma once

#include "runtime/devices.h"

struct loader;

enum { PLACEMENT_TEXT_SIZE = 1024 };

struct offload {
    struct device_list devices;   /* those that hold anything */
    ggml_backend_dev_t *of_layer; /* each block and then the output; NULL if there was no device to consider */
    int32_t n_layers;             /* that are not the CPU's */
    bool forms_pipeline;          /* several devices have the layers, one after another, and the CPU has none */
    uint32_t n_ctx;               /* of a context that does not name its own */
    char placement[PLACEMENT_TEXT_SIZE];
};

/* Gives each of the loader's sources its device, leaving room for a context. Release the plan even after a failure. */
bool offload_plan(struct llama_model *model, struct loader *loader, const struct llama_model_params *params,
                  const struct llama_context_params *context);
void offload_release(struct offload *offload);

/* Where a block's keys, values and states go. */
ggml_backend_buffer_type_t offload_cache_type(const struct offload *offload, int32_t block,
                                              const struct llama_context_params *params);
