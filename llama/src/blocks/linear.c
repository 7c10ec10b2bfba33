#include "blocks/blocks.h"

#include "adapter/adapters.h"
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

struct linear linear_load_part(struct loader *loader, const char *name, int64_t n_in, struct part part,
                               bool needs_bias) {
    loader->part = part;
    const struct linear linear = linear_load(loader, name, n_in, part.count, needs_bias);
    loader->part = (struct part){0};
    return linear;
}

struct ggml_tensor *linear_apply(const struct builder *b, const struct linear *linear, struct ggml_tensor *x) {
    struct ggml_tensor *y = ggml_mul_mat(b->ctx, linear->weight, x);
    if (linear->scale) y = ggml_mul(b->ctx, y, linear->scale);
    if (linear->bias) y = ggml_add(b->ctx, y, linear->bias);
    return emit(b, adapt(b, USE_PRODUCT, linear->weight, x, NULL, y));
}

struct linear stack_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, int64_t n_experts) {
    struct linear stack = {.weight = loader_matrix(loader, name, n_in, n_out, n_experts)};
    stack.scale = load_scale(loader, name, n_experts);
    if (loader_has(loader, name, "bias")) stack.bias = loader_floats(loader, name, "bias", n_out, n_experts);
    return stack;
}

/* The rows of `table` {size, experts} for the chosen experts, as {size, used, tokens}. */
static struct ggml_tensor *of_chosen(struct ggml_context *ctx, struct ggml_tensor *table, struct ggml_tensor *chosen) {
    if (!table || !chosen) return NULL;
    struct ggml_tensor *rows = ggml_get_rows(ctx, table, ggml_cont_1d(ctx, chosen, ggml_nelements(chosen)));
    return ggml_reshape_3d(ctx, rows, table->ne[0], chosen->ne[0], chosen->ne[1]);
}

struct ggml_tensor *stack_apply(const struct builder *b, const struct linear *stack, struct ggml_tensor *x,
                                struct ggml_tensor *chosen) {
    struct ggml_context *ctx = b->ctx;
    struct ggml_tensor *y = ggml_mul_mat_id(ctx, stack->weight, x, chosen);
    y = adapt(b, USE_EXPERTS, stack->weight, x, chosen, y);
    if (stack->scale)
        y = ggml_mul(ctx, y, of_chosen(ctx, ggml_reshape_2d(ctx, stack->scale, 1, stack->scale->ne[0]), chosen));
    if (stack->bias) y = ggml_add(ctx, y, of_chosen(ctx, stack->bias, chosen));
    return emit(b, y);
}

struct ggml_tensor *table_apply(const struct builder *b, struct ggml_tensor *table, struct ggml_tensor *ids) {
    return adapt(b, USE_TABLE, table, NULL, ids, ggml_get_rows(b->ctx, table, ids));
}
