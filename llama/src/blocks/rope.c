#include "blocks/rope.h"

#include <math.h>

#include "model/model.h"

static const float YARN_BETA_FAST = 32.0f, YARN_BETA_SLOW = 1.0f;

static float unless_zero(float value, float fallback) { return value == 0.0f ? fallback : value; }

static float unless_negative(float value, float fallback) { return value < 0.0f ? fallback : value; }

static struct ggml_tensor *choose_factors(const struct llama_model *model, uint32_t n_ctx) {
    if (model->rope_factors) return model->rope_factors;
    return n_ctx > (uint32_t)model->shape.rope.n_ctx_original ? model->rope_factors_long : model->rope_factors_short;
}

bool rope_configure(struct rope *rope, const struct llama_model *model, const struct llama_context_params *params) {
    const struct rope_shape *trained = &model->shape.rope;
    enum llama_rope_scaling_type scaling = params->rope_scaling_type;
    if (scaling == LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED) scaling = trained->scaling;
    if (scaling < LLAMA_ROPE_SCALING_TYPE_NONE || scaling > LLAMA_ROPE_SCALING_TYPE_MAX_VALUE) {
        return ggml_set_error(GGML_ERROR_INVALID, "%d is no RoPE scaling type", scaling);
    }
    const float scale = unless_zero(params->rope_freq_scale, trained->freq_scale);
    const uint32_t n_ctx_original = GGML_MIN(params->yarn_orig_ctx, (uint32_t)INT32_MAX);
    *rope = (struct rope){
        .type = llama_model_rope_type(model),
        .n_dims = trained->n_dims,
        .n_ctx_original = n_ctx_original ? (int32_t)n_ctx_original : trained->n_ctx_original,
        .freq_base = unless_zero(params->rope_freq_base, trained->freq_base),
        .freq_scale = scaling == LLAMA_ROPE_SCALING_TYPE_NONE ? 1.0f : scale,
        .ext_factor = unless_negative(params->yarn_ext_factor, scaling == LLAMA_ROPE_SCALING_TYPE_YARN ? 1.0f : 0.0f),
        .attn_factor = unless_negative(params->yarn_attn_factor, 1.0f) * trained->attn_factor,
        .beta_fast = unless_negative(params->yarn_beta_fast, YARN_BETA_FAST),
        .beta_slow = unless_negative(params->yarn_beta_slow, YARN_BETA_SLOW),
        .factors = choose_factors(model, params->n_ctx),
    };
    if (!isnormal(rope->freq_base) || rope->freq_base < 0 || !isnormal(rope->freq_scale) || rope->freq_scale < 0) {
        return ggml_set_error(GGML_ERROR_INVALID, "the RoPE base and scale must be positive, not %g and %g",
                              rope->freq_base, rope->freq_scale);
    }
    return true;
}

static struct ggml_tensor *rotate(struct ggml_context *ctx, const struct rope *rope, struct ggml_tensor *x,
                                  struct ggml_tensor *positions, float attn_factor) {
    return ggml_rope_ext(ctx, x, positions, rope->factors, rope->n_dims, rope->type, rope->n_ctx_original,
                         rope->freq_base, rope->freq_scale, rope->ext_factor, attn_factor, rope->beta_fast,
                         rope->beta_slow);
}

struct ggml_tensor *rope_apply(struct ggml_context *ctx, const struct rope *rope, struct ggml_tensor *x,
                               struct ggml_tensor *positions) {
    return rope->type == LLAMA_ROPE_TYPE_NONE ? x : rotate(ctx, rope, x, positions, rope->attn_factor);
}

struct ggml_tensor *rope_shift(struct ggml_context *ctx, const struct rope *rope, struct ggml_tensor *keys,
                               struct ggml_tensor *deltas) {
    const float yarn_gain = rope->ext_factor == 0.0f ? 1.0f : 1.0f - 0.1f * logf(rope->freq_scale);
    return rotate(ctx, rope, keys, deltas, 1.0f / yarn_gain);
}
