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
    if (loader_has(loader, "ssm_in", "weight")) {
        net.qkv = linear_load(loader, "ssm_in", n_embd, sizes->n_channels + sizes->n_inner, false);
    } else {
        net.qkv = linear_load(loader, "attn_qkv", n_embd, sizes->n_channels, false);
        net.gate = linear_load(loader, "attn_gate", n_embd, sizes->n_inner, false);
    }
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

/* The outputs of a fused projection lie by key head. Gathers `count` of each one's, from `first` on. */
static struct ggml_tensor *from_each_group(const struct builder *b, struct ggml_tensor *fused, int64_t first,
                                           int64_t count) {
    if (!fused) return NULL;
    struct ggml_tensor *groups = split_heads(b, fused, fused->ne[0] / b->model->shape.recurrence.n_groups);
    return join_heads(b, ggml_cont(b->ctx, columns(b, groups, first, count)));
}

struct projections {
    struct ggml_tensor *qkv, *gates, *strengths, *steps;
};

static struct projections project(const struct builder *b, const struct delta_net *net, struct ggml_tensor *x,
                                  const struct token_rows *rows) {
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    const int64_t key = sizes->key_size, n_values = sizes->n_inner / sizes->n_groups,
                  n_heads = sizes->n_heads / sizes->n_groups;
    struct projections out = {0};
    if (net->gate.weight && rows->count > 0) out.gates = linear_apply(b, &net->gate, select_rows(b, x, rows));
    out.qkv = linear_apply(b, &net->qkv, x);
    out.strengths = linear_apply(b, &net->strength, x);
    if (net->step.weight) {
        out.steps = linear_apply(b, &net->step, x);
    } else {
        out.steps = from_each_group(b, out.strengths, n_heads, n_heads);
        out.strengths = from_each_group(b, out.strengths, 0, n_heads);
    }
    if (net->gate.weight) return out;

    struct ggml_tensor *fused = out.qkv;
    if (rows->count > 0) out.gates = select_rows(b, from_each_group(b, fused, 2 * key + n_values, n_values), rows);
    out.qkv = ggml_concat(b->ctx, from_each_group(b, fused, 0, key), from_each_group(b, fused, key, key), 0);
    out.qkv = ggml_concat(b->ctx, out.qkv, from_each_group(b, fused, 2 * key, n_values), 0);
    return out;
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

    const struct projections projected = project(b, net, x, rows);
    struct ggml_tensor *qkv = ggml_silu(ctx, convolution_apply(b, &net->convolution, block, projected.qkv));

    struct ggml_state_scan_inputs inputs = {.strengths = ggml_sigmoid(ctx, projected.strengths)};
    inputs.q = heads_of_length(b, qkv, 0, 1 / sqrtf((float)sizes->key_size));
    inputs.k = heads_of_length(b, qkv, 1, 1);
    inputs.v = split_heads(b, columns(b, qkv, sizes->n_channels - sizes->n_inner, sizes->n_inner), value_size);
    inputs.log_decays = ggml_mul(ctx, ggml_softplus(ctx, ggml_add(ctx, projected.steps, net->step_bias)), net->rates);
    x = scan_apply(b, block, inputs);
    if (rows->count == 0) return NULL;
    x = select_rows(b, join_heads(b, norm_apply(b, &net->norm, x)), rows);
    return linear_apply(b, &net->output, ggml_swiglu_split(ctx, projected.gates, x));
}
