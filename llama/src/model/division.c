#include "model/division.h"

#include <math.h>

static bool overflows(const struct division *division, const struct division_request *request, int32_t device) {
    size_t size = 0;
    for (int32_t i = division->starts[device]; i < division->starts[device + 1]; i++) size += request->layer_sizes[i];
    return size > request->room[device];
}

static bool fits(const struct division *division, const struct division_request *request) {
    for (int32_t device = 0; device < request->n_devices; device++) {
        if (overflows(division, request, device)) return false;
    }
    return true;
}

/* Without shares, only blocks are counted: the output is no work for most tokens of a prompt, and a pipeline is as slow
 * as its slowest device. */
static void divide_by_shares(struct division *division, const struct division_request *request, int32_t n_offloaded) {
    double before[MAX_DEVICES + 1] = {0};
    for (int32_t i = 0; i < request->n_devices; i++)
        before[i + 1] = before[i] + (request->shares ? request->shares[i] : (double)request->room[i] + 1);
    const int32_t first = request->n_layers - n_offloaded, n_blocks = GGML_MAX(n_offloaded - 1, 0);
    for (int32_t i = 0; i < request->n_devices; i++) {
        const double fraction = before[i] / before[request->n_devices];
        division->starts[i] =
            first + (int32_t)(request->shares ? ceil(fraction * n_offloaded) : round(fraction * n_blocks));
    }
    division->starts[request->n_devices] = request->n_layers;
}

/* Passes what a device cannot hold to the one before it, and then what is still too much to the one after. */
static void pass_on_excess(struct division *division, const struct division_request *request) {
    for (int32_t device = request->n_devices - 1; device > 0; device--) {
        while (overflows(division, request, device)) division->starts[device]++;
    }
    for (int32_t device = 0; device + 1 < request->n_devices; device++) {
        while (overflows(division, request, device)) division->starts[device + 1]--;
    }
}

bool divide_layers(struct division *division, const struct division_request *request, int32_t n_offloaded) {
    divide_by_shares(division, request, n_offloaded);
    if (request->shares) return fits(division, request);
    struct division evened = *division;
    pass_on_excess(&evened, request);
    if (!fits(&evened, request)) return false;
    *division = evened;
    return true;
}
