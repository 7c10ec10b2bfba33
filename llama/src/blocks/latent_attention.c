/* Multi-head latent attention. The cache holds one compressed vector for all heads: queries are projected into its
 * space, and results out of it. The rotated values lead a cached key, as everywhere, so that shifting finds them. */
#include "blocks/blocks.h"

#include "model/loader.h"
#include "model/model.h"

union mixer latent_attention_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const struct shape *shape = &model->shape;
    const struct latent_shape *sizes = &shape->latent;
    const int64_t n_head = shape->blocks[block].n_head, n_rotated = shape->rope.n_dims, n_embd = shape->n_embd;

    struct latent_attention latent = {0};
    if (sizes->q_rank > 0 && !loader_has(loader, "attn_q", "weight")) {
        latent.q_down = linear_load(loader, "attn_q_a", n_embd, sizes->q_rank, false);
        latent.q_norm = norm_load(loader, model, "attn_q_a_norm", sizes->q_rank);
        latent.q = linear_load(loader, "attn_q_b", sizes->q_rank, n_head * sizes->key_size, false);
    } else {
        latent.q = linear_load(loader, "attn_q", n_embd, n_head * sizes->key_size, false);
    }
    latent.kv_down = linear_load(loader, "attn_kv_a_mqa", n_embd, sizes->kv_rank + n_rotated, false);
    latent.kv_norm = norm_load(loader, model, "attn_kv_a_norm", sizes->kv_rank);
    const int64_t n_plain = sizes->key_size - n_rotated;
    if (sizes->caches_heads) {
        latent.kv_up = linear_load(loader, "attn_kv_b", sizes->kv_rank, n_head * (n_plain + sizes->value_size), false);
    } else {
        latent.k_up.weight = loader_matrix(loader, "attn_k_b", n_plain, sizes->kv_rank, n_head);
        latent.v_up.weight = loader_matrix(loader, "attn_v_b", sizes->kv_rank, sizes->value_size, n_head);
        loader_skip(loader, "attn_kv_b", "weight");
    }
    latent.output = linear_load(loader, "attn_output", n_head * sizes->value_size, n_embd, false);
    return (union mixer){.latent = latent};
}

/* Multiplies each head of `x` {size, heads, n} with its own matrix. */
static struct ggml_tensor *per_head(const struct builder *b, const struct linear *matrices, struct ggml_tensor *x) {
    return ggml_permute(b->ctx, linear_apply(b, matrices, ggml_permute(b->ctx, x, 0, 2, 1, 3)), 0, 2, 1, 3);
}

static struct ggml_tensor *make_queries(const struct builder *b, const struct latent_attention *latent, int32_t block,
                                        struct ggml_tensor *x, const struct token_rows *rows) {
    const struct shape *shape = &b->model->shape;
    const int64_t n_rotated = shape->rope.n_dims, n_plain = shape->latent.key_size - n_rotated;
    x = select_rows(b, x, rows);
    if (latent->q_down.weight) x = norm_apply(b, &latent->q_norm, linear_apply(b, &latent->q_down, x));
    x = split_heads(b, linear_apply(b, &latent->q, x), shape->latent.key_size);
    struct ggml_tensor *rotated =
        rope_apply(b->ctx, b->rope, block, columns(b, x, n_plain, n_rotated), rows->positions);
    x = columns(b, x, 0, n_plain);
    return ggml_concat(b->ctx, rotated, latent->k_up.weight ? per_head(b, &latent->k_up, x) : x, 0);
}

/* Attends with every head's own keys and values, which `compressed` expands to. */
static struct ggml_tensor *attend_expanded(const struct builder *b, const struct latent_attention *latent,
                                           int32_t block, struct ggml_tensor *q, struct ggml_tensor *rotated,
                                           struct ggml_tensor *compressed, const struct token_rows *rows) {
    const struct block_shape *heads = &b->model->shape.blocks[block];
    const int64_t n_rotated = b->model->shape.rope.n_dims, n_plain = heads->key_size - n_rotated;
    struct ggml_tensor *kv =
        split_heads(b, linear_apply(b, &latent->kv_up, join_heads(b, compressed)), n_plain + heads->value_size);
    rotated = ggml_repeat_4d(b->ctx, rotated, n_rotated, heads->n_head, b->tokens.count, 1);
    struct attention_inputs inputs = {.q = q, .k = ggml_concat(b->ctx, rotated, columns(b, kv, 0, n_plain), 0)};
    inputs.v = columns(b, kv, n_plain, heads->value_size);
    return attend(b, block, inputs, rows);
}

struct ggml_tensor *latent_attention_apply(const struct builder *b, const union mixer *mixer, int32_t block,
                                           struct ggml_tensor *x, const struct token_rows *rows) {
    const struct latent_attention *latent = &mixer->latent;
    const int64_t rank = b->model->shape.latent.kv_rank, n_rotated = b->model->shape.rope.n_dims;

    struct ggml_tensor *down = split_heads(b, linear_apply(b, &latent->kv_down, x), rank + n_rotated);
    struct ggml_tensor *v = norm_apply(b, &latent->kv_norm, columns(b, down, 0, rank));
    struct ggml_tensor *k = rope_apply(b->ctx, b->rope, block, columns(b, down, rank, n_rotated), b->tokens.positions);
    struct ggml_tensor *q = rows->count > 0 ? make_queries(b, latent, block, x, rows) : NULL;
    x = latent->kv_up.weight
            ? attend_expanded(b, latent, block, q, k, v, rows)
            : attend(b, block, (struct attention_inputs){q, ggml_concat(b->ctx, k, v, 0), .v = v}, rows);
    if (rows->count == 0) return NULL;
    if (latent->v_up.weight) x = ggml_cont(b->ctx, per_head(b, &latent->v_up, x));
    return linear_apply(b, &latent->output, join_heads(b, x));
}
