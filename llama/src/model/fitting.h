/* Finding how many layers, and how long a context, the devices have room for. */
#pragma once

#include "model/division.h"
#include "model/weights.h"

struct fitting {
    const struct llama_model *model;
    const struct device_list *devices;
    const struct weight_source *sources; /* `block` is the layer that each goes with, and `type` any override */
    size_t n_sources;
    const struct llama_model_params *params;
    struct llama_context_params context; /* an n_ctx of 0 receives the length that was chosen */
};

bool fit_layers(struct fitting *fitting, struct division *division);
