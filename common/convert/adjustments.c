#include "convert/adjustments.h"

#include "convert/settings.h"

static double rope_parameter(const struct model_config *config, const char *key) {
    return json_number_value(setting(setting(config->settings, "rope_parameters"), key));
}

bool describe_mistral3(struct model_config *config) {
    const double weight = rope_parameter(config, "mscale_all_dim");
    config->rope.implied_magnitude /= rope_yarn_gain(&config->rope, weight);
    return config_set_float(config, "rope.scaling.yarn_log_multiplier", weight) &&
           config_set_float(config, "attention.temperature_scale", rope_parameter(config, "llama_4_scaling_beta"));
}

bool check_rope_period(struct model_config *config) {
    const json_t *rotates = setting(config->settings, "no_rope_layers");
    for (size_t i = 0; i < json_array_size(rotates); i++) {
        if ((json_integer_value(json_array_get(rotates, i)) == 0) == (i % 4 == 3)) continue;
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "no_rope_layers must leave out every fourth layer");
    }
    return settings_check_accepted(config->settings, "{\"no_rope_layer_interval\": [4]}");
}

bool describe_llama4(struct model_config *config) {
    uint32_t step;
    if (!setting_count(config->settings, "interleave_moe_layer_step", SETTING_REQUIRED, CONFIG_MAX_BLOCKS, &step) ||
        !setting_count(config->settings, "intermediate_size_mlp", SETTING_REQUIRED, CONFIG_MAX_SIZE,
                       &config->sizes[DIM_FFN])) {
        return false;
    }
    config->sizes[DIM_SHARED_FFN] = config->sizes[DIM_EXPERT_FFN];
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        config->blocks[i].kinds = IN_ATTENTION | ((i + 1) % step == 0 ? IN_EXPERTS : IN_DENSE);
    }
    const bool has_chunks = setting(config->settings, "attention_chunk_size") != NULL;
    return check_rope_period(config) && (has_chunks || config_set_count(config, "attention.sliding_window", 0));
}

bool record_rope_sections(struct model_config *config) {
    const json_t *given = setting(setting(config->settings, "rope_parameters"), "mrope_section");
    if (!given) given = setting(config->settings, "mrope_section");
    json_t *sections = json_array();
    for (size_t i = 0; i < 4; i++)
        json_array_append_new(sections, json_integer(json_integer_value(json_array_get(given, i))));
    return config_set_key(config, "rope.dimension_sections", sections);
}

bool describe_gemma(struct model_config *config) {
    const json_t *root = config->settings;
    double scalar, score_cap, logit_cap;
    return setting_positive(root, "query_pre_attn_scalar", SETTING_REQUIRED, &scalar) &&
           setting_positive(root, "attn_logit_softcapping", 0, &score_cap) &&
           setting_positive(root, "final_logit_softcapping", 0, &logit_cap) &&
           config_set_float(config, "attention.scale", 1 / sqrt(scalar)) &&
           config_set_float(config, "attn_logit_softcapping", score_cap) &&
           config_set_float(config, "final_logit_softcapping", logit_cap);
}

/* Newer settings list each block that differs, under its number with leading zeros. */
static const json_t *first_block_override(const json_t *root) {
    return json_object_iter_value(json_object_iter(setting(root, "per_layer_config")));
}

static bool read_gemma4_full_heads(struct model_config *config, uint32_t *head_size, uint32_t *n_kv_heads) {
    const json_t *root = config->settings, *own = first_block_override(root);
    const uint32_t *sizes = config->sizes;
    const char *kv_key =
        json_is_true(setting(root, "attention_k_eq_v")) ? "num_global_key_value_heads" : "num_key_value_heads";
    return setting_count(own ? own : root, own ? "head_dim" : "global_head_dim", sizes[DIM_HEAD], CONFIG_MAX_HEAD_SIZE,
                         head_size) &&
           setting_count(own ? own : root, own ? "num_key_value_heads" : kv_key, sizes[DIM_KV_HEADS], sizes[DIM_HEADS],
                         n_kv_heads);
}

/* Full blocks turn only their first pairs, at the frequencies of a whole head. */
static bool tabulate_proportional_rope(struct model_config *config, uint32_t head_size) {
    static const float STILL = 1e30f;
    double share;
    if (!setting_positive(config->settings, "partial_rotary_factor", 1, &share)) return false;
    config->rope.n_dims = head_size;
    float *divisors = rope_add_table(&config->rope, "rope_freqs.weight");
    for (uint32_t pair = 0; divisors && pair < head_size / 2; pair++)
        divisors[pair] = pair < floor(share * head_size / 2) ? 1 : STILL;
    return divisors != NULL;
}

bool describe_gemma4(struct model_config *config) {
    const json_t *root = config->settings;
    uint32_t *sizes = config->sizes, head_size, n_kv_heads;
    const json_int_t n_owners =
        config->n_blocks - json_integer_value(json_object_get(config->keys, "attention.shared_kv_layers"));
    sizes[DIM_BLOCK_INPUT] = json_integer_value(json_object_get(config->keys, "embedding_length_per_layer_input"));
    if (!read_gemma4_full_heads(config, &head_size, &n_kv_heads) ||
        (json_is_true(setting(root, "enable_moe_block")) && !config_read_experts(config))) {
        return false;
    }
    json_t *pattern = json_array();
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        struct block_config *block = &config->blocks[i];
        block->kinds |= IN_DENSE;
        if (!block->slides) block->head_size = head_size, block->n_kv_heads = n_kv_heads;
        if (i >= n_owners && json_is_true(setting(root, "use_double_wide_mlp"))) block->n_ff = 2 * sizes[DIM_FFN];
        json_array_append(pattern, json_boolean(block->slides));
    }
    /* Without this key llama.cpp caps the logits at 30. */
    const bool has_cap = setting(root, "final_logit_softcapping");
    return config_set_key(config, "attention.sliding_window_pattern", pattern) &&
           (has_cap || config_set_float(config, "final_logit_softcapping", 0)) &&
           tabulate_proportional_rope(config, head_size) &&
           config_set_count(config, "attention.key_length", head_size) &&
           config_set_count(config, "attention.value_length", head_size) &&
           config_set_count(config, "attention.key_length_swa", sizes[DIM_HEAD]) &&
           config_set_count(config, "attention.value_length_swa", sizes[DIM_HEAD]) &&
           config_set_count(config, "rope.dimension_count_swa", sizes[DIM_HEAD]);
}

bool describe_router(struct model_config *config) {
    enum { GATING_SOFTMAX = 1, GATING_SIGMOID = 2 };
    const json_t *root = config->settings;
    uint32_t n_groups = 1, n_used = 1;
    if (!setting_is(root, "topk_method", "greedy") &&
        (!setting_count(root, "n_group", 1, config->sizes[DIM_EXPERTS], &n_groups) ||
         !setting_count(root, "topk_group", 1, n_groups, &n_used))) {
        return false;
    }
    return config_set_count(config, "expert_gating_func",
                            setting_is(root, "scoring_func", "sigmoid") ? GATING_SIGMOID : GATING_SOFTMAX) &&
           config_set_count(config, "expert_group_count", n_groups) &&
           config_set_count(config, "expert_group_used_count", n_used);
}

bool describe_deepseek(struct model_config *config) {
    const json_t *root = config->settings;
    uint32_t *sizes = config->sizes;
    if (!setting_count(root, "q_lora_rank", 0, CONFIG_MAX_SIZE, &sizes[DIM_Q_RANK]) ||
        !setting_count(root, "kv_lora_rank", SETTING_REQUIRED, CONFIG_MAX_HEAD_SIZE, &sizes[DIM_KV_RANK]) ||
        !setting_count(root, "qk_nope_head_dim", SETTING_REQUIRED, CONFIG_MAX_HEAD_SIZE, &sizes[DIM_UNROTATED]) ||
        !setting_count(root, "qk_rope_head_dim", SETTING_REQUIRED, CONFIG_MAX_HEAD_SIZE, &config->rope.n_dims) ||
        !setting_count(root, "v_head_dim", SETTING_REQUIRED, CONFIG_MAX_HEAD_SIZE, &sizes[DIM_VALUE_HEAD])) {
        return false;
    }
    if (config->rope.n_tables > 0)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "only linear and YaRN rope scaling fit latent attention");
    sizes[DIM_HEAD] = sizes[DIM_UNROTATED] + config->rope.n_dims;
    sizes[DIM_KV_HEADS] = 1;
    sizes[DIM_LATENT_KEY] = sizes[DIM_KV_RANK] + config->rope.n_dims;
    sizes[DIM_VALUES] = sizes[DIM_HEADS] * sizes[DIM_VALUE_HEAD];
    config->rope.implied_magnitude = 1;
    return describe_router(config) && config_set_count(config, "attention.q_lora_rank", sizes[DIM_Q_RANK]) &&
           config_set_count(config, "attention.kv_lora_rank", sizes[DIM_KV_RANK]) &&
           config_set_count(config, "attention.key_length", sizes[DIM_LATENT_KEY]) &&
           config_set_count(config, "attention.value_length", sizes[DIM_KV_RANK]) &&
           config_set_count(config, "attention.key_length_mla", sizes[DIM_HEAD]) &&
           config_set_count(config, "attention.value_length_mla", sizes[DIM_VALUE_HEAD]) &&
           config_set_float(config, "rope.scaling.yarn_log_multiplier", 0.1 * rope_parameter(config, "mscale_all_dim"));
}

bool describe_falcon(struct model_config *config) {
    const json_t *root = config->settings;
    uint32_t *sizes = config->sizes;
    if (!json_is_true(setting(root, "new_decoder_architecture"))) {
        sizes[DIM_KV_HEADS] = json_is_true(setting(root, "multi_query")) ? 1 : sizes[DIM_HEADS];
        return true;
    }
    return setting_count(root, "num_kv_heads", sizes[DIM_HEADS], sizes[DIM_HEADS], &sizes[DIM_KV_HEADS]);
}

/* Baichuan 2 is known by its vocabulary, or by a loss that the first did not have. */
bool describe_baichuan(struct model_config *config) {
    enum { SECOND_VOCABULARY = 125696 };
    config->has_unit_head = config->sizes[DIM_VOCAB] == SECOND_VOCABULARY || setting(config->settings, "z_loss_weight");
    return true;
}

bool describe_codeshell(struct model_config *config) {
    uint32_t *sizes = config->sizes;
    if (!json_is_true(setting(config->settings, "group_query_attention"))) return true;
    return setting_count(config->settings, "num_query_groups", 1, sizes[DIM_HEADS], &sizes[DIM_KV_HEADS]) &&
           (sizes[DIM_HEADS] % sizes[DIM_KV_HEADS] == 0 ||
            ggml_set_error(GGML_ERROR_INVALID, "the heads do not form num_query_groups even groups"));
}

bool describe_minicpm(struct model_config *config) {
    double depth, base_width;
    return setting_positive(config->settings, "scale_depth", SETTING_REQUIRED, &depth) &&
           setting_positive(config->settings, "dim_model_base", SETTING_REQUIRED, &base_width) &&
           config_set_float(config, "residual_scale", depth / sqrt(config->n_blocks)) &&
           config_set_float(config, "logit_scale", config->sizes[DIM_WIDTH] / base_width);
}

/* Its query heads take the KV heads in turn, so they are dealt out as a delta net's value heads are. */
bool describe_plamo(struct model_config *config) {
    uint32_t *sizes = config->sizes;
    if (!setting_count(config->settings, "n_shared_head", SETTING_REQUIRED, sizes[DIM_HEADS], &sizes[DIM_GROUPS]))
        return false;
    sizes[DIM_INNER_HEADS] = sizes[DIM_HEADS];
    sizes[DIM_KV_HEADS] = sizes[DIM_HEADS] / sizes[DIM_GROUPS];
    return sizes[DIM_HEADS] % sizes[DIM_GROUPS] == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "num_attention_heads is not a multiple of n_shared_head");
}

bool describe_refact(struct model_config *config) {
    config->sizes[DIM_FFN] = GGML_PAD(8 * config->sizes[DIM_WIDTH] / 3, 256);
    return true;
}
