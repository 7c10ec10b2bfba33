#include "blocks/blocks.h"

#include "model/loader.h"

static struct ggml_tensor *load_scale(struct loader *loader, const char *name, int64_t count) {
    loader_skip(loader, name, "input_scale"); /* for hardware that also quantizes activations to NVFP4 */
    return loader_has(loader, name, "scale") ? loader_vector(loader, name, "scale", count) : NULL;
}

struct linear linear_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, bool needs_bias) {
    struct linear linear = {.weight = loader_matrix(loader, name, n_in, n_out, 1)};
    linear.scale = load_scale(loader, name, 1);
    if (needs_bias || loader_has(loader, name, "bias")) linear.bias = loader_vector(loader, name, "bias", n_out);
    return linear;
}

struct ggml_tensor *linear_apply(const struct builder *b, const struct linear *linear, struct ggml_tensor *x) {
    x = ggml_mul_mat(b->ctx, linear->weight, x);
    if (linear->scale) x = ggml_mul(b->ctx, x, linear->scale);
    if (linear->bias) x = ggml_add(b->ctx, x, linear->bias);
    return emit(b, x);
}

struct linear experts_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, int64_t n_experts) {
    struct linear experts = {.weight = loader_matrix(loader, name, n_in, n_out, n_experts)};
    experts.scale = load_scale(loader, name, n_experts);
    return experts;
}

struct ggml_tensor *experts_apply(const struct builder *b, const struct linear *experts, struct ggml_tensor *x,
                                  struct ggml_tensor *chosen) {
    struct ggml_context *ctx = b->ctx;
    x = ggml_mul_mat_id(ctx, experts->weight, x, chosen);
    if (x && experts->scale) {
        struct ggml_tensor *per_expert = ggml_reshape_2d(ctx, experts->scale, 1, experts->scale->ne[0]);
        struct ggml_tensor *scales = ggml_get_rows(ctx, per_expert, ggml_cont_1d(ctx, chosen, ggml_nelements(chosen)));
        x = ggml_mul(ctx, x, ggml_reshape_3d(ctx, scales, 1, x->ne[1], x->ne[2]));
    }
    return emit(b, x);
}
