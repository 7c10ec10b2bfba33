#include "blocks/blocks.h"

#include "model/model.h"

static const struct {
    mixer_loader *load;
    mixer_builder *apply;
} mixers[] = {
    [MIXER_ATTENTION] = {attention_load, attention_apply},
    [MIXER_LATENT_ATTENTION] = {latent_attention_load, latent_attention_apply},
    [MIXER_SHORT_CONV] = {short_conv_load, short_conv_apply},
    [MIXER_DELTA_NET] = {delta_net_load, delta_net_apply},
    [MIXER_MAMBA] = {mamba_load, mamba_apply},
    [MIXER_MAMBA2] = {mamba2_load, mamba2_apply},
};

union mixer mixer_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    return mixers[model->shape.blocks[block].mixer].load(loader, model, block);
}

struct ggml_tensor *mixer_apply(const struct builder *b, const union mixer *mixer, int32_t block, struct ggml_tensor *x,
                                const struct token_rows *rows) {
    return mixers[b->model->shape.blocks[block].mixer].apply(b, mixer, block, x, rows);
}
