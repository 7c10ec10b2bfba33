#include "arch/arch.h"

#include "model/loader.h"
#include "model/model.h"

static struct ggml_tensor *load_rope_factors(const struct llama_model *model, struct loader *loader, const char *name) {
    if (!loader_has(loader, name, "weight")) return NULL;
    return loader_vector(loader, name, "weight", model->shape.rope.n_dims / 2);
}

static void load_positions(struct llama_model *model, struct loader *loader) {
    if (model->arch->positions == POSITIONS_LEARNED) {
        model->position_embd = loader_matrix(loader, "position_embd", model->shape.n_embd, model->shape.n_ctx_train, 1);
        return;
    }
    model->rope_factors = load_rope_factors(model, loader, "rope_freqs");
    model->rope_factors_long = load_rope_factors(model, loader, "rope_factors_long");
    model->rope_factors_short = load_rope_factors(model, loader, "rope_factors_short");
}

static void load_decoder(struct llama_model *model, struct loader *loader) {
    const struct shape *shape = &model->shape;
    model->token_embd = loader_matrix(loader, "token_embd", shape->n_embd, shape->n_vocab, 1);
    load_positions(model, loader);

    for (int32_t i = 0; i < shape->n_blocks; i++) {
        struct block *block = &model->blocks[i];
        loader->block = i;
        block->attention_norm = norm_load(loader, model, "attn_norm", shape->n_embd);
        block->attention = attention_load(loader, model, i);
        block->ffn_norm = norm_load(loader, model, "ffn_norm", shape->n_embd);
        block->ffn = feed_forward_load(loader, model, i);
    }
    loader->block = NO_BLOCK;

    model->output_norm = norm_load(loader, model, "output_norm", shape->n_embd);
    const bool tied = !loader_has(loader, "output", "weight");
    model->output = tied ? (struct linear){.weight = model->token_embd}
                         : linear_load(loader, "output", shape->n_embd, shape->n_vocab, false);
}

static struct ggml_tensor *embed(const struct builder *b) {
    const struct llama_model *model = b->model;
    struct ggml_tensor *x = b->ids ? ggml_get_rows(b->ctx, model->token_embd, b->ids) : b->embeddings;
    if (!model->position_embd) return x;
    return ggml_add(b->ctx, x, ggml_get_rows(b->ctx, model->position_embd, b->tokens.positions));
}

static struct ggml_tensor *build_decoder(const struct builder *b) {
    const struct llama_model *model = b->model;
    struct ggml_tensor *x = embed(b);

    for (int32_t i = 0; i < model->shape.n_blocks; i++) {
        const struct block *block = &model->blocks[i];
        /* Of a token that gives no output, later tokens need only the last block's key and value. */
        const struct token_rows *rows = i + 1 < model->shape.n_blocks ? &b->tokens : &b->outputs;
        struct ggml_tensor *residual = rows->count > 0 ? select_rows(b, x, rows) : NULL;

        x = attention_apply(b, &block->attention, i, norm_apply(b, &block->attention_norm, x), rows);
        if (rows->count == 0) return NULL;
        residual = ggml_add(b->ctx, x, residual);

        x = feed_forward_apply(b, &block->ffn, norm_apply(b, &block->ffn_norm, residual));
        x = emit(b, ggml_format_name(ggml_add(b->ctx, x, residual), "l_out-%d", i));
    }

    x = ggml_set_name(norm_apply(b, &model->output_norm, x), "result_norm");
    return b->wants_logits ? ggml_set_name(linear_apply(b, &model->output, x), "result_output") : x;
}

const struct network decoder_network = {.load = load_decoder, .build = build_decoder};
