#include "blocks/blocks.h"

#include <math.h>

#include "memory/kv_store.h"
#include "model/loader.h"
#include "model/model.h"

/* Rows `first` to `first + count` of attn_qkv. Splitting it while loading leaves one way to build the graph. */
static struct linear load_part_of_qkv(struct loader *loader, int64_t n_in, struct part part, bool needs_bias) {
    loader->part = part;
    const struct linear linear = linear_load(loader, "attn_qkv", n_in, part.count, needs_bias);
    loader->part = (struct part){0};
    return linear;
}

struct attention attention_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const struct shape *shape = &model->shape;
    const struct block_shape *heads = &shape->blocks[block];
    const int64_t n_q = (int64_t)heads->n_head * shape->key_size, n_k = (int64_t)heads->n_head_kv * shape->key_size;
    const int64_t n_v = (int64_t)heads->n_head_kv * shape->value_size, n_qkv = n_q + n_k + n_v;
    const bool needs_bias = model->arch->needs_biases;

    struct attention attention = {0};
    if (loader_has(loader, "attn_qkv", "weight")) {
        attention.q = load_part_of_qkv(loader, shape->n_embd, (struct part){0, n_q, n_qkv}, needs_bias);
        attention.k = load_part_of_qkv(loader, shape->n_embd, (struct part){n_q, n_k, n_qkv}, needs_bias);
        attention.v = load_part_of_qkv(loader, shape->n_embd, (struct part){n_q + n_k, n_v, n_qkv}, needs_bias);
    } else {
        attention.q = linear_load(loader, "attn_q", shape->n_embd, n_q, needs_bias);
        attention.k = linear_load(loader, "attn_k", shape->n_embd, n_k, needs_bias);
        attention.v = linear_load(loader, "attn_v", shape->n_embd, n_v, needs_bias);
    }
    if (model->arch->qk_norm) {
        attention.q_norm = norm_load(loader, model, "attn_q_norm", shape->key_size);
        attention.k_norm = norm_load(loader, model, "attn_k_norm", shape->key_size);
    }
    const int64_t n_attended = (int64_t)heads->n_head * shape->value_size;
    attention.output = linear_load(loader, "attn_output", n_attended, shape->n_embd, needs_bias);
    return attention;
}

static struct ggml_tensor *split_heads(const struct builder *b, struct ggml_tensor *x, int64_t head_size) {
    return x ? emit(b, ggml_reshape_3d(b->ctx, x, head_size, x->ne[0] / head_size, x->ne[1])) : NULL;
}

struct ggml_tensor *attention_apply(const struct builder *b, const struct attention *attention, int32_t block,
                                    struct ggml_tensor *x, const struct token_rows *rows) {
    struct ggml_context *ctx = b->ctx;
    const struct shape *shape = &b->model->shape;
    const struct kv_layer *pools = &b->kv->layers[block];
    const bool attends = rows->count > 0;

    struct ggml_tensor *q = attends ? linear_apply(b, &attention->q, select_rows(b, x, rows)) : NULL;
    struct ggml_tensor *k = linear_apply(b, &attention->k, x);
    struct ggml_tensor *v = linear_apply(b, &attention->v, x);
    q = split_heads(b, q, shape->key_size);
    k = split_heads(b, k, shape->key_size);
    v = split_heads(b, v, shape->value_size);

    if (attends) q = norm_apply(b, &attention->q_norm, q);
    k = norm_apply(b, &attention->k_norm, k);
    if (attends) q = emit(b, rope_apply(ctx, b->rope, q, rows->positions));
    k = emit(b, rope_apply(ctx, b->rope, k, b->tokens.positions));

    struct ggml_paged_attn_inputs inputs = {.q = q, .page_table = b->page_table, .queries = rows->queries};
    inputs.keys = emit(b, ggml_paged_store(ctx, pools->keys, k, b->slots, GGML_POOL_KEYS));
    inputs.values = emit(b, ggml_paged_store(ctx, pools->values, v, b->slots, GGML_POOL_VALUES));
    if (!attends) return NULL;

    const struct ggml_paged_attn_params params = {.scale = 1.0f / sqrtf((float)shape->key_size)};
    x = ggml_paged_attn(ctx, inputs, params);
    x = ggml_reshape_2d(ctx, x, (int64_t)shape->value_size * shape->blocks[block].n_head, rows->count);
    return linear_apply(b, &attention->output, x);
}
