#include "convert/rope.h"

#include <stdlib.h>
#include <string.h>

#include "convert/config.h"
#include "convert/settings.h"

float *rope_add_table(struct rope_config *rope, const char *name) {
    struct rope_table *table = &rope->tables[rope->n_tables++];
    *table = (struct rope_table){name, ggml_heap_alloc(rope->n_dims / 2, sizeof(float))};
    return table->divisors;
}

void rope_config_release(struct rope_config *rope) {
    for (size_t i = 0; i < rope->n_tables; i++) free(rope->tables[i].divisors);
}

double rope_yarn_gain(const struct rope_config *rope, double weight) {
    return rope->yarn_factor > 1 ? 1 + 0.1 * weight * log(rope->yarn_factor) : 1;
}

static bool read_original_context(const struct model_config *config, const json_t *parameters, uint32_t *length) {
    static const char key[] = "original_max_position_embeddings";
    return setting_count(setting(config->settings, key) ? config->settings : parameters, key,
                         config->sizes[DIM_CONTEXT], INT32_MAX, length);
}

static bool set_scaling(struct model_config *config, const char *type, double factor) {
    return config_set_key(config, "rope.scaling.type", json_string(type)) &&
           config_set_key(config, "rope.scaling.factor", json_real(factor));
}

static bool read_linear(struct model_config *config, const json_t *parameters) {
    double factor;
    return setting_positive(parameters, "factor", SETTING_REQUIRED, &factor) && set_scaling(config, "linear", factor);
}

static bool read_yarn(struct model_config *config, const json_t *parameters) {
    struct rope_config *rope = &config->rope;
    uint32_t original;
    if (!setting_positive(parameters, "factor", SETTING_REQUIRED, &rope->yarn_factor) ||
        !read_original_context(config, parameters, &original)) {
        return false;
    }
    const double weight = json_number_value(setting(parameters, "mscale"));
    const double divisor = json_number_value(setting(parameters, "mscale_all_dim"));
    rope->implied_magnitude = rope_yarn_gain(rope, 1);
    const double usual = weight > 0 && divisor > 0 ? rope_yarn_gain(rope, weight) / rope_yarn_gain(rope, divisor)
                                                   : rope->implied_magnitude;
    return setting_positive(parameters, "attention_factor", usual, &rope->magnitude) &&
           settings_check_accepted(parameters, "{\"beta_fast\": [32], \"beta_slow\": [1]}") &&
           settings_check_accepted(parameters, config->arch->unrounded_yarn ? "{\"truncate\": [false]}"
                                                                            : "{\"truncate\": [true]}") &&
           set_scaling(config, "yarn", rope->yarn_factor) &&
           config_set_key(config, "rope.scaling.original_context_length", json_integer(original));
}

/* Pairs that turn often within the original context keep their frequency, slow ones take the whole factor, and those
 * between blend the two. */
static bool read_llama3(struct model_config *config, const json_t *parameters) {
    struct rope_config *rope = &config->rope;
    double factor, low, high;
    uint32_t original;
    if (!setting_positive(parameters, "factor", SETTING_REQUIRED, &factor) ||
        !setting_positive(parameters, "low_freq_factor", SETTING_REQUIRED, &low) ||
        !setting_positive(parameters, "high_freq_factor", SETTING_REQUIRED, &high) ||
        !read_original_context(config, parameters, &original)) {
        return false;
    }
    float *divisors = rope_add_table(rope, "rope_freqs.weight");
    for (uint32_t pair = 0; divisors && pair < rope->n_dims / 2; pair++) {
        const double turns = original * pow(rope->base, -2.0 * pair / rope->n_dims) / (2 * M_PI);
        const double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
        divisors[pair] = (float)(1 / (kept + (1 - kept) / factor));
    }
    return divisors != NULL;
}

static bool read_factors(struct rope_config *rope, const json_t *parameters, const char *key, const char *tensor) {
    const json_t *list = setting(parameters, key);
    float *divisors = rope_add_table(rope, tensor);
    if (!divisors) return false;
    bool ok = json_array_size(list) == rope->n_dims / 2;
    for (uint32_t pair = 0; ok && pair < rope->n_dims / 2; pair++) {
        divisors[pair] = (float)json_number_value(json_array_get(list, pair));
        ok = divisors[pair] > 0 && isfinite(divisors[pair]);
    }
    return ok || ggml_set_error(GGML_ERROR_INVALID, "%s must list %u positive numbers", key, rope->n_dims / 2);
}

static bool read_longrope(struct model_config *config, const json_t *parameters) {
    uint32_t original;
    double factor;
    return read_original_context(config, parameters, &original) &&
           setting_positive(parameters, "factor", (double)config->sizes[DIM_CONTEXT] / original, &factor) &&
           setting_positive(parameters, "attention_factor",
                            factor > 1 && original > 1 ? sqrt(1 + log(factor) / log(original)) : 1,
                            &config->rope.magnitude) &&
           read_factors(&config->rope, parameters, "long_factor", "rope_factors_long.weight") &&
           read_factors(&config->rope, parameters, "short_factor", "rope_factors_short.weight") &&
           config_set_key(config, "rope.scaling.original_context_length", json_integer(original));
}

static bool read_scaling(struct model_config *config, const json_t *parameters) {
    const char *gguf_name = config->arch->name;
    const enum rotary_pairs rotary = config->arch->rotary;
    /* llama.cpp takes tables only from the architectures that are known to have them. */
    const struct {
        const char *type;
        bool fits;
        bool (*read)(struct model_config *config, const json_t *parameters);
    } kinds[] = {
        {"default", true, NULL},
        {"mrope", true, NULL},
        {"dynamic", config->arch->dynamic_rope, NULL},
        {"linear", true, read_linear},
        {"yarn", true, read_yarn},
        {"llama3", rotary != ROTARY_HALVES, read_llama3},
        {"longrope", config->arch->long_rope, read_longrope},
        {"su", config->arch->long_rope, read_longrope},
        {"proportional", config->arch->proportional_rope, NULL},
    };
    const char *type = json_string_value(setting(parameters, setting(parameters, "rope_type") ? "rope_type" : "type"));
    for (size_t i = 0; type && i < GGML_COUNTOF(kinds); i++) {
        if (kinds[i].fits && strcmp(kinds[i].type, type) == 0)
            return !kinds[i].read || kinds[i].read(config, parameters);
    }
    return !type ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "rope scaling '%.100s' is not supported for %s", type, gguf_name);
}

bool rope_read(struct model_config *config) {
    const json_t *root = config->settings, *parameters = setting(root, "rope_parameters");
    const uint32_t head_size = config->sizes[DIM_HEAD];
    struct rope_config *rope = &config->rope;
    rope->magnitude = rope->implied_magnitude = 1;
    if (parameters && !json_is_object(parameters))
        return ggml_set_error(GGML_ERROR_INVALID, "the rope settings must be an object");

    double share;
    const bool may_be_partial = config->arch->partial_rotary || config->arch->proportional_rope;
    if ((!may_be_partial && !settings_check_accepted(root, "{\"partial_rotary_factor\": [1]}")) ||
        !settings_check_accepted(setting(root, "rope_local_parameters"), "{\"rope_type\": [\"default\"]}") ||
        !setting_positive(root, "partial_rotary_factor", 1, &share) ||
        !setting_count(root, "rotary_dim", floor(share * head_size), head_size, &rope->n_dims) ||
        !setting_positive(setting(parameters, "rope_theta") ? parameters : root, "rope_theta", SETTING_REQUIRED,
                          &rope->base)) {
        return false;
    }
    if (rope->n_dims % 2 != 0 && !setting(root, "qk_rope_head_dim") && !config->arch->proportional_rope) {
        return ggml_set_error(GGML_ERROR_INVALID, "the rotated part of head_dim must be even");
    }
    return read_scaling(config, parameters);
}
