/* RWKV: a block mixes over time and then over channels, and remembers the last input of each half. */
#include "arch/arch.h"

#include "adapter/adapters.h"
#include "blocks/recurrent.h"
#include "model/loader.h"
#include "model/model.h"

enum { TIME_HALF, CHANNEL_HALF };

static struct channel_mix load_channel_mix(struct loader *loader, int64_t n_embd, const struct block_shape *block) {
    struct channel_mix mix = {.key_blend = loader_vector(loader, "channel_mix_lerp_k", "weight", n_embd)};
    mix.key = linear_load(loader, "channel_mix_key", n_embd, block->n_ff, false);
    mix.value = linear_load(loader, "channel_mix_value", block->n_ff, n_embd, false);
    if (block->mixer == MIXER_RWKV7) return mix;
    mix.receptance_blend = loader_vector(loader, "channel_mix_lerp_r", "weight", n_embd);
    mix.receptance = linear_load(loader, "channel_mix_receptance", n_embd, n_embd, false);
    return mix;
}

static void load(struct llama_model *model, struct loader *loader) {
    model->embedding = embedding_load(loader, model);
    for (int32_t i = 0; i < model->shape.n_blocks; i++) {
        struct block *block = &model->blocks[i];
        loader->block = i;
        block->norms = block_norms_load(loader, model);
        block->rwkv.time = time_mix_load(loader, model, i);
        block->rwkv.channels = load_channel_mix(loader, model->shape.n_embd, &model->shape.blocks[i]);
    }
    loader->block = NO_BLOCK;
    model->head = head_load(loader, model, "output_norm");
}

static struct ggml_tensor *mix_channels(const struct builder *b, const struct channel_mix *mix, struct ggml_tensor *x,
                                        struct ggml_tensor *change) {
    struct ggml_context *ctx = b->ctx;
    struct ggml_tensor *keys = linear_apply(b, &mix->key, blend(b, x, change, mix->key_blend));
    struct ggml_tensor *values = linear_apply(b, &mix->value, ggml_glu_split(ctx, keys, keys, GGML_GLU_OP_REGLU));
    if (!mix->receptance.weight) return values;
    struct ggml_tensor *gates = linear_apply(b, &mix->receptance, blend(b, x, change, mix->receptance_blend));
    return ggml_mul(ctx, values, ggml_sigmoid(ctx, gates));
}

/* What passes from block to block besides the residual stream. */
struct carried {
    struct ggml_tensor *taps; /* 1 and -1, so that a convolution gives each token's change */
    struct time_mix_inputs time;
};

static struct ggml_tensor *change_of(const struct builder *b, int32_t block, int half, struct ggml_tensor *taps,
                                     struct ggml_tensor *x) {
    const int64_t n_embd = b->model->shape.n_embd;
    struct ggml_tensor *states = block_states(b, block, half * n_embd, n_embd);
    return emit(b, ggml_state_conv(b->ctx, x, taps, states, b->state_slots));
}

static struct ggml_tensor *apply_block(const struct builder *b, int32_t i, struct ggml_tensor *x,
                                       const struct token_rows *rows, struct carried *carried) {
    const struct block *block = &b->model->blocks[i];
    carried->time.x = norm_apply(b, &block->norms.attention, x);
    carried->time.change = change_of(b, i, TIME_HALF, carried->taps, carried->time.x);
    x = emit(b, ggml_add(b->ctx, time_mix_apply(b, &block->rwkv.time, i, &carried->time), x));

    struct ggml_tensor *normalised = norm_apply(b, &block->norms.ffn, x);
    struct ggml_tensor *change = change_of(b, i, CHANNEL_HALF, carried->taps, normalised);
    if (rows->count == 0) return NULL;
    struct ggml_tensor *mixed =
        mix_channels(b, &block->rwkv.channels, select_rows(b, normalised, rows), select_rows(b, change, rows));
    const int32_t period = b->model->shape.halving_period;
    x = ggml_add(b->ctx, mixed, select_rows(b, x, rows));
    return block_output(b, i, period > 0 && (i + 1) % period == 0 ? scaled(b, x, 0.5f) : x);
}

static struct ggml_tensor *build(const struct builder *b) {
    const struct shape *shape = &b->model->shape;
    struct ggml_tensor *pair = ggml_scale_bias(b->ctx, ggml_arange(b->ctx, 0, 2, 1), -2, 1);
    struct carried carried = {.taps = emit(b, ggml_repeat_4d(b->ctx, pair, 2, shape->n_embd, 1, 1))};
    struct ggml_tensor *x = embedding_apply(b, &b->model->embedding);
    for (int32_t i = 0; i < shape->n_blocks; i++)
        x = apply_block(b, i, x, i + 1 < shape->n_blocks ? &b->tokens : &b->outputs, &carried);
    return b->outputs.count > 0 ? head_apply(b, &b->model->head, x) : NULL;
}

const struct network rwkv_network = {load, build};
