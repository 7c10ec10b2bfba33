/* What a tensor's name says about it. */
#include <fnmatch.h>

#include "quantize/mixes.h"

/* The first match counts. The matrices that are kept are small and delicate, or are not used in products. */
static const struct {
    const char *pattern;
    enum role role;
} roles[] = {
    {"*_norm.weight", ROLE_KEPT},
    {"*ffn_gate_inp*", ROLE_KEPT},
    {"position_embd.weight", ROLE_KEPT},
    {"token_types.weight", ROLE_KEPT},
    {"*ssm_conv1d*", ROLE_KEPT},
    {"*shortconv.conv.*", ROLE_KEPT},
    {"*attn_rel_b.*", ROLE_KEPT},
    {"*altup*", ROLE_KEPT},
    {"*laurel*", ROLE_KEPT},
    {"per_layer_model_proj.*", ROLE_KEPT},
    {"*time_mix_first.*", ROLE_KEPT},
    {"*time_mix_[wvag][012].*", ROLE_KEPT},
    {"*time_mix_decay_w[12].*", ROLE_KEPT},
    {"*time_mix_lerp_fused.*", ROLE_KEPT},
    {"output.weight", ROLE_OUTPUT},
    {"token_embd.weight", ROLE_EMBEDDING},
    {"per_layer_token_embd.weight", ROLE_EMBEDDING},
    {"*attn_q.weight", ROLE_QUERY},
    {"*attn_k.weight", ROLE_KEY},
    {"*attn_v.weight", ROLE_VALUE},
    {"*attn_qkv.weight", ROLE_VALUE},
    {"*attn_kv_b.weight", ROLE_VALUE},
    {"*attn_output.weight", ROLE_ATTENTION_OUTPUT},
    {"*ffn_down*.weight", ROLE_FFN_DOWN},
    {"*ffn_gate*.weight", ROLE_FFN_IN},
    {"*ffn_up*.weight", ROLE_FFN_IN},
    {"*weight", ROLE_OTHER},
};

enum role role_of(const char *name, const int64_t shape[4], enum ggml_type type) {
    const int64_t n_rows = shape[1] * shape[2] * shape[3];
    if (shape[0] == 0 || n_rows <= 1 || !ggml_get_type_traits(type)->to_float) return ROLE_KEPT;
    for (size_t i = 0; i < GGML_COUNTOF(roles); i++) {
        if (fnmatch(roles[i].pattern, name, 0) == 0) return roles[i].role;
    }
    return ROLE_KEPT;
}
