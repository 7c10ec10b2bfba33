#include "convert/settings.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "convert/json_file.h"

/* Later aliases win. */
static const struct {
    const char *key, *aliases[8];
} spellings[] = {
    {"hidden_size", {"n_embd", "n_embed", "d_model", "dim"}},
    {"num_attention_heads", {"n_head", "n_heads", "num_heads"}},
    {"num_key_value_heads", {"kv_n_heads"}},
    {"head_dim", {"d_kv", "kv_channels"}},
    {"num_hidden_layers", {"n_layer", "n_layers", "num_layers"}},
    {"intermediate_size", {"n_inner", "ffn_hidden_size", "hidden_dim", "block_ff_dim", "d_ff"}},
    {"max_position_embeddings", {"n_positions", "max_seq_len", "seq_length", "model_max_length"}},
    {"hidden_act", {"activation", "activation_function", "hidden_activation"}},
    {"norm_eps", {"layer_norm_eps", "layer_norm_epsilon", "norm_epsilon", "rms_norm_eps"}},
    {"num_local_experts", {"num_experts", "n_routed_experts", "moe_num_experts"}},
    {"num_experts_per_tok", {"moe_top_k", "top_k_experts"}},
    {"rope_theta", {"rotary_emb_base"}},
    {"partial_rotary_factor", {"rotary_pct"}},
    {"rope_parameters", {"rope_scaling"}},
    {"tie_word_embeddings", {"tie_embedding"}},
};

json_t *setting(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

bool setting_is(const json_t *object, const char *key, const char *text) {
    const char *value = json_string_value(setting(object, key));
    return value && strcmp(value, text) == 0;
}

static int set_if_given(json_t *root, const char *key, json_t *value) {
    return value ? json_object_set(root, key, value) : 0;
}

/* The language model's settings replace those of a multimodal wrapper, and `root` may lose the member meanwhile. */
static int lift(json_t *root, const char *key, int (*update)(json_t *, json_t *)) {
    json_t *inner = json_incref(setting(root, key));
    const int failed = json_is_object(inner) ? update(root, inner) : 0;
    json_decref(inner);
    return failed;
}

/* A rope_scaling added by hand replaces rope_parameters, which must not lose what else it holds. */
static int lift_rope(json_t *root) {
    const json_t *rope = setting(root, "rope_parameters");
    int failed = set_if_given(root, "rope_local_base_freq", setting(setting(rope, "sliding_attention"), "rope_theta"));
    failed |= set_if_given(root, "rope_local_parameters", setting(rope, "sliding_attention"));
    failed |= set_if_given(root, "rope_parameters", setting(rope, "full_attention"));
    rope = setting(root, "rope_parameters");
    failed |= set_if_given(root, "rope_theta", setting(rope, "rope_theta"));
    return failed | set_if_given(root, "partial_rotary_factor", setting(rope, "partial_rotary_factor"));
}

bool settings_normalise(json_t *root) {
    int failed = lift(root, "text_config", json_object_update) | lift(root, "attn_config", json_object_update_missing) |
                 lift(root, "ffn_config", json_object_update_missing);
    failed |= lift_rope(root);
    for (size_t i = 0; i < GGML_COUNTOF(spellings); i++) {
        for (const char *const *alias = spellings[i].aliases; *alias; alias++) {
            failed |= set_if_given(root, spellings[i].key, setting(root, *alias));
        }
    }
    return !failed || ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
}

bool setting_positive(const json_t *object, const char *key, double fallback, double *out) {
    const json_t *value = setting(object, key);
    *out = value ? json_number_value(value) : fallback;
    if (!value) return !isnan(fallback) || ggml_set_error(GGML_ERROR_INVALID, "%s is missing", key);
    return (*out >= FLT_MIN && *out <= FLT_MAX) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s must be a positive number", key);
}

bool setting_count(const json_t *object, const char *key, double fallback, uint32_t limit, uint32_t *out) {
    double number;
    if (!setting_positive(object, key, fallback, &number)) return false;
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

bool settings_check_accepted(const json_t *object, const char *accepted_json) {
    json_t *table = json_parse_object(accepted_json, strlen(accepted_json)), *accepted;
    bool ok = table != NULL;
    const char *key;
    json_object_foreach(table, key, accepted) ok = ok && check_accepted(object, key, accepted);
    json_decref(table);
    return ok;
}
