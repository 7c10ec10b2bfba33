/* The selective state-space layers of Mamba and Mamba-2. */
#include "blocks/recurrent.h"

#include "model/loader.h"
#include "model/model.h"

union mixer mamba_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    GGML_UNUSED(block);
    const struct recurrence_shape *sizes = &model->shape.recurrence;
    const int64_t n_embd = model->shape.n_embd, n_inner = sizes->n_inner;
    struct mamba mamba = {0};
    mamba.input = linear_load_part(loader, "ssm_in", n_embd, (struct part){0, n_inner, 2 * n_inner}, false);
    mamba.gate = linear_load_part(loader, "ssm_in", n_embd, (struct part){n_inner, n_inner, 2 * n_inner}, false);
    mamba.convolution = convolution_load(loader, model, "ssm_conv1d");
    mamba.selectors = linear_load(loader, "ssm_x", n_inner, sizes->step_rank + 2 * (int64_t)sizes->key_size, false);
    mamba.step = linear_load(loader, "ssm_dt", sizes->step_rank, n_inner, true);
    mamba.rates = loader_floats(loader, "ssm_a", "", sizes->key_size, n_inner);
    mamba.skip = loader_vector(loader, "ssm_d", "", n_inner);
    mamba.output = linear_load(loader, "ssm_out", n_inner, n_embd, false);
    return (union mixer){.mamba = mamba};
}

static struct ggml_tensor *selector(const struct builder *b, struct ggml_tensor *selectors, int64_t first,
                                    int64_t count) {
    const struct shape *shape = &b->model->shape;
    struct ggml_tensor *x = columns(b, selectors, first, count);
    return shape->recurrence.norms_selectors ? ggml_rms_norm(b->ctx, x, shape->norm_epsilon) : x;
}

struct ggml_tensor *mamba_apply(const struct builder *b, const union mixer *mixer, int32_t block, struct ggml_tensor *x,
                                const struct token_rows *rows) {
    struct ggml_context *ctx = b->ctx;
    const struct mamba *mamba = &mixer->mamba;
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    const int64_t rank = sizes->step_rank, key_size = sizes->key_size;

    struct ggml_tensor *gate = rows->count > 0 ? linear_apply(b, &mamba->gate, select_rows(b, x, rows)) : NULL;
    x = ggml_silu(ctx, convolution_apply(b, &mamba->convolution, block, linear_apply(b, &mamba->input, x)));
    struct ggml_tensor *selectors = linear_apply(b, &mamba->selectors, x);

    struct ggml_state_scan_inputs inputs = {.rates = ggml_cont(ctx, ggml_transpose(ctx, mamba->rates))};
    inputs.log_decays = ggml_softplus(ctx, linear_apply(b, &mamba->step, selector(b, selectors, 0, rank)));
    inputs.k = split_heads(b, selector(b, selectors, rank, key_size), key_size);
    inputs.q = split_heads(b, selector(b, selectors, rank + key_size, key_size), key_size);
    inputs.v = split_heads(b, ggml_mul(ctx, x, inputs.log_decays), sizes->n_inner);
    struct ggml_tensor *scanned = scan_apply(b, block, inputs);
    if (rows->count == 0) return NULL;
    x = select_rows(b, ggml_add(ctx, join_heads(b, scanned), ggml_mul(ctx, x, mamba->skip)), rows);
    return linear_apply(b, &mamba->output, ggml_swiglu_split(ctx, gate, x));
}

union mixer mamba2_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    GGML_UNUSED(block);
    const struct recurrence_shape *sizes = &model->shape.recurrence;
    const int64_t n_embd = model->shape.n_embd, n_inner = sizes->n_inner, n_heads = sizes->n_heads;
    const int64_t total = n_inner + sizes->n_channels + n_heads;
    struct mamba mamba = {0};
    mamba.gate = linear_load_part(loader, "ssm_in", n_embd, (struct part){0, n_inner, total}, false);
    mamba.input = linear_load_part(loader, "ssm_in", n_embd, (struct part){n_inner, sizes->n_channels, total}, false);
    mamba.step = linear_load_part(loader, "ssm_in", n_embd, (struct part){total - n_heads, n_heads, total}, false);
    mamba.step_bias = loader_vector(loader, "ssm_dt", "bias", n_heads);
    mamba.convolution = convolution_load(loader, model, "ssm_conv1d");
    mamba.rates = loader_floats(loader, "ssm_a", "", 1, n_heads);
    mamba.skip = loader_floats(loader, "ssm_d", "", 1, n_heads);
    mamba.norm = norm_load_rows(loader, model, "ssm_norm", n_inner / sizes->n_groups, sizes->n_groups);
    mamba.output = linear_load(loader, "ssm_out", n_inner, n_embd, false);
    return (union mixer){.mamba = mamba};
}

struct ggml_tensor *mamba2_apply(const struct builder *b, const union mixer *mixer, int32_t block,
                                 struct ggml_tensor *x, const struct token_rows *rows) {
    struct ggml_context *ctx = b->ctx;
    const struct mamba *mamba = &mixer->mamba;
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    const int64_t n_inner = sizes->n_inner, n_keys = (int64_t)sizes->n_groups * sizes->key_size;

    struct ggml_tensor *gate = rows->count > 0 ? linear_apply(b, &mamba->gate, select_rows(b, x, rows)) : NULL;
    struct ggml_tensor *steps = ggml_softplus(ctx, ggml_add(ctx, linear_apply(b, &mamba->step, x), mamba->step_bias));
    struct ggml_tensor *channels =
        ggml_silu(ctx, convolution_apply(b, &mamba->convolution, block, linear_apply(b, &mamba->input, x)));
    x = split_heads(b, columns(b, channels, 0, n_inner), n_inner / sizes->n_heads);

    struct ggml_state_scan_inputs inputs = {.v = ggml_mul(ctx, x, split_heads(b, steps, 1))};
    inputs.log_decays = ggml_mul(ctx, steps, ggml_reshape_1d(ctx, mamba->rates, sizes->n_heads));
    inputs.k = split_heads(b, columns(b, channels, n_inner, n_keys), sizes->key_size);
    inputs.q = split_heads(b, columns(b, channels, n_inner + n_keys, n_keys), sizes->key_size);
    struct ggml_tensor *scanned = scan_apply(b, block, inputs);
    if (rows->count == 0) return NULL;
    x = select_rows(b, join_heads(b, ggml_add(ctx, scanned, ggml_mul(ctx, x, mamba->skip))), rows);
    x = norm_apply(b, &mamba->norm, split_heads(b, ggml_swiglu_split(ctx, gate, x), n_inner / sizes->n_groups));
    return linear_apply(b, &mamba->output, join_heads(b, x));
}
