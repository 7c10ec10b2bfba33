/* Dividing the last layers of a model among devices, in order. It knows only sizes. The output counts as a layer. */
#pragma once

#include "runtime/devices.h"

struct division_request {
    int32_t n_layers;
    const size_t *layer_sizes;
    int32_t n_devices;
    size_t room[MAX_DEVICES];
    const float *shares; /* NULL goes by room */
};

/* Device d gets the layers from starts[d] up to starts[d + 1], and the CPU those before starts[0]. */
struct division {
    int32_t starts[MAX_DEVICES + 1];
};

/* Divides the last `n_offloaded` layers, and returns whether each device has room for its part. */
bool divide_layers(struct division *division, const struct division_request *request, int32_t n_offloaded);
