#include "blocks/blocks.h"

#include "model/loader.h"
#include "model/model.h"

static struct feed_forward load_experts(struct loader *loader, const struct shape *shape, int64_t n_ff) {
    const int64_t n_embd = shape->n_embd, n_experts = shape->n_experts;
    struct feed_forward ffn = {.router = loader_matrix(loader, "ffn_gate_inp", n_embd, n_experts, 1)};
    if (loader_has(loader, "ffn_gate_up_exps", "weight")) {
        ffn.up = experts_load(loader, "ffn_gate_up_exps", n_embd, 2 * n_ff, n_experts);
    } else {
        ffn.gate = experts_load(loader, "ffn_gate_exps", n_embd, n_ff, n_experts);
        ffn.up = experts_load(loader, "ffn_up_exps", n_embd, n_ff, n_experts);
    }
    ffn.down = experts_load(loader, "ffn_down_exps", n_ff, n_embd, n_experts);
    return ffn;
}

struct feed_forward feed_forward_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const struct shape *shape = &model->shape;
    const int64_t n_ff = shape->blocks[block].n_ff;
    if (shape->n_experts > 0) return load_experts(loader, shape, shape->n_ff_expert ? shape->n_ff_expert : n_ff);

    const bool needs_bias = model->arch->needs_biases;
    struct feed_forward ffn = {0};
    if (model->arch->ffn == FFN_SWIGLU) ffn.gate = linear_load(loader, "ffn_gate", shape->n_embd, n_ff, needs_bias);
    ffn.up = linear_load(loader, "ffn_up", shape->n_embd, n_ff, needs_bias);
    ffn.down = linear_load(loader, "ffn_down", n_ff, shape->n_embd, needs_bias);
    return ffn;
}

static struct ggml_tensor *activate(const struct builder *b, struct ggml_tensor *gate, struct ggml_tensor *up) {
    if (b->model->arch->ffn == FFN_GELU) return ggml_gelu(b->ctx, up);
    return gate ? ggml_swiglu_split(b->ctx, gate, up) : ggml_swiglu(b->ctx, up);
}

/* Sums `x` {n_embd, used, tokens} over its experts, from the likeliest down. */
static struct ggml_tensor *sum_experts(struct ggml_context *ctx, struct ggml_tensor *x) {
    struct ggml_tensor *sum = NULL;
    for (int64_t i = 0; x && i < x->ne[1]; i++) {
        struct ggml_tensor *term = ggml_view_2d(ctx, x, x->ne[0], x->ne[2], x->nb[2], i * x->nb[1]);
        sum = i == 0 ? term : ggml_add(ctx, sum, term);
    }
    return sum;
}

static struct ggml_tensor *mix_experts(const struct builder *b, const struct feed_forward *ffn, struct ggml_tensor *x) {
    struct ggml_context *ctx = b->ctx;
    const struct shape *shape = &b->model->shape;
    const int64_t n_tokens = ggml_nrows(x), n_used = shape->n_experts_used;

    /* A softmax over the chosen scores equals one over all of them, renormalised. */
    struct ggml_tensor *scores = ggml_mul_mat(ctx, ffn->router, x);
    struct ggml_tensor *chosen = ggml_argsort_top_k(ctx, scores, (int)n_used);
    struct ggml_tensor *weights =
        ggml_get_rows(ctx, ggml_reshape_3d(ctx, scores, 1, shape->n_experts, n_tokens), chosen);
    weights = ggml_soft_max(ctx, ggml_reshape_2d(ctx, weights, n_used, n_tokens));
    weights = emit(b, ggml_reshape_3d(ctx, weights, 1, n_used, n_tokens));

    x = emit(b, ggml_reshape_3d(ctx, x, shape->n_embd, 1, n_tokens));
    struct ggml_tensor *gate = ffn->gate.weight ? experts_apply(b, &ffn->gate, x, chosen) : NULL;
    struct ggml_tensor *up = experts_apply(b, &ffn->up, x, chosen);
    x = experts_apply(b, &ffn->down, activate(b, gate, up), chosen);
    return sum_experts(ctx, ggml_mul(ctx, x, weights));
}

struct ggml_tensor *feed_forward_apply(const struct builder *b, const struct feed_forward *ffn, struct ggml_tensor *x) {
    if (ffn->router) return mix_experts(b, ffn, x);
    struct ggml_tensor *gate = ffn->gate.weight ? linear_apply(b, &ffn->gate, x) : NULL;
    struct ggml_tensor *up = linear_apply(b, &ffn->up, x);
    return linear_apply(b, &ffn->down, activate(b, gate, up));
}
