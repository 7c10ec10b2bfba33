#include "convert/config.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "convert/json_file.h"

static const struct {
    const char *alias, *key;
} spellings[] = {
    {"n_embd", "hidden_size"},
    {"n_head", "num_attention_heads"},
    {"n_layer", "num_hidden_layers"},
    {"n_inner", "intermediate_size"},
    {"n_positions", "max_position_embeddings"},
    {"num_experts", "num_local_experts"},
    {"rope_scaling", "rope_parameters"},
};

/* The fallback of a setting that has none. */
static const double required = NAN;

/* As in Python, null means that a setting is absent. */
static json_t *setting(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool get_positive(const json_t *object, const char *key, double fallback, double *out) {
    const json_t *value = setting(object, key);
    *out = value ? json_number_value(value) : fallback;
    if (!value) return !isnan(fallback) || ggml_set_error(GGML_ERROR_INVALID, "%s is missing", key);
    return (*out >= FLT_MIN && *out <= FLT_MAX) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must be a positive number", key);
}

static bool get_count(const json_t *object, const char *key, double fallback, uint32_t limit, uint32_t *out) {
    double number;
    if (!get_positive(object, key, fallback, &number)) return false;
    if (number != floor(number)) return ggml_set_error(GGML_ERROR_INVALID, "%s is %g, not a whole number", key, number);
    if (number > limit) return ggml_set_error(GGML_ERROR_LIMIT, "%s is %.0f, over the limit of %u", key, number, limit);
    *out = (uint32_t)number;
    return true;
}

static bool check_accepted(const json_t *object, const char *key, const json_t *accepted) {
    const json_t *value = setting(object, key);
    for (size_t i = 0; value && i < json_array_size(accepted); i++) {
        const json_t *option = json_array_get(accepted, i);
        if (json_is_number(option) ? json_number_value(option) == json_number_value(value)
                                   : json_equal(option, value)) {
            return true;
        }
    }
    if (!value) return true;
    char *shown = json_dumps(value, JSON_ENCODE_ANY);
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s = %.100s is not supported", key, shown ? shown : "?");
    free(shown);
    return false;
}

static bool check_all_accepted(const json_t *object, const char *accepted_json) {
    json_t *table = json_parse_object(accepted_json, strlen(accepted_json)), *accepted;
    bool ok = table != NULL;
    const char *key;
    json_object_foreach(table, key, accepted) ok = ok && check_accepted(object, key, accepted);
    json_decref(table);
    return ok;
}

/* Leaves each setting under one spelling, with the architecture's defaults filled in. */
static bool normalise(json_t *root, const struct convert_arch *arch) {
    /* A rope_scaling added by hand replaces rope_parameters, which must not lose its base. */
    json_t *base = setting(setting(root, "rope_parameters"), "rope_theta");
    int failed = base ? json_object_set(root, "rope_theta", base) : 0;
    for (size_t i = 0; i < GGML_COUNTOF(spellings); i++) {
        json_t *value = setting(root, spellings[i].alias);
        if (value) failed |= json_object_set(root, spellings[i].key, value);
    }
    failed |= json_object_update_missing_new(root, json_parse_object(arch->defaults, strlen(arch->defaults)));
    return !failed || ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
}

static bool read_sizes(struct model_config *config, const json_t *root) {
    uint32_t *sizes = config->sizes;
    sizes[DIM_NONE] = 1;
    if (!get_count(root, "hidden_size", required, CONFIG_MAX_SIZE, &sizes[DIM_WIDTH]) ||
        !get_count(root, "vocab_size", required, CONFIG_MAX_SIZE, &sizes[DIM_VOCAB]) ||
        !get_count(root, "max_position_embeddings", required, INT32_MAX, &sizes[DIM_CONTEXT]) ||
        !get_count(root, "num_hidden_layers", required, CONFIG_MAX_BLOCKS, &config->n_blocks) ||
        !get_count(root, "intermediate_size", 4.0 * sizes[DIM_WIDTH], CONFIG_MAX_SIZE, &sizes[DIM_FFN]) ||
        !get_count(root, "num_attention_heads", required, CONFIG_MAX_HEADS, &config->n_heads) ||
        !get_count(root, "num_key_value_heads", config->n_heads, config->n_heads, &config->n_kv_heads) ||
        !get_count(root, "head_dim", (double)sizes[DIM_WIDTH] / config->n_heads, CONFIG_MAX_HEAD_SIZE,
                   &sizes[DIM_HEAD])) {
        return false;
    }
    sizes[DIM_QUERY] = config->n_heads * sizes[DIM_HEAD];
    sizes[DIM_KV] = config->n_kv_heads * sizes[DIM_HEAD];
    sizes[DIM_QKV] = sizes[DIM_QUERY] + 2 * sizes[DIM_KV];
    return config->n_heads % config->n_kv_heads == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "num_attention_heads is not a multiple of num_key_value_heads");
}

static bool read_experts(struct model_config *config, const json_t *root) {
    uint32_t *sizes = config->sizes;
    return get_count(root, "num_local_experts", required, CONFIG_MAX_EXPERTS, &sizes[DIM_EXPERTS]) &&
           get_count(root, "num_experts_per_tok", required, sizes[DIM_EXPERTS], &config->n_experts_used) &&
           get_count(root, "moe_intermediate_size", sizes[DIM_FFN], CONFIG_MAX_SIZE, &sizes[DIM_EXPERT_FFN]);
}

static double yarn_magnitude(double factor, double weight) { return factor > 1 ? 1 + 0.1 * weight * log(factor) : 1; }

static bool read_yarn(struct rope_config *rope, const json_t *parameters) {
    const double usual = yarn_magnitude(rope->factor, 1);
    const double weight = json_number_value(setting(parameters, "mscale"));
    const double divisor = json_number_value(setting(parameters, "mscale_all_dim"));
    double magnitude = weight > 0 && divisor > 0
                           ? yarn_magnitude(rope->factor, weight) / yarn_magnitude(rope->factor, divisor)
                           : usual;
    if (!get_positive(parameters, "attention_factor", magnitude, &magnitude)) return false;
    rope->attention_factor = magnitude / usual;
    return check_all_accepted(parameters, "{\"beta_fast\": [32], \"beta_slow\": [1], \"truncate\": [true]}");
}

static bool read_llama3(struct rope_config *rope, const json_t *parameters) {
    return get_positive(parameters, "low_freq_factor", required, &rope->low_freq_factor) &&
           get_positive(parameters, "high_freq_factor", required, &rope->high_freq_factor);
}

static bool read_scaling_type(struct model_config *config, const json_t *parameters) {
    static const char *const names[] = {[ROPE_SCALING_NONE] = "default",
                                        [ROPE_SCALING_LINEAR] = "linear",
                                        [ROPE_SCALING_YARN] = "yarn",
                                        [ROPE_SCALING_LLAMA3] = "llama3"};
    const char *name = json_string_value(setting(parameters, setting(parameters, "rope_type") ? "rope_type" : "type"));
    if (!name) return true;
    for (enum rope_scaling scaling = 0; scaling < GGML_COUNTOF(names); scaling++) {
        /* Its table of frequencies is a tensor that only the llama architecture has. */
        const bool fits = scaling != ROPE_SCALING_LLAMA3 || config->arch->rotary == ROTARY_ADJACENT;
        config->rope.scaling = scaling;
        if (fits && strcmp(names[scaling], name) == 0) return true;
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "rope scaling '%.100s' is not supported for %s", name,
                          config->arch->model_type);
}

static bool read_rope(struct model_config *config, const json_t *root) {
    static const char whole_heads[] = "{\"partial_rotary_factor\": [1]}";
    struct rope_config *rope = &config->rope;
    const json_t *parameters = setting(root, "rope_parameters");
    if (parameters && !json_is_object(parameters)) {
        return ggml_set_error(GGML_ERROR_INVALID, "the rope settings must be an object");
    }
    if (config->sizes[DIM_HEAD] % 2 != 0) return ggml_set_error(GGML_ERROR_INVALID, "head_dim must be even");
    if (!check_all_accepted(root, whole_heads) || !check_all_accepted(parameters, whole_heads) ||
        !get_positive(setting(parameters, "rope_theta") ? parameters : root, "rope_theta", required, &rope->base) ||
        !read_scaling_type(config, parameters)) {
        return false;
    }
    if (rope->scaling == ROPE_SCALING_NONE) return true;
    return get_positive(parameters, "factor", required, &rope->factor) &&
           get_count(parameters, "original_max_position_embeddings", config->sizes[DIM_CONTEXT], INT32_MAX,
                     &rope->original_context) &&
           (rope->scaling != ROPE_SCALING_YARN || read_yarn(rope, parameters)) &&
           (rope->scaling != ROPE_SCALING_LLAMA3 || read_llama3(rope, parameters));
}

static bool read_settings(struct model_config *config, json_t *root) {
    const char *model_type = json_string_value(setting(root, "model_type"));
    if (!model_type) return ggml_set_error(GGML_ERROR_INVALID, "model_type is missing");
    const struct convert_arch *arch = convert_find_arch(model_type);
    if (!arch || !normalise(root, arch) || !check_all_accepted(root, arch->accepted)) return false;
    if (setting(root, "quantization_config")) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the checkpoint is already quantized; convert its original");
    }
    *config =
        (struct model_config){.arch = arch, .tied_embeddings = json_is_true(setting(root, "tie_word_embeddings"))};
    return read_sizes(config, root) &&
           get_positive(root, arch->layer_norm ? "layer_norm_epsilon" : "rms_norm_eps", required,
                        &config->norm_epsilon) &&
           (!arch->sliding_window || get_count(root, "sliding_window", 0, INT32_MAX, &config->sliding_window)) &&
           (!arch->experts || read_experts(config, root)) && (arch->rotary == ROTARY_NONE || read_rope(config, root));
}

bool model_config_read(struct model_config *config, const char *folder) {
    json_t *root = json_read_object(folder, "config.json");
    const bool ok = root && (read_settings(config, root) || ggml_prefix_error("%s/config.json", folder));
    json_decref(root);
    return ok;
}
