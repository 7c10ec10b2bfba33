#include "blocks/blocks.h"

#include "model/loader.h"
#include "model/model.h"

/* Added to the scores of the groups that were not chosen. */
static const float EXCLUDED = -1e30f;

struct experts experts_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const struct shape *shape = &model->shape;
    const int64_t n_embd = shape->n_embd, count = shape->experts.count;
    const int64_t n_ff = shape->experts.n_ff ? shape->experts.n_ff : shape->blocks[block].n_ff;

    struct experts experts = {.router.weight = loader_matrix(loader, "ffn_gate_inp", n_embd, count, 1)};
    if (loader_has(loader, "ffn_gate_inp", "bias"))
        experts.router.bias = loader_vector(loader, "ffn_gate_inp", "bias", count);
    if (loader_has(loader, "exp_probs_b", "bias"))
        experts.choice_bias = loader_vector(loader, "exp_probs_b", "bias", count);
    struct dense *stacks = &experts.stacks;
    if (loader_has(loader, "ffn_gate_up_exps", "weight")) {
        stacks->up = stack_load(loader, "ffn_gate_up_exps", n_embd, 2 * n_ff, count);
    } else {
        if (model->arch->gate != GATE_NONE) stacks->gate = stack_load(loader, "ffn_gate_exps", n_embd, n_ff, count);
        stacks->up = stack_load(loader, "ffn_up_exps", n_embd, n_ff, count);
    }
    stacks->down = stack_load(loader, "ffn_down_exps", n_ff, n_embd, count);
    return experts;
}

/* The values of each row of `x` {size, n} that `indices` {k, n} name. */
static struct ggml_tensor *pick(struct ggml_context *ctx, struct ggml_tensor *x, struct ggml_tensor *indices) {
    if (!x || !indices) return NULL;
    x = ggml_get_rows(ctx, ggml_reshape_3d(ctx, x, 1, x->ne[0], x->ne[1]), indices);
    return ggml_reshape_2d(ctx, x, indices->ne[0], indices->ne[1]);
}

/* Leaves only the best groups in the running. A group counts the sum of its `n_best` highest scores. */
static struct ggml_tensor *keep_best_groups(struct ggml_context *ctx, const struct experts_shape *sizes,
                                            struct ggml_tensor *scores, int n_best) {
    const int64_t n_tokens = ggml_nrows(scores), group_size = sizes->count / sizes->n_groups;
    struct ggml_tensor *groups = ggml_reshape_2d(ctx, scores, group_size, sizes->n_groups * n_tokens);
    struct ggml_tensor *merits =
        ggml_sum_rows(ctx, pick(ctx, groups, ggml_argsort_top_k(ctx, groups, GGML_MIN(n_best, (int)group_size))));
    struct ggml_tensor *order =
        ggml_argsort(ctx, ggml_reshape_2d(ctx, merits, sizes->n_groups, n_tokens), GGML_SORT_ORDER_DESC);
    struct ggml_tensor *ranks = ggml_argsort(ctx, ggml_cast(ctx, order, GGML_TYPE_F32), GGML_SORT_ORDER_ASC);
    ranks = ggml_reshape_2d(ctx, ggml_cast(ctx, ranks, GGML_TYPE_F32), 1, sizes->n_groups * n_tokens);
    struct ggml_tensor *is_out =
        ggml_clamp(ctx, ggml_scale_bias(ctx, ranks, 1, (float)(1 - sizes->n_groups_used)), 0, 1);
    return ggml_reshape_2d(ctx, ggml_add(ctx, groups, ggml_scale(ctx, is_out, EXCLUDED)), sizes->count, n_tokens);
}

/* Returns the weights {used, tokens} of the experts that it writes to `chosen`. */
static struct ggml_tensor *route(const struct builder *b, const struct experts *experts, struct ggml_tensor *x,
                                 struct ggml_tensor **chosen) {
    struct ggml_context *ctx = b->ctx;
    const struct experts_shape *sizes = &b->model->shape.experts;
    struct ggml_tensor *scores = linear_apply(b, &experts->router, x);

    /* A softmax over the chosen scores equals one over all of them, renormalised. */
    if (!sizes->sigmoid && sizes->renormalised && !experts->choice_bias && sizes->n_groups == 1) {
        *chosen = ggml_argsort_top_k(ctx, scores, sizes->n_used);
        return ggml_soft_max(ctx, pick(ctx, scores, *chosen));
    }
    struct ggml_tensor *shares = sizes->sigmoid ? ggml_sigmoid(ctx, scores) : ggml_soft_max(ctx, scores);
    struct ggml_tensor *ranked = experts->choice_bias ? ggml_add(ctx, shares, experts->choice_bias) : shares;
    if (sizes->n_groups > 1) {
        ranked = keep_best_groups(ctx, sizes, ranked, experts->choice_bias ? 2 : 1);
    } else if (!experts->choice_bias) {
        ranked = scores; /* where shares round to 0 or 1, these still differ */
    }
    *chosen = ggml_argsort_top_k(ctx, ranked, sizes->n_used);
    struct ggml_tensor *weights = pick(ctx, shares, *chosen);
    return sizes->renormalised ? ggml_div(ctx, weights, ggml_scale_bias(ctx, ggml_sum_rows(ctx, weights), 1, 1e-20f))
                               : weights;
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

struct ggml_tensor *experts_apply(const struct builder *b, const struct experts *experts, struct ggml_tensor *routed,
                                  struct ggml_tensor *x) {
    struct ggml_context *ctx = b->ctx;
    const struct shape *shape = &b->model->shape;
    const struct dense *stacks = &experts->stacks;
    const int64_t n_tokens = ggml_nrows(x);
    const bool weighs_input = b->model->arch->expert_weights == EXPERTS_WEIGH_INPUT;

    struct ggml_tensor *chosen;
    struct ggml_tensor *weights = scaled(b, route(b, experts, routed, &chosen), shape->experts.scale);
    weights = emit(b, ggml_reshape_3d(ctx, weights, 1, shape->experts.n_used, n_tokens));

    x = emit(b, ggml_reshape_3d(ctx, x, shape->n_embd, 1, n_tokens));
    struct ggml_tensor *gate = stacks->gate.weight ? stack_apply(b, &stacks->gate, x, chosen) : NULL;
    struct ggml_tensor *up = stack_apply(b, &stacks->up, x, chosen);
    /* The projections are linear, so weighing their results is weighing their input. */
    if (weighs_input && gate) gate = ggml_mul(ctx, gate, weights);
    if (weighs_input) up = ggml_mul(ctx, up, weights);
    x = stack_apply(b, &stacks->down, activate(b, gate, up), chosen);
    return sum_experts(ctx, weighs_input ? x : ggml_mul(ctx, x, weights));
}
