#include "arch/arch.h"

#include "adapter/adapters.h"
#include "model/loader.h"
#include "model/model.h"

static bool feeds_forward(const struct block_shape *block) { return block->n_ff > 0 || block->has_experts; }

static void load(struct llama_model *model, struct loader *loader) {
    model->embedding = embedding_load(loader, model);
    for (int32_t i = 0; i < model->shape.n_blocks; i++) {
        struct block *block = &model->blocks[i];
        loader->block = i;
        block->norms = block_norms_load(loader, model);
        block->mixer = mixer_load(loader, model, i);
        if (feeds_forward(&model->shape.blocks[i])) block->ffn = feed_forward_load(loader, model, i);
    }
    loader->block = NO_BLOCK;
    model->head = head_load(loader, model, model->arch->output_norm ? model->arch->output_norm : "output_norm");
}

static struct ggml_tensor *add_branch(const struct builder *b, struct ggml_tensor *residual, const struct norm *norm,
                                      struct ggml_tensor *branch) {
    return ggml_add(b->ctx, scaled(b, norm_apply(b, norm, branch), b->model->shape.residual_scale), residual);
}

static struct ggml_tensor *apply_block(const struct builder *b, int32_t i, struct ggml_tensor *x,
                                       const struct token_rows *rows) {
    const struct block *block = &b->model->blocks[i];
    const struct block_norms *norms = &block->norms;
    struct ggml_tensor *input = rows->count > 0 ? select_rows(b, x, rows) : NULL;
    struct ggml_tensor *normalised = norm_apply(b, &norms->attention, x);
    x = mixer_apply(b, &block->mixer, i, normalised, rows);
    if (rows->count == 0) return NULL;
    struct ggml_tensor *residual = emit(b, add_branch(b, input, &norms->after_attention, x));
    if (!feeds_forward(&b->model->shape.blocks[i])) return block_output(b, i, residual);

    if (norms->attention.is_active && !norms->ffn.is_active) {
        x = select_rows(b, normalised, rows);
    } else {
        x = norm_apply(b, &norms->ffn, b->model->shape.is_parallel ? input : residual);
    }
    return block_output(b, i, add_branch(b, residual, &norms->after_ffn, feed_forward_apply(b, &block->ffn, x)));
}

static struct ggml_tensor *build(const struct builder *b) {
    const int32_t last = b->model->shape.n_blocks - 1;
    struct ggml_tensor *x = embedding_apply(b, &b->model->embedding);
    for (int32_t i = 0; i < last; i++) x = apply_block(b, i, x, &b->tokens);
    /* Of a token that gives no output, later tokens need only what the last block remembers. */
    x = apply_block(b, last, x, &b->outputs);
    return b->outputs.count > 0 ? head_apply(b, &b->model->head, x) : NULL;
}

const struct network pre_norm_network = {load, build};
