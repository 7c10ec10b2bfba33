#include "arch/arch.h"

#include "adapter/adapters.h"
#include "model/loader.h"
#include "model/model.h"

static void load(struct llama_model *model, struct loader *loader) {
    const int64_t n_embd = model->shape.n_embd;
    model->embedding = embedding_load(loader, model);
    for (int32_t i = 0; i < model->shape.n_blocks; i++) {
        struct block *block = &model->blocks[i];
        loader->block = i;
        block->mixer = mixer_load(loader, model, i);
        block->norms.after_attention = norm_load(loader, model, "attn_output_norm", n_embd);
        block->norms.ffn = norm_load(loader, model, "attn_norm_2|", n_embd);
        block->ffn = feed_forward_load(loader, model, i);
        block->norms.after_ffn = norm_load(loader, model, "layer_output_norm", n_embd);
    }
    loader->block = NO_BLOCK;
    model->head = head_load(loader, model, NULL);
}

static struct ggml_tensor *apply_block(const struct builder *b, int32_t i, struct ggml_tensor *x,
                                       const struct token_rows *rows) {
    const struct block *block = &b->model->blocks[i];
    struct ggml_tensor *input = select_rows(b, x, rows);
    x = norm_apply(b, &block->norms.after_attention,
                   ggml_add(b->ctx, mixer_apply(b, &block->mixer, i, x, rows), input));
    if (block->norms.ffn.is_active) x = norm_apply(b, &block->norms.ffn, ggml_add(b->ctx, x, input));
    x = ggml_add(b->ctx, feed_forward_apply(b, &block->ffn, x), x);
    return block_output(b, i, norm_apply(b, &block->norms.after_ffn, x));
}

/* Only encoders are wired so, and each of their micro-batches has outputs. */
static struct ggml_tensor *build(const struct builder *b) {
    const int32_t last = b->model->shape.n_blocks - 1;
    struct ggml_tensor *x = embedding_apply(b, &b->model->embedding);
    for (int32_t i = 0; i < last; i++) x = apply_block(b, i, x, &b->tokens);
    return head_apply(b, &b->model->head, apply_block(b, last, x, &b->outputs));
}

const struct network post_norm_network = {load, build};
