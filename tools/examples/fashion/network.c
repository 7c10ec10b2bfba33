#include "network.h"

#include <math.h>
#include <stdlib.h>

#define VERSION_KEY "fashion.version"

enum { FORMAT_VERSION = 1, WEIGHTS_SIZE = 1 << 20 };

/* Each layer's weights, and then its biases. */
static const struct {
    const char *name;
    int64_t ne[GGML_MAX_DIMS];
    int n_inputs; /* of each output; 0 for a bias */
} tensors[] = {
    {"conv1.weight", {3, 3, 1, 16}, 9},
    {"conv1.bias", {1, 1, 16, 1}, 0},
    {"conv2.weight", {3, 3, 16, 32}, 144},
    {"conv2.bias", {1, 1, 32, 1}, 0},
    {"dense1.weight", {1568, 128, 1, 1}, 1568},
    {"dense1.bias", {128, 1, 1, 1}, 0},
    {"dense2.weight", {128, N_CLASSES, 1, 1}, 128},
    {"dense2.bias", {N_CLASSES, 1, 1, 1}, 0},
};

struct ggml_context *network_new(void) {
    struct ggml_context *weights = ggml_init((struct ggml_init_params){.mem_size = WEIGHTS_SIZE});
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; weights && i < GGML_COUNTOF(tensors); i++) {
        struct ggml_tensor *tensor =
            ggml_set_name(ggml_new_tensor(weights, GGML_TYPE_F32, GGML_MAX_DIMS, tensors[i].ne), tensors[i].name);
        const double bound = tensors[i].n_inputs ? sqrt(6.0 / tensors[i].n_inputs) : 0; /* He's initialization */
        for (int k = 0; k < ggml_nelements(tensor); k++)
            ggml_set_f32_1d(tensor, k, (float)(bound * (2 * erand48(seed) - 1)));
        ggml_set_param(tensor);
    }
    return weights;
}

bool network_save(struct ggml_context *weights, const char *path) {
    struct gguf_context *file = gguf_init_empty();
    gguf_set_val_str(file, "general.architecture", "fashion");
    gguf_set_val_u32(file, VERSION_KEY, FORMAT_VERSION);
    for (size_t i = 0; i < GGML_COUNTOF(tensors); i++) gguf_add_tensor(file, ggml_get_tensor(weights, tensors[i].name));
    const bool ok = gguf_write_to_file(file, path, false);
    gguf_free(file);
    return ok;
}

struct ggml_context *network_load(const char *path) {
    struct ggml_context *weights = NULL;
    struct gguf_context *file = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &weights});
    if (!file) return NULL;
    const bool is_ours = gguf_get_val_u32(file, gguf_find_key(file, VERSION_KEY)) == FORMAT_VERSION;
    gguf_free(file);
    if (is_ours) return weights;
    ggml_set_error(GGML_ERROR_INVALID, "%s: " VERSION_KEY " is not %d", path, FORMAT_VERSION);
    ggml_free(weights);
    return NULL;
}

struct ggml_tensor *network_build(struct ggml_context *ctx, struct ggml_context *weights, struct ggml_tensor *images) {
    struct ggml_tensor *w[GGML_COUNTOF(tensors)], *x = images;
    for (size_t i = 0; i < GGML_COUNTOF(tensors); i++) w[i] = ggml_get_tensor(weights, tensors[i].name);
    for (int i = 0; i < 4; i += 2) {
        x = ggml_add(ctx, ggml_conv_2d_s1_ph(ctx, w[i], x), w[i + 1]);
        x = ggml_relu(ctx, ggml_pool_2d(ctx, x, GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0));
    }
    if (!x) return NULL;
    x = ggml_reshape_2d(ctx, x, ggml_nelements(x) / x->ne[3], x->ne[3]);
    x = ggml_relu(ctx, ggml_add(ctx, ggml_mul_mat(ctx, w[4], x), w[5]));
    return ggml_add(ctx, ggml_mul_mat(ctx, w[6], x), w[7]);
}
