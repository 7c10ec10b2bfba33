/* T5. The encoder attends through the source's pages, and leaves in them the keys and values for cross-attention. */
#include "arch/arch.h"

#include <math.h>

#include "adapter/adapters.h"
#include "model/loader.h"
#include "model/model.h"

static const struct token_rows no_rows = {0};

static struct t5_attention load_attention(struct loader *loader, const struct llama_model *model, bool is_cross) {
    static const char *const names[2][5] = {
        {"attn_norm", "attn_q", "attn_k", "attn_v", "attn_o"},
        {"cross_attn_norm", "cross_attn_q", "cross_attn_k", "cross_attn_v", "cross_attn_o"},
    };
    const char *const *name = names[is_cross];
    const struct block_shape *heads = &model->shape.blocks[loader->block];
    const int64_t n_embd = model->shape.n_embd, n_head = heads->n_head, n_head_kv = heads->n_head_kv;
    struct t5_attention attention = {.norm = norm_load(loader, model, *name++, n_embd)};
    attention.q = linear_load(loader, *name++, n_embd, n_head * heads->key_size, false);
    attention.k = linear_load(loader, *name++, n_embd, n_head_kv * heads->key_size, false);
    attention.v = linear_load(loader, *name++, n_embd, n_head_kv * heads->value_size, false);
    attention.output = linear_load(loader, *name, n_head * heads->value_size, n_embd, false);
    return attention;
}

static struct t5_half load_half(struct loader *loader, const struct llama_model *model) {
    const struct shape *shape = &model->shape;
    const struct block_shape *block = &shape->blocks[loader->block];
    struct t5_half half = {.self = load_attention(loader, model, false)};
    if (loader->block == 0 || loader_has(loader, "attn_rel_b", "weight"))
        half.self.position_biases = loader_matrix(loader, "attn_rel_b", block->n_head, shape->t5.n_buckets, 1);
    half.ffn_norm = norm_load(loader, model, "ffn_norm", shape->n_embd);
    if (loader_has(loader, "ffn_gate", "weight"))
        half.ffn.gate = linear_load(loader, "ffn_gate", shape->n_embd, block->n_ff, false);
    half.ffn.up = linear_load(loader, "ffn_up", shape->n_embd, block->n_ff, false);
    half.ffn.down = linear_load(loader, "ffn_down", block->n_ff, shape->n_embd, false);
    return half;
}

static void load(struct llama_model *model, struct loader *loader) {
    struct shape *shape = &model->shape;
    model->embedding = embedding_load(loader, model);
    loader->stack = "enc.";
    for (loader->block = 0; loader->block < shape->t5.n_encoding; loader->block++)
        model->blocks[loader->block].t5.encoder = load_half(loader, model);
    loader->stack = "dec.";
    for (loader->block = 0; loader->block < shape->t5.n_decoding; loader->block++) {
        model->blocks[loader->block].t5.decoder = load_half(loader, model);
        model->blocks[loader->block].t5.cross = load_attention(loader, model, true);
        loader_skip(loader, "cross_attn_rel_b", "weight");
    }
    loader->stack = NULL;
    loader->block = NO_BLOCK;
    if (model->arch->encodes_source) model->source_norm = norm_load(loader, model, "enc.output_norm", shape->n_embd);
    model->head = head_load(loader, model, model->arch->encodes_source ? "dec.output_norm" : "enc.output_norm");
    if (shape->t5.scales_tied_head && !loader_has(loader, "output", "weight"))
        shape->logit_scale = 1 / sqrtf((float)shape->n_embd);
}

/* One of the two stacks, on its way through the blocks. */
struct pass {
    struct ggml_tensor *buckets;      /* for each offset */
    struct ggml_tensor *first_biases; /* {offsets, heads} */
};

static struct pass start_pass(const struct builder *b, const int32_t *buckets) {
    return (struct pass){.buckets = graph_indices(b->graph, buckets, T5_OFFSETS, 1)};
}

static struct ggml_tensor *biases_of(const struct builder *b, struct pass *pass, struct ggml_tensor *table) {
    if (!table) return pass->first_biases;
    struct ggml_tensor *biases = ggml_cont(b->ctx, ggml_transpose(b->ctx, table_apply(b, table, pass->buckets)));
    if (!pass->first_biases) pass->first_biases = biases;
    return emit(b, biases);
}

static struct attention_inputs keys_and_values(const struct builder *b, const struct t5_attention *attention,
                                               int32_t block, struct ggml_tensor *x) {
    const struct block_shape *heads = &b->model->shape.blocks[block];
    struct ggml_tensor *k = linear_apply(b, &attention->k, x), *v = linear_apply(b, &attention->v, x);
    return (struct attention_inputs){.k = split_heads(b, k, heads->key_size),
                                     .v = split_heads(b, v, heads->value_size)};
}

/* `x` and `normalised` have only the `rows`. */
static struct ggml_tensor *add_attended(const struct builder *b, const struct t5_attention *attention, int32_t block,
                                        struct attention_inputs inputs, struct ggml_tensor *x,
                                        struct ggml_tensor *normalised, const struct token_rows *rows) {
    inputs.q = split_heads(b, linear_apply(b, &attention->q, normalised), b->model->shape.blocks[block].key_size);
    return emit(
        b, ggml_add(b->ctx, linear_apply(b, &attention->output, join_heads(b, attend(b, block, inputs, rows))), x));
}

static struct ggml_tensor *attend_to_self(const struct builder *b, struct pass *pass, const struct t5_attention *self,
                                          int32_t block, struct ggml_tensor *x, const struct token_rows *rows) {
    struct ggml_tensor *normalised = norm_apply(b, &self->norm, x);
    struct attention_inputs inputs = keys_and_values(b, self, block, normalised);
    if (rows->count == 0) return attend(b, block, inputs, rows);
    inputs.position_biases = biases_of(b, pass, self->position_biases);
    return add_attended(b, self, block, inputs, select_rows(b, x, rows), select_rows(b, normalised, rows), rows);
}

static struct ggml_tensor *feed_forward(const struct builder *b, const struct t5_half *half, struct ggml_tensor *x) {
    struct ggml_tensor *normalised = norm_apply(b, &half->ffn_norm, x);
    struct ggml_tensor *branch =
        half->ffn.gate.weight
            ? dense_apply(b, &half->ffn, normalised)
            : linear_apply(b, &half->ffn.down, ggml_relu(b->ctx, linear_apply(b, &half->ffn.up, normalised)));
    return ggml_add(b->ctx, branch, x);
}

static struct ggml_tensor *encode(const struct builder *b, struct ggml_tensor *x) {
    const struct llama_model *model = b->model;
    struct pass pass = start_pass(b, model->shape.t5.encoder_buckets);
    for (int32_t i = 0; i < model->shape.t5.n_encoding; i++) {
        const struct t5_half *half = &model->blocks[i].t5.encoder;
        x = feed_forward(b, half, attend_to_self(b, &pass, &half->self, i, x, &b->tokens));
    }
    if (!b->is_encoding) return head_apply(b, &model->head, select_rows(b, x, &b->outputs));

    x = norm_apply(b, &model->source_norm, x);
    for (int32_t i = 0; i < model->shape.t5.n_decoding; i++)
        attend(b, i, keys_and_values(b, &model->blocks[i].t5.cross, i, x), &no_rows);
    return select_rows(b, x, &b->outputs);
}

static struct ggml_tensor *decode(const struct builder *b, struct ggml_tensor *x) {
    const struct t5_shape *sizes = &b->model->shape.t5;
    struct pass pass = start_pass(b, sizes->decoder_buckets);
    for (int32_t i = 0; i < sizes->n_decoding; i++) {
        const struct t5_block *block = &b->model->blocks[i].t5;
        const struct token_rows *rows = i + 1 < sizes->n_decoding ? &b->tokens : &b->outputs;
        x = attend_to_self(b, &pass, &block->decoder.self, i, x, rows);
        if (rows->count == 0) return NULL;
        x = add_attended(b, &block->cross, i, (struct attention_inputs){.reads_source = true}, x,
                         norm_apply(b, &block->cross.norm, x), rows);
        x = block_output(b, i, feed_forward(b, &block->decoder, x));
    }
    return head_apply(b, &b->model->head, x);
}

static struct ggml_tensor *build(const struct builder *b) {
    struct ggml_tensor *x = embedding_apply(b, &b->model->embedding);
    return b->is_encoding || b->model->arch->is_encoder ? encode(b, x) : decode(b, x);
}

const struct network t5_network = {load, build};
