#include "blocks/blocks.h"

#include "model/loader.h"
#include "model/model.h"

static struct ggml_tensor *load_rope_factors(struct loader *loader, const struct shape *shape, const char *name) {
    return loader_has(loader, name, "weight") ? loader_vector(loader, name, "weight", shape->rope.n_dims / 2) : NULL;
}

struct embedding embedding_load(struct loader *loader, const struct llama_model *model) {
    const struct shape *shape = &model->shape;
    struct embedding embedding = {.tokens = loader_matrix(loader, "token_embd", shape->n_embd, shape->n_vocab, 1)};
    if (model->arch->positions == POSITIONS_LEARNED || loader_has(loader, "position_embd", "weight")) {
        embedding.positions = loader_matrix(loader, "position_embd", shape->n_embd, shape->n_ctx_train, 1);
    }
    if (loader_has(loader, "token_types", "weight")) {
        embedding.token_types =
            loader_matrix(loader, "token_types", shape->n_embd, loader_size(loader, "token_types", "weight", 1), 1);
    }
    if (model->arch->norms_embedding) embedding.norm = norm_load(loader, model, "token_embd_norm", shape->n_embd);
    embedding.rope_factors = load_rope_factors(loader, shape, "rope_freqs");
    embedding.rope_long = load_rope_factors(loader, shape, "rope_factors_long");
    embedding.rope_short = load_rope_factors(loader, shape, "rope_factors_short");
    return embedding;
}

struct ggml_tensor *embedding_apply(const struct builder *b, const struct embedding *embedding) {
    struct ggml_tensor *x = b->ids ? table_apply(b, embedding->tokens, b->ids) : b->embeddings;
    /* Given embeddings skip a factor that follows from the width, but not one that the file states. */
    if (b->ids || !b->model->arch->scales_embedding) x = scaled(b, x, b->model->shape.embedding_scale);
    if (embedding->token_types) x = ggml_add(b->ctx, x, table_apply(b, embedding->token_types, b->token_types));
    if (embedding->positions) x = ggml_add(b->ctx, x, table_apply(b, embedding->positions, b->tokens.positions));
    return norm_apply(b, &embedding->norm, x);
}
