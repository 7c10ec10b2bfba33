/* The adjustments of the families that have recurrent blocks. */
#include "convert/adjustments.h"

#include <string.h>

#include "convert/settings.h"

static void make_recurrent(struct block_config *block) { block->kinds ^= IN_ATTENTION | IN_RECURRENT; }

static bool type_attends(const json_t *types, uint32_t block) {
    const char *type = json_string_value(json_array_get(types, block));
    return type && strcmp(type, "full_attention") == 0;
}

static bool set_scan_keys(struct model_config *config) {
    const uint32_t *sizes = config->sizes;
    return config_set_count(config, "ssm.conv_kernel", sizes[DIM_KERNEL]) &&
           config_set_count(config, "ssm.state_size", sizes[DIM_STATE]) &&
           config_set_count(config, "ssm.inner_size", sizes[DIM_INNER]) &&
           config_set_count(config, "ssm.time_step_rank", sizes[DIM_INNER_HEADS]) &&
           config_set_count(config, "ssm.group_count", sizes[DIM_GROUPS]);
}

/* From the numbers and sizes of the heads and their groups. */
static bool describe_scan_heads(struct model_config *config) {
    uint32_t *sizes = config->sizes;
    sizes[DIM_INNER] = sizes[DIM_INNER_HEADS] * sizes[DIM_INNER_HEAD];
    sizes[DIM_GROUP] = sizes[DIM_INNER] / sizes[DIM_GROUPS];
    sizes[DIM_CHANNELS] = sizes[DIM_INNER] + 2 * sizes[DIM_GROUPS] * sizes[DIM_STATE];
    if (sizes[DIM_INNER_HEADS] % sizes[DIM_GROUPS] == 0) return set_scan_keys(config);
    return ggml_set_error(GGML_ERROR_INVALID, "%u recurrent heads do not form %u even groups", sizes[DIM_INNER_HEADS],
                          sizes[DIM_GROUPS]);
}

static bool read_size(struct model_config *config, const char *key, enum model_dim dim) {
    return setting_count(config->settings, key, SETTING_REQUIRED, CONFIG_MAX_HEADS, &config->sizes[dim]);
}

bool describe_delta_net(struct model_config *config) {
    const json_t *types = setting(config->settings, "layer_types");
    uint32_t period = 1;
    while (types && period <= config->n_blocks && !type_attends(types, period - 1)) period++;
    if ((!types && !setting_count(config->settings, "full_attention_interval", 4, CONFIG_MAX_BLOCKS, &period)) ||
        !read_size(config, "linear_conv_kernel_dim", DIM_KERNEL) ||
        !read_size(config, "linear_key_head_dim", DIM_STATE) ||
        !read_size(config, "linear_value_head_dim", DIM_INNER_HEAD) ||
        !read_size(config, "linear_num_key_heads", DIM_GROUPS) ||
        !read_size(config, "linear_num_value_heads", DIM_INNER_HEADS)) {
        return false;
    }
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        const bool attends = (i + 1) % period == 0;
        if (types && attends != type_attends(types, i))
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "layer_types must repeat with a fixed period");
        if (!attends) make_recurrent(&config->blocks[i]);
    }
    config->sizes[DIM_SELECTORS] = 2 * config->sizes[DIM_INNER_HEADS];
    return describe_scan_heads(config) && config_set_count(config, "full_attention_interval", period) &&
           (!setting(config->settings, "mrope_section") || record_rope_sections(config));
}

static bool read_lfm2_width(struct model_config *config) {
    const json_t *root = config->settings;
    if (!json_is_true(setting(root, "block_auto_adjust_ff_dim"))) return true;
    double multiplier;
    uint32_t step;
    if (!setting_positive(root, "block_ffn_dim_multiplier", 0, &multiplier) ||
        !setting_count(root, "block_multiple_of", 256, CONFIG_MAX_SIZE, &step)) {
        return false;
    }
    double width = floor(2.0 * config->sizes[DIM_FFN] / 3);
    if (multiplier > 0) width = ceil(floor(width * multiplier) / step) * step;
    config->sizes[DIM_FFN] = (uint32_t)fmin(width, CONFIG_MAX_SIZE);
    return true;
}

bool describe_lfm2(struct model_config *config) {
    const json_t *types = setting(config->settings, "layer_types"),
                 *listed = setting(config->settings, "full_attn_idxs");
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        bool attends = types ? type_attends(types, i) : !listed;
        for (size_t j = 0; !types && j < json_array_size(listed); j++)
            attends = attends || json_integer_value(json_array_get(listed, j)) == i;
        if (!attends) make_recurrent(&config->blocks[i]);
    }
    json_t *n_kv_heads = json_array();
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        json_array_append_new(n_kv_heads,
                              json_integer(config->blocks[i].kinds & IN_ATTENTION ? config->sizes[DIM_KV_HEADS] : 0));
    }
    config->sizes[DIM_PROJECTED] = 3 * config->sizes[DIM_WIDTH];
    return config_set_key(config, "attention.head_count_kv", n_kv_heads) && read_lfm2_width(config) &&
           read_size(config, "conv_L_cache", DIM_KERNEL) &&
           config_set_count(config, "shortconv.l_cache", config->sizes[DIM_KERNEL]);
}

static bool read_mamba_basics(struct model_config *config) {
    uint32_t *sizes = config->sizes;
    sizes[DIM_FFN] = sizes[DIM_HEAD] = 0;
    return read_size(config, "conv_kernel", DIM_KERNEL) && read_size(config, "state_size", DIM_STATE) &&
           config_set_count(config, "attention.head_count", 0) &&
           config_set_count(config, "attention.head_count_kv", 0);
}

bool describe_mamba(struct model_config *config) {
    const json_t *root = config->settings;
    uint32_t *sizes = config->sizes;
    sizes[DIM_INNER_HEADS] = GGML_CEIL_DIV(sizes[DIM_WIDTH], 16);
    if (!read_mamba_basics(config) ||
        !setting_count(root, "intermediate_size", 2.0 * sizes[DIM_WIDTH], CONFIG_MAX_SIZE, &sizes[DIM_INNER]) ||
        (!setting_is(root, "time_step_rank", "auto") && !read_size(config, "time_step_rank", DIM_INNER_HEADS))) {
        return false;
    }
    sizes[DIM_CHANNELS] = sizes[DIM_INNER];
    sizes[DIM_PROJECTED] = 2 * sizes[DIM_INNER];
    sizes[DIM_SELECTORS] = sizes[DIM_INNER_HEADS] + 2 * sizes[DIM_STATE];
    return set_scan_keys(config) &&
           config_set_key(config, "ssm.dt_b_c_rms", json_boolean(setting_is(root, "model_type", "falcon_mamba")));
}

bool describe_mamba2(struct model_config *config) {
    uint32_t *sizes = config->sizes;
    if (!read_mamba_basics(config) || !read_size(config, "num_heads", DIM_INNER_HEADS) ||
        !read_size(config, "head_dim", DIM_INNER_HEAD) || !read_size(config, "n_groups", DIM_GROUPS) ||
        !describe_scan_heads(config)) {
        return false;
    }
    sizes[DIM_PROJECTED] = sizes[DIM_INNER] + sizes[DIM_CHANNELS] + sizes[DIM_INNER_HEADS];
    /* llama.cpp b9222 counts the heads by this key. */
    return config_set_count(config, "attention.head_count", sizes[DIM_INNER_HEADS]);
}

static bool describe_rwkv(struct model_config *config, const char *head_size_key) {
    uint32_t *sizes = config->sizes;
    if (!read_size(config, head_size_key, DIM_INNER_HEAD)) return false;
    sizes[DIM_INNER_HEADS] = sizes[DIM_WIDTH] / sizes[DIM_INNER_HEAD];
    sizes[DIM_HEAD] = 0;
    return config_set_count(config, "wkv.head_size", sizes[DIM_INNER_HEAD]) &&
           config_set_count(config, "attention.head_count", 0) &&
           config_set_count(config, "attention.head_count_kv", 0);
}

/* Its ranks follow from its width. Halving the stream only guards 16-bit activations, so it is left out. */
bool describe_rwkv6(struct model_config *config) {
    enum { WIDE = 4096 };
    uint32_t *sizes = config->sizes;
    if (!setting(config->settings, "intermediate_size")) sizes[DIM_FFN] = 7 * sizes[DIM_WIDTH] / 64 * 32;
    sizes[DIM_BLENDS] = 5;
    sizes[DIM_BLEND_RANK] = sizes[DIM_WIDTH] == WIDE ? 64 : 32;
    sizes[DIM_BLEND_CODES] = sizes[DIM_BLENDS] * sizes[DIM_BLEND_RANK];
    sizes[DIM_DECAY_RANK] = 2 * sizes[DIM_BLEND_RANK];
    return describe_rwkv(config, "head_size") &&
           config_set_count(config, "time_mix_extra_dim", sizes[DIM_BLEND_RANK]) &&
           config_set_count(config, "time_decay_extra_dim", sizes[DIM_DECAY_RANK]);
}

static bool copy_size(struct model_config *config, const char *name, enum model_dim dim, const char *key) {
    return read_size(config, name, dim) && config_set_count(config, key, config->sizes[dim]);
}

bool describe_rwkv7(struct model_config *config) {
    config->sizes[DIM_BLENDS] = 6;
    return describe_rwkv(config, "head_dim") &&
           copy_size(config, "decay_low_rank_dim", DIM_DECAY_RANK, "attention.decay_lora_rank") &&
           copy_size(config, "a_low_rank_dim", DIM_RATE_RANK, "attention.iclr_lora_rank") &&
           copy_size(config, "v_low_rank_dim", DIM_VALUE_RANK, "attention.value_residual_mix_lora_rank") &&
           copy_size(config, "gate_low_rank_dim", DIM_GATE_RANK, "attention.gate_lora_rank");
}
