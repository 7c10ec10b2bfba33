#include "convert/config.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "convert/json_file.h"
#include "convert/pooling.h"
#include "convert/settings.h"
#include "convert/unpacking.h"

int64_t config_size(const struct model_config *config, int block, enum model_dim dim) {
    const uint32_t *sizes = config->sizes;
    const struct block_config own = block == OUTSIDE_BLOCKS ? (struct block_config){0} : config->blocks[block];
    const int64_t head = own.head_size ? own.head_size : sizes[DIM_HEAD], n_ff = own.n_ff ? own.n_ff : sizes[DIM_FFN];
    const int64_t n_kv_heads = own.n_kv_heads ? own.n_kv_heads : sizes[DIM_KV_HEADS];
    switch (dim) {
    case DIM_NONE:
    case DIM_ONE: return 1;
    case DIM_HEAD: return head;
    case DIM_KV_HEADS: return n_kv_heads;
    case DIM_QUERY: return sizes[DIM_HEADS] * head;
    case DIM_GATED_QUERY: return 2 * head * sizes[DIM_HEADS];
    case DIM_KV: return n_kv_heads * head;
    case DIM_QKV: return (sizes[DIM_HEADS] + 2 * n_kv_heads) * head;
    case DIM_FFN: return n_ff;
    case DIM_GATE_AND_UP: return 2 * n_ff;
    case DIM_HALF_FFN: return n_ff / 2;
    case DIM_BLOCK_INPUTS: return (int64_t)sizes[DIM_BLOCK_INPUT] * config->n_blocks;
    default: return sizes[dim];
    }
}

bool config_set_key(struct model_config *config, const char *key, json_t *value) {
    return json_object_set_new(config->keys, key, value) == 0 || ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
}

static bool read_sizes(struct model_config *config) {
    const json_t *root = config->settings;
    uint32_t *sizes = config->sizes;
    if (!setting_count(root, "hidden_size", SETTING_REQUIRED, CONFIG_MAX_SIZE, &sizes[DIM_WIDTH]) ||
        !setting_count(root, "vocab_size", SETTING_REQUIRED, CONFIG_MAX_SIZE, &sizes[DIM_VOCAB]) ||
        !setting_count(root, "max_position_embeddings", SETTING_REQUIRED, INT32_MAX, &sizes[DIM_CONTEXT]) ||
        !setting_count(root, "num_hidden_layers", SETTING_REQUIRED, CONFIG_MAX_BLOCKS, &config->n_blocks) ||
        !setting_count(root, "intermediate_size", 4.0 * sizes[DIM_WIDTH], CONFIG_MAX_SIZE, &sizes[DIM_FFN]) ||
        !setting_count(root, "num_attention_heads", SETTING_REQUIRED, CONFIG_MAX_HEADS, &sizes[DIM_HEADS]) ||
        !setting_count(root, "num_key_value_heads", sizes[DIM_HEADS], sizes[DIM_HEADS], &sizes[DIM_KV_HEADS]) ||
        !setting_count(root, "head_dim", floor((double)sizes[DIM_WIDTH] / sizes[DIM_HEADS]), CONFIG_MAX_HEAD_SIZE,
                       &sizes[DIM_HEAD])) {
        return false;
    }
    config->blocks = ggml_heap_alloc(config->n_blocks, sizeof *config->blocks);
    for (uint32_t i = 0; config->blocks && i < config->n_blocks; i++) config->blocks[i].kinds = IN_DENSE | IN_ATTENTION;
    return config->blocks &&
           (sizes[DIM_HEADS] % sizes[DIM_KV_HEADS] == 0 ||
            ggml_set_error(GGML_ERROR_INVALID, "num_attention_heads is not a multiple of num_key_value_heads"));
}

bool config_read_experts(struct model_config *config) {
    const json_t *root = config->settings;
    uint32_t *sizes = config->sizes, n_used, n_shared;
    if (!setting_count(root, "num_local_experts", SETTING_REQUIRED, CONFIG_MAX_EXPERTS, &sizes[DIM_EXPERTS]) ||
        !setting_count(root, "num_experts_per_tok", SETTING_REQUIRED, sizes[DIM_EXPERTS], &n_used) ||
        !setting_count(root, "moe_intermediate_size", sizes[DIM_FFN], CONFIG_MAX_SIZE, &sizes[DIM_EXPERT_FFN]) ||
        !setting_count(root, "n_shared_experts", 0, CONFIG_MAX_EXPERTS, &n_shared) ||
        !setting_count(root, "shared_expert_intermediate_size", (double)n_shared * sizes[DIM_EXPERT_FFN],
                       CONFIG_MAX_SIZE, &sizes[DIM_SHARED_FFN])) {
        return false;
    }
    const json_int_t n_dense = json_whole_or(setting(root, "first_k_dense_replace"), 0);
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        if (i >= n_dense) config->blocks[i].kinds ^= IN_DENSE | IN_EXPERTS;
    }
    return config_set_key(config, "expert_used_count", json_integer(n_used));
}

/* The pattern is written only where the architecture does not imply it. */
static bool read_windows(struct model_config *config) {
    const json_t *types = setting(config->settings, "layer_types");
    const uint32_t usual_period = config->arch->full_attention_every;
    uint32_t window, period;
    if (!setting_count(config->settings, "sliding_window", 0, INT32_MAX, &window) ||
        !setting_count(config->settings, "sliding_window_pattern", usual_period, INT32_MAX, &period)) {
        return false;
    }
    if (window == 0) return true;
    json_t *pattern = json_array();
    bool is_usual = true;
    for (uint32_t i = 0; i < config->n_blocks; i++) {
        const char *type = json_string_value(json_array_get(types, i));
        const bool slides = type ? strcmp(type, "sliding_attention") == 0 : period == 0 || (i + 1) % period != 0;
        config->blocks[i].slides = slides;
        is_usual = is_usual && slides == (usual_period == 0 || (i + 1) % usual_period != 0);
        json_array_append(pattern, json_boolean(slides));
    }
    const bool ok = is_usual || config_set_key(config, "attention.sliding_window_pattern", json_incref(pattern));
    json_decref(pattern);
    return ok && config_set_key(config, "attention.sliding_window", json_integer(window));
}

static bool copy_key(struct model_config *config, const char *key, const char *name, bool as_float) {
    json_t *value = setting(config->settings, name);
    const double number = json_number_value(value);
    if (!value) return true;
    if (!as_float && json_is_boolean(value)) return config_set_key(config, key, value);
    if (!json_is_number(value) || number < 0 || number > INT32_MAX || (!as_float && number != floor(number))) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s must be a %snumber from 0 to %d", name, as_float ? "" : "whole ",
                              INT32_MAX);
    }
    return config_set_key(config, key, as_float ? json_real(number) : json_integer((json_int_t)number));
}

static bool copy_keys(struct model_config *config, const char *table_json, bool as_floats) {
    if (!table_json) return true;
    json_t *table = json_parse_object(table_json, strlen(table_json)), *name;
    bool ok = table != NULL;
    const char *key;
    json_object_foreach(table, key, name) ok = ok && copy_key(config, key, json_string_value(name), as_floats);
    json_decref(table);
    return ok;
}

static bool read_classes(struct model_config *config) {
    const char *model_class = json_string_value(json_array_get(setting(config->settings, "architectures"), 0));
    if (!model_class || fnmatch("*ForSequenceClassification", model_class, 0) != 0) return true;
    const json_t *labels = setting(config->settings, "id2label");
    config->sizes[DIM_CLASSES] = labels ? json_object_size(labels) : 2;
    json_t *names = json_array();
    for (uint32_t i = 0; i < config->sizes[DIM_CLASSES]; i++) {
        char number[16];
        snprintf(number, sizeof number, "%u", i);
        json_t *label = json_object_get(labels, number);
        json_array_append_new(names, json_is_string(label) ? json_incref(label) : json_sprintf("LABEL_%u", i));
    }
    return config_set_key(config, "classifier.output_labels", names) &&
           config_set_key(config, "pooling_type", json_integer(POOLING_RANK));
}

static bool read_encoder(struct model_config *config) {
    return setting_count(config->settings, "type_vocab_size", 1, CONFIG_MAX_SIZE, &config->sizes[DIM_TOKEN_TYPES]) &&
           config_set_key(config, "attention.causal", json_false()) && read_classes(config);
}

static bool read_options(struct model_config *config) {
    const struct convert_arch *arch = config->arch;
    const char *epsilon_key = arch->layer_norm ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon";
    const bool exact_gelu = arch->has_gelu && setting_is(config->settings, "hidden_act", "gelu");
    double epsilon;
    return setting_positive(config->settings, "norm_eps", SETTING_REQUIRED, &epsilon) &&
           config_set_key(config, epsilon_key, json_real(epsilon)) &&
           (!exact_gelu || config_set_key(config, "cria.exact_gelu", json_true())) &&
           copy_keys(config, arch->floats, true) && copy_keys(config, arch->counts, false) &&
           (!arch->sliding_window || read_windows(config)) && (!arch->experts || config_read_experts(config)) &&
           (!arch->is_encoder || read_encoder(config)) && (arch->rotary == ROTARY_NONE || rope_read(config));
}

static bool read_settings(struct model_config *config) {
    json_t *root = config->settings;
    const bool wrapper_ties = json_is_true(setting(root, "tie_word_embeddings"));
    if (!settings_normalise(root)) return false;
    const struct convert_arch *arch = config->arch = convert_find_arch(root);
    if (!arch) return false;
    config->keys = json_object();
    if (!config->keys ||
        json_object_update_missing_new(root, json_parse_object(arch->defaults, strlen(arch->defaults)))) {
        return ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
    }
    config->tied_embeddings = wrapper_ties || json_is_true(setting(root, "tie_word_embeddings"));
    return unpacking_check(setting(root, "quantization_config")) && settings_check_accepted(root, arch->accepted) &&
           read_sizes(config) && read_options(config) && (!arch->adjust || arch->adjust(config));
}

bool model_config_read(struct model_config *config, const char *folder) {
    *config = (struct model_config){.settings = json_read_object(folder, "config.json")};
    return config->settings && (read_settings(config) || ggml_prefix_error("%s/config.json", folder)) &&
           (config->sizes[DIM_CLASSES] > 0 || pooling_read(config, folder));
}

void model_config_release(struct model_config *config) {
    json_decref(config->settings);
    json_decref(config->keys);
    free(config->blocks);
    rope_config_release(&config->rope);
}
