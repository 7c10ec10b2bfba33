#include "network.h"

#include "util/json.h"

#include <math.h>

enum { MAX_NAME = 96 };

/* (y - mean) / deviation * gain + bias is a convolution with scaled filters, plus another bias. */
static struct ggml_tensor *fold_norm(struct checkpoint *model, const char *name, struct ggml_tensor *kernel) {
    static const char *const parts[] = {"weight", "bias", "running_mean", "running_var"};
    struct ggml_tensor *norm[GGML_COUNTOF(parts)];
    for (size_t i = 0; i < GGML_COUNTOF(parts); i++) {
        norm[i] = ggml_reshape_3d(model->ctx, checkpoint_tensor(model, "%s.normalization.%s", name, parts[i]), 1, 1,
                                  kernel->ne[3]);
        if (!norm[i]) return NULL;
    }
    const float *gains = norm[0]->data, *means = norm[2]->data, *variances = norm[3]->data;
    float *biases = norm[1]->data, *weights = kernel->data;
    for (int64_t filter = 0; filter < kernel->ne[3]; filter++) {
        const float scale = gains[filter] / sqrtf(variances[filter] + 1e-5F);
        for (size_t i = 0; i < kernel->nb[3] / sizeof(float); i++) *weights++ *= scale;
        biases[filter] -= means[filter] * scale;
    }
    return norm[1];
}

static struct ggml_tensor *convolve(struct checkpoint *model, const char *block, const char *part,
                                    struct ggml_tensor *x, int stride) {
    char name[MAX_NAME];
    snprintf(name, sizeof name, "resnet.%s.%s", block, part);
    struct ggml_tensor *kernel = checkpoint_tensor(model, "%s.convolution.weight", name);
    if (!kernel) return NULL;
    const int padding = (int)kernel->ne[0] / 2;
    struct ggml_tensor *bias = fold_norm(model, name, kernel);
    return ggml_add(model->ctx, ggml_conv_2d(model->ctx, kernel, x, stride, stride, padding, padding, 1, 1), bias);
}

static struct ggml_tensor *residual_block(struct checkpoint *model, const char *block, struct ggml_tensor *x,
                                          int stride) {
    static const char *const layers[] = {"layer.0", "layer.1", "layer.2"};
    const bool is_basic = json_member_is(model->config, "layer_type", "basic");
    const int strided = is_basic || json_is_true(json_object_get(model->config, "downsample_in_bottleneck")) ? 0 : 1;
    struct ggml_tensor *y = convolve(model, block, layers[0], x, strided == 0 ? stride : 1);
    for (int i = 1; i < (is_basic ? 2 : 3); i++)
        y = convolve(model, block, layers[i], ggml_relu(model->ctx, y), strided == i ? stride : 1);
    if (stride != 1 || !ggml_are_same_shape(x, y)) x = convolve(model, block, "shortcut", x, stride);
    return ggml_relu(model->ctx, ggml_add(model->ctx, y, x));
}

struct ggml_tensor *resnet_build(struct checkpoint *model, struct ggml_tensor *image) {
    struct ggml_context *ctx = model->ctx;
    struct ggml_tensor *x = ggml_relu(ctx, convolve(model, "embedder", "embedder", image, 2));
    x = ggml_pool_2d(ctx, x, GGML_OP_POOL_MAX, 3, 3, 2, 2, 1, 1);

    const json_t *depths = json_object_get(model->config, "depths");
    for (size_t stage = 0; stage < json_array_size(depths); stage++) {
        const bool halves = stage > 0 || json_is_true(json_object_get(model->config, "downsample_in_first_stage"));
        for (int i = 0; x && i < json_integer_value(json_array_get(depths, stage)); i++) {
            char block[MAX_NAME / 2];
            snprintf(block, sizeof block, "encoder.stages.%d.layers.%d", (int)stage, i);
            x = residual_block(model, block, x, halves && i == 0 ? 2 : 1);
        }
    }
    if (!x) return NULL;
    struct ggml_tensor *features =
        ggml_reshape_1d(ctx, ggml_mean(ctx, ggml_reshape_2d(ctx, x, x->ne[0] * x->ne[1], x->ne[2])), x->ne[2]);
    return ggml_add(ctx, ggml_mul_mat(ctx, checkpoint_tensor(model, "classifier.1.weight"), features),
                    checkpoint_tensor(model, "classifier.1.bias"));
}
