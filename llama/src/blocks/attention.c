#include "blocks/blocks.h"

#include <math.h>

#include "memory/kv_store.h"
#include "model/loader.h"
#include "model/model.h"

static void load_projections(struct loader *loader, const struct llama_model *model, int32_t block,
                             struct attention *attention) {
    const struct shape *shape = &model->shape;
    const struct block_shape *heads = &shape->blocks[block];
    const int64_t n_q = (int64_t)heads->n_head * heads->key_size * (shape->gates_attention ? 2 : 1);
    const int64_t n_k = (int64_t)heads->n_head_kv * heads->key_size,
                  n_v = (int64_t)heads->n_head_kv * heads->value_size;
    const int64_t n_qkv = n_q + n_k + n_v, n_embd = shape->n_embd;
    const bool biased = model->arch->needs_biases;

    if (loader_has(loader, "attn_qkv", "weight")) {
        attention->q = linear_load_part(loader, "attn_qkv", n_embd, (struct part){0, n_q, n_qkv}, biased);
        attention->k = linear_load_part(loader, "attn_qkv", n_embd, (struct part){n_q, n_k, n_qkv}, biased);
        attention->v = linear_load_part(loader, "attn_qkv", n_embd, (struct part){n_q + n_k, n_v, n_qkv}, biased);
        return;
    }
    attention->q = linear_load(loader, "attn_q", n_embd, n_q, biased);
    if (heads->cache_owner != block) {
        loader_skip(loader, "attn_k", "weight");
        loader_skip(loader, "attn_v", "weight");
        return;
    }
    attention->k = linear_load(loader, "attn_k", n_embd, n_k, biased);
    const bool values_are_keys = shape->normalises_values && !loader_has(loader, "attn_v", "weight");
    if (!values_are_keys) attention->v = linear_load(loader, "attn_v", n_embd, n_v, biased);
}

static struct norm load_qk_norm(struct loader *loader, const struct llama_model *model, const char *name,
                                const struct block_shape *heads, int64_t n_heads) {
    const struct arch *arch = model->arch;
    if (arch->qk_norm == QK_NORM_NONE || (arch->optional_qk_norm && !loader_has(loader, name, "weight"))) {
        return (struct norm){.is_active = model->shape.unweighted_qk_norm && heads->rotation != ROTATION_NONE};
    }
    if (arch->qk_norm == QK_NORM_WHOLE) return norm_load(loader, model, name, n_heads * heads->key_size);
    return norm_load_rows(loader, model, name, heads->key_size, arch->qk_norm == QK_NORM_EACH_HEAD ? n_heads : 1);
}

union mixer attention_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const struct block_shape *heads = &model->shape.blocks[block];
    struct attention attention = {0};
    load_projections(loader, model, block, &attention);
    attention.q_norm = load_qk_norm(loader, model, "attn_q_norm", heads, heads->n_head);
    if (heads->cache_owner == block) {
        attention.k_norm = load_qk_norm(loader, model, "attn_k_norm", heads, heads->n_head_kv);
    } else {
        loader_skip(loader, "attn_k_norm", "weight");
    }
    if (model->arch->needs_sinks) attention.sinks = loader_vector(loader, "attn_sinks", "weight", heads->n_head);
    const int64_t n_attended = (int64_t)heads->n_head * heads->value_size;
    attention.output = linear_load(loader, "attn_output", n_attended, model->shape.n_embd, model->arch->needs_biases);
    return (union mixer){.attention = attention};
}

static enum page_group group_of(const struct builder *b, int32_t owner) {
    const struct kv_store *windows = b->pages[PAGES_WINDOW].kv;
    return windows && kv_store_layer(windows, owner) ? PAGES_WINDOW : PAGES_WHOLE;
}

struct ggml_tensor *attend(const struct builder *b, int32_t block, struct attention_inputs given,
                           const struct token_rows *rows) {
    const struct shape *shape = &b->model->shape;
    const struct block_shape *heads = &shape->blocks[block];
    const enum page_group group = given.reads_source ? PAGES_SOURCE : group_of(b, heads->cache_owner);
    const struct pages *pages = &b->pages[group];
    const struct kv_layer *pools = kv_store_layer(pages->kv, heads->cache_owner);
    struct ggml_paged_attn_inputs inputs = {.q = given.q,
                                            .keys = pools->keys,
                                            .values = pools->values,
                                            .page_table = pages->table,
                                            .queries = rows->queries[group],
                                            .sinks = given.sinks,
                                            .position_biases = given.position_biases};
    /* Inputs travel to a device on every step, so this large one is left out where it can be. */
    if (heads->window || heads->chunk || shape->max_alibi_bias > 0 || given.position_biases)
        inputs.slot_positions = pages->slot_positions;
    if (heads->cache_owner == block && !given.reads_source) {
        inputs.keys = emit(b, ggml_paged_store(b->ctx, pools->keys, given.k, pages->slots, GGML_POOL_KEYS));
        inputs.values = emit(b, ggml_paged_store(b->ctx, pools->values, given.v, pages->slots, GGML_POOL_VALUES));
    }
    const struct ggml_paged_attn_params params = {
        .scale = shape->score_scale > 0 ? shape->score_scale : 1.0f / sqrtf((float)heads->key_size),
        .softcap = shape->score_cap,
        .max_bias = shape->max_alibi_bias,
        .window = heads->window,
        .chunk = heads->chunk,
    };
    return rows->count > 0 ? ggml_paged_attn(b->ctx, inputs, params) : NULL;
}

static struct ggml_tensor *project(const struct builder *b, const struct linear *linear, struct ggml_tensor *x) {
    const float limit = b->model->shape.qkv_limit;
    x = linear_apply(b, linear, x);
    return limit > 0 ? ggml_clamp(b->ctx, x, -limit, limit) : x;
}

/* Normalises and rotates queries or keys. A head is `stride` values of `x`, of which the first are taken. */
static struct ggml_tensor *prepare_heads(const struct builder *b, int32_t block, const struct norm *norm,
                                         struct ggml_tensor *x, int64_t stride, struct ggml_tensor *positions) {
    const int64_t size = b->model->shape.blocks[block].key_size;
    const bool spans_heads = b->model->arch->qk_norm == QK_NORM_WHOLE;
    x = split_heads(b, spans_heads ? norm_apply(b, norm, x) : x, stride);
    if (stride != size) x = columns(b, x, 0, size);
    return emit(b, rope_apply(b->ctx, b->rope, block, spans_heads ? x : norm_apply(b, norm, x), positions));
}

struct ggml_tensor *attention_apply(const struct builder *b, const union mixer *mixer, int32_t block,
                                    struct ggml_tensor *x, const struct token_rows *rows) {
    const struct attention *attention = &mixer->attention;
    const struct shape *shape = &b->model->shape;
    const struct block_shape *heads = &shape->blocks[block];
    const int64_t q_stride = shape->gates_attention ? 2 * heads->key_size : heads->key_size;

    struct ggml_tensor *projected = rows->count > 0 ? project(b, &attention->q, select_rows(b, x, rows)) : NULL;
    struct ggml_tensor *q = NULL, *k = NULL, *v = NULL;
    if (heads->cache_owner == block) {
        k = project(b, &attention->k, x);
        v = split_heads(b, attention->v.weight ? project(b, &attention->v, x) : k, heads->value_size);
        if (shape->normalises_values) v = emit(b, ggml_rms_norm(b->ctx, v, shape->norm_epsilon));
        k = prepare_heads(b, block, &attention->k_norm, k, heads->key_size, b->tokens.positions);
    }
    if (rows->count > 0) {
        q = prepare_heads(b, block, &attention->q_norm, projected, q_stride, rows->positions);
        if (heads->is_tempered) q = ggml_mul(b->ctx, q, rows->temperatures);
    }
    x = attend(b, block, (struct attention_inputs){q, k, v, .sinks = attention->sinks}, rows);
    if (rows->count == 0) return NULL;

    if (shape->gates_attention) {
        struct ggml_tensor *gates = columns(b, split_heads(b, projected, q_stride), heads->key_size, heads->key_size);
        x = ggml_mul(b->ctx, x, ggml_sigmoid(b->ctx, gates));
    }
    return linear_apply(b, &attention->output, join_heads(b, x));
}
