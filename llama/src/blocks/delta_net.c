/* The gated delta net of the Qwen hybrids. */
#include "blocks/recurrent.h"

#include <math.h>

#include "model/loader.h"
#include "model/model.h"

static const float UNIT_EPSILON = 1e-6f;

union mixer delta_net_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    GGML_UNUSED(block);
    const struct recurrence_shape *sizes = &model->shape.recurrence;
    const int64_t n_embd = model->shape.n_embd, n_heads = sizes->n_heads;
    struct delta_net net = {0};
    net.qkv = linear_load(loader, "attn_qkv", n_embd, sizes->n_channels, false);
    net.gate = linear_load(loader, "attn_gate", n_embd, sizes->n_inner, false);
    if (loader_has(loader, "ssm_ba", "weight")) {
        net.strength = linear_load(loader, "ssm_ba", n_embd, 2 * n_heads, false);
    } else {
        net.strength = linear_load(loader, "ssm_beta", n_embd, n_heads, false);
        net.step = linear_load(loader, "ssm_alpha", n_embd, n_heads, false);
    }
    net.step_bias = loader_vector(loader, "ssm_dt", "bias", n_heads);
    net.rates = loader_vector(loader, "ssm_a", "", n_heads);
    net.convolution = convolution_load(loader, model, "ssm_conv1d");
    net.norm = norm_load(loader, model, "ssm_norm", sizes->n_inner / n_heads);
    net.output = linear_load(loader, "ssm_out", sizes->n_inner, n_embd, false);
    return (union mixer){.delta_net = net};
}

/* In a fused projection, each key head has the strengths of its value heads and then their steps. */
static struct ggml_tensor *half_of_each_group(const struct builder *b, struct ggml_tensor *fused, int half) {
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    const int64_t count = sizes->n_heads / sizes->n_groups;
    return join_heads(b, ggml_cont(b->ctx, columns(b, split_heads(b, fused, 2 * count), half * count, count)));
}

/* Part `index` of the convolved channels, as heads of the given length. */
static struct ggml_tensor *heads_of_length(const struct builder *b, struct ggml_tensor *x, int index, float length) {
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    const int64_t width = (int64_t)sizes->n_groups * sizes->key_size;
    x = split_heads(b, columns(b, x, index * width, width), sizes->key_size);
    return scaled(b, ggml_rms_norm(b->ctx, x, UNIT_EPSILON / (float)sizes->key_size),
                  length / sqrtf((float)sizes->key_size));
}

struct ggml_tensor *delta_net_apply(const struct builder *b, const union mixer *mixer, int32_t block,
                                    struct ggml_tensor *x, const struct token_rows *rows) {
    struct ggml_context *ctx = b->ctx;
    const struct delta_net *net = &mixer->delta_net;
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    const int64_t value_size = sizes->n_inner / sizes->n_heads;

    struct ggml_tensor *gate = rows->count > 0 ? linear_apply(b, &net->gate, select_rows(b, x, rows)) : NULL;
    struct ggml_tensor *qkv = linear_apply(b, &net->qkv, x), *strengths = linear_apply(b, &net->strength, x);
    struct ggml_tensor *steps = net->step.weight ? linear_apply(b, &net->step, x) : half_of_each_group(b, strengths, 1);
    if (!net->step.weight) strengths = half_of_each_group(b, strengths, 0);
    qkv = ggml_silu(ctx, convolution_apply(b, &net->convolution, block, qkv));

    struct ggml_state_scan_inputs inputs = {.strengths = ggml_sigmoid(ctx, strengths)};
    inputs.q = heads_of_length(b, qkv, 0, 1 / sqrtf((float)sizes->key_size));
    inputs.k = heads_of_length(b, qkv, 1, 1);
    inputs.v = split_heads(b, columns(b, qkv, sizes->n_channels - sizes->n_inner, sizes->n_inner), value_size);
    inputs.log_decays = ggml_mul(ctx, ggml_softplus(ctx, ggml_add(ctx, steps, net->step_bias)), net->rates);
    x = scan_apply(b, block, inputs);
    if (rows->count == 0) return NULL;
    x = select_rows(b, join_heads(b, norm_apply(b, &net->norm, x)), rows);
    return linear_apply(b, &net->output, ggml_swiglu_split(ctx, gate, x));
}
