/* The marks and adjustments of the families that have an encoder. */
#include "convert/adjustments.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "convert/json_file.h"
#include "convert/pooling.h"
#include "convert/settings.h"

bool has_alibi(const json_t *settings) { return setting_is(settings, "position_embedding_type", "alibi"); }

bool has_expert_period(const json_t *settings) { return json_whole_or(setting(settings, "moe_every_n_layers"), 0) > 0; }

bool is_encoder_model(const json_t *settings) {
    const char *model_class = json_string_value(json_array_get(setting(settings, "architectures"), 0));
    return model_class && fnmatch("*EncoderModel", model_class, 0) == 0;
}

/* Its positions start after the padding token's id. */
bool describe_roberta(struct model_config *config) {
    const json_int_t padding = json_whole_or(setting(config->settings, "pad_token_id"), 0);
    if (padding < 0 || padding >= config->sizes[DIM_CONTEXT] - 1) {
        return ggml_set_error(GGML_ERROR_INVALID, "pad_token_id leaves no position");
    }
    config->n_skipped_positions = padding + 1;
    config->sizes[DIM_CONTEXT] -= config->n_skipped_positions;
    return true;
}

bool describe_neo_bert(struct model_config *config) {
    config->sizes[DIM_FFN] = GGML_PAD(2 * config->sizes[DIM_FFN] / 3, 8);
    return config_set_count(config, "pooling_type", POOLING_FIRST);
}

bool describe_nomic_experts(struct model_config *config) {
    uint32_t period;
    if (!setting_count(config->settings, "moe_every_n_layers", SETTING_REQUIRED, CONFIG_MAX_BLOCKS, &period))
        return false;
    for (uint32_t i = 0; i < config->n_blocks; i++)
        config->blocks[i].kinds = IN_ATTENTION | (i % period == 1 ? IN_EXPERTS : IN_DENSE);
    return config_set_count(config, "moe_every_n_layers", period);
}

/* The first T5, whose head is tied, scales the head's input. transformers 5 ties them all, and says so apart. */
static bool scales_t5_head(const struct model_config *config) {
    const json_t *stated = setting(config->settings, "scale_decoder_outputs");
    return stated ? json_is_true(stated)
                  : config->tied_embeddings && !setting_is(config->settings, "model_type", "mt5");
}

bool describe_t5(struct model_config *config) {
    const json_t *root = config->settings;
    const uint32_t n_encoding = config->n_blocks;
    uint32_t n_decoding = 0;
    if (!setting_count(root, "relative_attention_num_buckets", SETTING_REQUIRED, CONFIG_MAX_HEADS,
                       &config->sizes[DIM_BUCKETS]) ||
        (!config->arch->is_encoder &&
         !setting_count(root, "num_decoder_layers", n_encoding, CONFIG_MAX_BLOCKS, &n_decoding))) {
        return false;
    }
    free(config->blocks);
    config->n_blocks = GGML_MAX(n_encoding, n_decoding);
    config->blocks = ggml_heap_alloc(config->n_blocks, sizeof *config->blocks);
    if (!config->blocks) return false;
    for (uint32_t i = 0; i < config->n_blocks; i++)
        config->blocks[i].kinds = (i < n_encoding ? IN_ENCODER : 0) | (i < n_decoding ? IN_DECODER : 0);
    return config_set_count(config, "block_count", n_encoding) &&
           config_set_count(config, "attention.relative_buckets_count", config->sizes[DIM_BUCKETS]) &&
           (n_decoding == 0 ||
            (config_set_count(config, "decoder_block_count", n_decoding) &&
             config_set_float(config, "logit_scale", scales_t5_head(config) ? sqrt(config->sizes[DIM_WIDTH]) : 1)));
}
