#include "arch/gemma4.h"

#include <math.h>

#include "adapter/adapters.h"
#include "model/loader.h"
#include "model/model.h"

static struct gemma4_block load_extras(const struct llama_model *model, struct loader *loader, int32_t i) {
    const int64_t n_embd = model->shape.n_embd, n_input = model->shape.n_embd_per_block;
    struct gemma4_block block = {0};
    if (model->shape.experts.count > 0 && loader_has(loader, "ffn_gate_inp", "weight")) {
        block.experts = experts_load(loader, model, i);
        block.router_scale = loader_vector(loader, "ffn_gate_inp", "scale", n_embd);
        block.after_dense = norm_load(loader, model, "post_ffw_norm_1", n_embd);
        block.before_experts = norm_load(loader, model, "pre_ffw_norm_2", n_embd);
        block.after_experts = norm_load(loader, model, "post_ffw_norm_2", n_embd);
    }
    if (n_input > 0) {
        block.input_gate = linear_load(loader, "inp_gate", n_embd, n_input, false);
        block.input_projection = linear_load(loader, "proj", n_input, n_embd, false);
        block.after_input = norm_load(loader, model, "post_norm", n_embd);
    }
    if (loader_has(loader, "layer_output_scale", "weight")) {
        block.output_scale = loader_vector(loader, "layer_output_scale", "weight", 1);
    }
    return block;
}

static void load(struct llama_model *model, struct loader *loader) {
    const struct shape *shape = &model->shape;
    const int64_t n_inputs = (int64_t)shape->n_embd_per_block * shape->n_blocks;
    model->embedding = embedding_load(loader, model);
    if (n_inputs > 0) {
        model->block_inputs.table = loader_matrix(loader, "per_layer_token_embd", n_inputs, shape->n_vocab, 1);
        model->block_inputs.projection = linear_load(loader, "per_layer_model_proj", shape->n_embd, n_inputs, false);
        model->block_inputs.norm = norm_load(loader, model, "per_layer_proj_norm", shape->n_embd_per_block);
    }
    for (int32_t i = 0; i < shape->n_blocks; i++) {
        struct block *block = &model->blocks[i];
        loader->block = i;
        block->norms = block_norms_load(loader, model);
        block->mixer = mixer_load(loader, model, i);
        block->ffn.dense = dense_load(loader, model, "", shape->blocks[i].n_ff);
        block->gemma4 = load_extras(model, loader, i);
    }
    loader->block = NO_BLOCK;
    model->head = head_load(loader, model, "output_norm");
}

/* Returns {all blocks' inputs, tokens}. Embeddings given in place of ids have only the projected share. */
static struct ggml_tensor *block_inputs_apply(const struct builder *b, struct ggml_tensor *x) {
    const struct block_inputs *inputs = &b->model->block_inputs;
    const struct shape *shape = &b->model->shape;
    x = scaled(b, linear_apply(b, &inputs->projection, x), 1 / sqrtf((float)shape->n_embd));
    x = join_heads(b, norm_apply(b, &inputs->norm, split_heads(b, x, shape->n_embd_per_block)));
    if (!b->ids) return x;
    struct ggml_tensor *own = scaled(b, table_apply(b, inputs->table, b->ids), sqrtf((float)shape->n_embd_per_block));
    return emit(b, scaled(b, ggml_add(b->ctx, x, own), (float)M_SQRT1_2));
}

static struct ggml_tensor *feed_forward(const struct builder *b, const struct block *block, struct ggml_tensor *x) {
    const struct gemma4_block *extras = &block->gemma4;
    const struct shape *shape = &b->model->shape;
    struct ggml_tensor *dense = dense_apply(b, &block->ffn.dense, norm_apply(b, &block->norms.ffn, x));
    if (!extras->router_scale) return dense;

    struct ggml_tensor *routed = ggml_mul(b->ctx, ggml_rms_norm(b->ctx, x, shape->norm_epsilon), extras->router_scale);
    routed = scaled(b, routed, 1 / sqrtf((float)shape->n_embd));
    x = experts_apply(b, &extras->experts, routed, norm_apply(b, &extras->before_experts, x));
    return ggml_add(b->ctx, norm_apply(b, &extras->after_dense, dense), norm_apply(b, &extras->after_experts, x));
}

static struct ggml_tensor *finish_block(const struct builder *b, int32_t i, struct ggml_tensor *x,
                                        struct ggml_tensor *inputs) {
    const struct block *block = &b->model->blocks[i];
    const struct gemma4_block *extras = &block->gemma4;
    const int64_t n_input = b->model->shape.n_embd_per_block;
    x = ggml_add(b->ctx, norm_apply(b, &block->norms.after_ffn, feed_forward(b, block, x)), x);
    if (n_input > 0) {
        struct ggml_tensor *gated =
            ggml_geglu_split(b->ctx, linear_apply(b, &extras->input_gate, x), columns(b, inputs, i * n_input, n_input));
        x = ggml_add(b->ctx, norm_apply(b, &extras->after_input, linear_apply(b, &extras->input_projection, gated)), x);
    }
    return block_output(b, i, extras->output_scale ? ggml_mul(b->ctx, x, extras->output_scale) : x);
}

static struct ggml_tensor *build(const struct builder *b) {
    const struct llama_model *model = b->model;
    const struct shape *shape = &model->shape;
    struct ggml_tensor *x = embedding_apply(b, &model->embedding);
    struct ggml_tensor *inputs = shape->n_embd_per_block > 0 ? block_inputs_apply(b, x) : NULL;

    /* Blocks that borrow their cache come last, and need only the tokens that give an output. */
    struct token_rows rows = b->tokens;
    for (int32_t i = 0; i < shape->n_blocks; i++) {
        const struct block *block = &model->blocks[i];
        if (i + 1 == shape->n_caches) rows = b->outputs;
        struct ggml_tensor *attended =
            mixer_apply(b, &block->mixer, i, norm_apply(b, &block->norms.attention, x), &rows);
        if (rows.count == 0) return NULL;
        x = ggml_add(b->ctx, norm_apply(b, &block->norms.after_attention, attended), select_rows(b, x, &rows));
        if (inputs) inputs = select_rows(b, inputs, &rows);
        rows.indices = NULL;
        x = finish_block(b, i, x, inputs);
    }
    return head_apply(b, &model->head, x);
}

const struct network gemma4_network = {load, build};
