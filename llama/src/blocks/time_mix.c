/* The recurrent layers of RWKV-6 and RWKV-7. */
#include "blocks/recurrent.h"
#include "blocks/rwkv.h"

#include "model/loader.h"
#include "model/model.h"

static const float HEAD_NORM_EPSILON = 64e-5f, UNIT_EPSILON = 1e-12f;
static const float FASTEST_DECAY = 0.60653066f; /* exp(-1/2) */

enum { V6_DECAY, V6_KEY, V6_VALUE, V6_RECEPTANCE, V6_GATE };
enum { V7_RECEPTANCE, V7_DECAY, V7_KEY, V7_VALUE, V7_LEARNING_RATE, V7_GATE };

static struct low_rank load_low_rank(struct loader *loader, const char *down, const char *up, const char *bias,
                                     int64_t n_embd) {
    const int64_t rank = loader_size(loader, down, "weight", 1);
    struct low_rank pair = {.down = linear_load(loader, down, n_embd, rank, false)};
    pair.up = linear_load(loader, up, rank, n_embd, false);
    if (bias) pair.up.bias = loader_vector(loader, bias, "weight", n_embd);
    return pair;
}

static void load_v6(struct loader *loader, const struct shape *shape, struct time_mix *mix) {
    static const char *const blend_names[RWKV6_BLENDS] = {"time_mix_lerp_w", "time_mix_lerp_k", "time_mix_lerp_v",
                                                          "time_mix_lerp_r", "time_mix_lerp_g"};
    const int64_t n_embd = shape->n_embd, rank = loader_size(loader, "time_mix_w2", "weight", 0);
    if (loader_has(loader, blend_names[0], "weight")) {
        for (int i = 0; i < RWKV6_BLENDS; i++) mix->blends[i] = loader_vector(loader, blend_names[i], "weight", n_embd);
    } else {
        mix->blends[0] = loader_vectors(loader, "time_mix_lerp_fused", n_embd, RWKV6_BLENDS);
    }
    mix->offset_blend = loader_vector(loader, "time_mix_lerp_x", "weight", n_embd);
    mix->blend_offsets.down = linear_load(loader, "time_mix_w1", n_embd, RWKV6_BLENDS * rank, false);
    mix->blend_offsets.up.weight = loader_matrix(loader, "time_mix_w2", rank, n_embd, RWKV6_BLENDS);
    mix->decay = load_low_rank(loader, "time_mix_decay_w1", "time_mix_decay_w2", "time_mix_decay", n_embd);
    mix->gate = linear_load(loader, "time_mix_gate", n_embd, n_embd, false);
    mix->bonus =
        loader_floats(loader, "time_mix_first", "weight", shape->recurrence.key_size, shape->recurrence.n_heads);
}

static void load_v7(struct loader *loader, int64_t n_embd, int32_t block, struct time_mix *mix) {
    mix->blends[0] = loader_vectors(loader, "time_mix_lerp_fused", n_embd, RWKV7_BLENDS);
    mix->decay = load_low_rank(loader, "time_mix_w1", "time_mix_w2", "time_mix_w0", n_embd);
    mix->learning_rate = load_low_rank(loader, "time_mix_a1", "time_mix_a2", "time_mix_a0", n_embd);
    mix->small_gate = load_low_rank(loader, "time_mix_g1", "time_mix_g2", NULL, n_embd);
    if (block == 0) {
        loader_skip_matching(loader, "blk.0.time_mix_v[012].weight");
    } else {
        mix->first_value_share = load_low_rank(loader, "time_mix_v1", "time_mix_v2", "time_mix_v0", n_embd);
    }
    mix->removal_weights = loader_vector(loader, "time_mix_k_k", "weight", n_embd);
    mix->replacement_weights = loader_vector(loader, "time_mix_k_a", "weight", n_embd);
    mix->bonus = loader_vector(loader, "time_mix_r_k", "weight", n_embd);
}

struct time_mix time_mix_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const int64_t n_embd = model->shape.n_embd;
    struct time_mix mix = {0};
    if (model->shape.blocks[block].mixer == MIXER_RWKV6) {
        load_v6(loader, &model->shape, &mix);
    } else {
        load_v7(loader, n_embd, block, &mix);
    }
    mix.receptance = linear_load(loader, "time_mix_receptance", n_embd, n_embd, false);
    mix.key = linear_load(loader, "time_mix_key", n_embd, n_embd, false);
    mix.value = linear_load(loader, "time_mix_value", n_embd, n_embd, false);
    mix.norm.weight = loader_vector(loader, "time_mix_ln", "weight", n_embd);
    mix.norm.bias = loader_vector(loader, "time_mix_ln", "bias", n_embd);
    mix.output = linear_load(loader, "time_mix_output", n_embd, n_embd, false);
    return mix;
}

static struct ggml_tensor *blend_shares(const struct builder *b, const struct time_mix *mix, int input) {
    struct ggml_tensor *first = mix->blends[0];
    return mix->blends[1] ? mix->blends[input] : ggml_view_1d(b->ctx, first, first->ne[0], input * first->nb[3]);
}

typedef struct ggml_tensor *activation(struct ggml_context *ctx, struct ggml_tensor *x);

static struct ggml_tensor *low_rank_apply(const struct builder *b, const struct low_rank *pair, activation *between,
                                          struct ggml_tensor *x) {
    x = linear_apply(b, &pair->down, x);
    return linear_apply(b, &pair->up, between ? between(b->ctx, x) : x);
}

static struct ggml_tensor *as_heads(const struct builder *b, struct ggml_tensor *x) {
    return split_heads(b, x, b->model->shape.recurrence.key_size);
}

static struct ggml_tensor *read_own_value(const struct builder *b, const struct time_mix *mix,
                                          const struct ggml_state_scan_inputs *scan) {
    struct ggml_context *ctx = b->ctx;
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    struct ggml_tensor *bonus = ggml_reshape_2d(ctx, mix->bonus, sizes->key_size, sizes->n_heads);
    return ggml_mul(ctx, scan->v, ggml_sum_rows(ctx, ggml_mul(ctx, ggml_mul(ctx, scan->q, scan->k), bonus)));
}

static struct ggml_tensor *normalise_heads(const struct builder *b, const struct norm *norm, struct ggml_tensor *x) {
    x = join_heads(b, ggml_norm(b->ctx, x, HEAD_NORM_EPSILON));
    return ggml_add(b->ctx, ggml_mul(b->ctx, x, norm->weight), norm->bias);
}

/* The token itself decides how much of the change each input takes. */
static void blend_v6_inputs(const struct builder *b, const struct time_mix *mix, const struct time_mix_inputs *in,
                            struct ggml_tensor *x[RWKV6_BLENDS]) {
    struct ggml_context *ctx = b->ctx;
    const struct low_rank *pair = &mix->blend_offsets;
    const int64_t n_embd = b->model->shape.n_embd, n_tokens = b->tokens.count;
    struct ggml_tensor *codes =
        ggml_tanh(ctx, linear_apply(b, &pair->down, blend(b, in->x, in->change, mix->offset_blend)));
    struct ggml_tensor *offsets =
        linear_apply(b, &pair->up, ggml_permute(ctx, split_heads(b, codes, pair->up.weight->ne[0]), 0, 2, 1, 3));
    const size_t row_size = n_embd * sizeof(float);
    for (int i = 0; i < RWKV6_BLENDS; i++) {
        struct ggml_tensor *own = ggml_view_2d(ctx, offsets, n_embd, n_tokens, row_size, i * n_tokens * row_size);
        x[i] = blend(b, in->x, in->change, ggml_add(ctx, own, blend_shares(b, mix, i)));
    }
}

static struct ggml_tensor *mix_v6(const struct builder *b, const struct time_mix *mix, int32_t block,
                                  const struct time_mix_inputs *in) {
    struct ggml_context *ctx = b->ctx;
    struct ggml_tensor *x[RWKV6_BLENDS];
    blend_v6_inputs(b, mix, in, x);

    struct ggml_state_scan_inputs scan = {.decays_by_row = true, .reads_first = true};
    scan.q = as_heads(b, linear_apply(b, &mix->receptance, x[V6_RECEPTANCE]));
    scan.k = as_heads(b, linear_apply(b, &mix->key, x[V6_KEY]));
    scan.v = as_heads(b, linear_apply(b, &mix->value, x[V6_VALUE]));
    scan.log_decays = ggml_scale(ctx, ggml_exp(ctx, low_rank_apply(b, &mix->decay, ggml_tanh, x[V6_DECAY])), -1);
    struct ggml_tensor *read = scan_apply(b, block, scan);
    read = emit(b, normalise_heads(b, &mix->norm, ggml_add(ctx, read, read_own_value(b, mix, &scan))));
    return ggml_swiglu_split(ctx, linear_apply(b, &mix->gate, x[V6_GATE]), read);
}

static struct ggml_tensor *v7_values(const struct builder *b, const struct time_mix *mix, struct ggml_tensor *x,
                                     struct time_mix_inputs *in) {
    struct ggml_tensor *v = linear_apply(b, &mix->value, x);
    if (!mix->first_value_share.up.weight) return in->first_values = v;
    struct ggml_tensor *shares = ggml_sigmoid(b->ctx, low_rank_apply(b, &mix->first_value_share, NULL, x));
    return blend(b, v, ggml_sub(b->ctx, in->first_values, v), shares);
}

static struct ggml_tensor *mix_v7(const struct builder *b, const struct time_mix *mix, int32_t block,
                                  struct time_mix_inputs *in) {
    struct ggml_context *ctx = b->ctx;
    struct ggml_tensor *x[RWKV7_BLENDS];
    for (int i = 0; i < RWKV7_BLENDS; i++) x[i] = blend(b, in->x, in->change, blend_shares(b, mix, i));
    struct ggml_tensor *k = linear_apply(b, &mix->key, x[V7_KEY]);
    struct ggml_tensor *rates = ggml_sigmoid(ctx, low_rank_apply(b, &mix->learning_rate, NULL, x[V7_LEARNING_RATE]));
    struct ggml_tensor *decays = ggml_sigmoid(ctx, low_rank_apply(b, &mix->decay, ggml_tanh, x[V7_DECAY]));

    struct ggml_state_scan_inputs scan = {.decays_by_row = true, .log_decays = ggml_scale(ctx, decays, -FASTEST_DECAY)};
    scan.q = as_heads(b, linear_apply(b, &mix->receptance, x[V7_RECEPTANCE]));
    scan.k = as_heads(b, blend(b, k, ggml_sub(ctx, ggml_mul(ctx, k, rates), k), mix->replacement_weights));
    scan.v = as_heads(b, v7_values(b, mix, x[V7_VALUE], in));
    scan.probes = ggml_l2_norm(ctx, as_heads(b, ggml_mul(ctx, k, mix->removal_weights)), UNIT_EPSILON);
    scan.imprints = ggml_scale(ctx, ggml_mul(ctx, scan.probes, as_heads(b, rates)), -1);
    struct ggml_tensor *read = emit(b, normalise_heads(b, &mix->norm, scan_apply(b, block, scan)));
    read = emit(b, ggml_add(ctx, read, join_heads(b, read_own_value(b, mix, &scan))));
    return ggml_mul(ctx, read, low_rank_apply(b, &mix->small_gate, ggml_sigmoid, x[V7_GATE]));
}

struct ggml_tensor *time_mix_apply(const struct builder *b, const struct time_mix *mix, int32_t block,
                                   struct time_mix_inputs *inputs) {
    const bool is_v6 = b->model->shape.blocks[block].mixer == MIXER_RWKV6;
    return linear_apply(b, &mix->output, is_v6 ? mix_v6(b, mix, block, inputs) : mix_v7(b, mix, block, inputs));
}
