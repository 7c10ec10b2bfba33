#include "blocks/rope.h"

#include <math.h>

#include "model/model.h"

static float unless_zero(float value, float fallback) { return value == 0.0f ? fallback : value; }

static float unless_negative(float value, float fallback) { return value < 0.0f ? fallback : value; }

static float yarn_gain(const struct rope_setting *rope) {
    return rope->ext_factor == 0.0f ? 1.0f : 1.0f - 0.1f * logf(rope->freq_scale);
}

static struct ggml_tensor *choose_factors(const struct llama_model *model, uint32_t n_ctx) {
    const struct embedding *embedding = &model->embedding;
    if (embedding->rope_factors) return embedding->rope_factors;
    return n_ctx > (uint32_t)model->shape.rope.n_ctx_original ? embedding->rope_long : embedding->rope_short;
}

static double pair_that_turns(const struct rope_setting *rope, double turns) {
    return rope->n_dims * log(rope->n_ctx_original / (turns * 2 * M_PI)) / (2 * log((double)rope->freq_base));
}

/* ggml_rope_ext rounds the ends of YaRN's ramp, so an exact ramp becomes a table of divisors. */
static bool tabulate_yarn(struct rope *rope) {
    struct rope_setting *main = &rope->main;
    const size_t size = ggml_tensor_overhead() + main->n_dims * sizeof(float) + GGML_MEM_ALIGN;
    rope->computed_factors = ggml_init((struct ggml_init_params){.mem_size = size});
    main->factors =
        rope->computed_factors ? ggml_new_tensor_1d(rope->computed_factors, GGML_TYPE_F32, main->n_dims / 2) : NULL;
    if (!main->factors) return false;

    const double low = fmax(pair_that_turns(main, main->beta_fast), 0);
    const double high = fmin(pair_that_turns(main, main->beta_slow), main->n_dims - 1);
    for (int32_t pair = 0; pair < main->n_dims / 2; pair++) {
        const double kept = main->ext_factor * (1 - fmin(fmax((pair - low) / fmax(high - low, 1e-3), 0), 1));
        ((float *)main->factors->data)[pair] = (float)(1 / (kept + (1 - kept) * main->freq_scale));
    }
    main->attn_factor *= yarn_gain(main);
    main->ext_factor = 0;
    main->freq_scale = 1;
    return true;
}

bool rope_configure(struct rope *rope, const struct llama_model *model, const struct llama_context_params *params) {
    const struct rope_shape *trained = &model->shape.rope, *local = &model->shape.local_rope;
    enum llama_rope_scaling_type scaling = params->rope_scaling_type;
    if (scaling == LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED) scaling = trained->scaling;
    if (scaling < LLAMA_ROPE_SCALING_TYPE_NONE || scaling > LLAMA_ROPE_SCALING_TYPE_MAX_VALUE) {
        return ggml_set_error(GGML_ERROR_INVALID, "%d is no RoPE scaling type", scaling);
    }
    const float scale = unless_zero(params->rope_freq_scale, trained->freq_scale);
    const uint32_t n_ctx_original = GGML_MIN(params->yarn_orig_ctx, (uint32_t)INT32_MAX);
    const struct rope_setting main = {
        .n_dims = trained->n_dims,
        .n_ctx_original = n_ctx_original ? (int32_t)n_ctx_original : trained->n_ctx_original,
        .freq_base = unless_zero(params->rope_freq_base, trained->freq_base),
        .freq_scale = scaling == LLAMA_ROPE_SCALING_TYPE_NONE ? 1.0f : scale,
        .ext_factor = unless_negative(params->yarn_ext_factor, scaling == LLAMA_ROPE_SCALING_TYPE_YARN ? 1.0f : 0.0f),
        .attn_factor = unless_negative(params->yarn_attn_factor, 1.0f) * trained->attn_factor,
        .beta_fast = unless_negative(params->yarn_beta_fast, trained->beta_fast),
        .beta_slow = unless_negative(params->yarn_beta_slow, trained->beta_slow),
        .factors = choose_factors(model, params->n_ctx),
    };
    *rope = (struct rope){
        .model = model,
        .main = main,
        .local = {.n_dims = local->n_dims, .freq_base = local->freq_base, .freq_scale = 1, .attn_factor = 1},
    };
    if (!isnormal(main.freq_base) || main.freq_base < 0 || !isnormal(main.freq_scale) || main.freq_scale < 0) {
        return ggml_set_error(GGML_ERROR_INVALID, "the RoPE base and scale must be positive, not %g and %g",
                              main.freq_base, main.freq_scale);
    }
    return !trained->unrounded_ramp || main.ext_factor == 0 || tabulate_yarn(rope);
}

void rope_release(struct rope *rope) { ggml_free(rope->computed_factors); }

bool rope_can_shift(const struct rope *rope) {
    return !rope->model->embedding.positions && rope->model->shape.state_size == 0;
}

static struct ggml_tensor *rotate(struct ggml_context *ctx, const struct rope *rope, int32_t block,
                                  struct ggml_tensor *x, struct ggml_tensor *positions, bool keeps_length) {
    const enum rotation rotation = rope->model->shape.blocks[block].rotation;
    if (rotation == ROTATION_NONE) return x;
    const struct rope_setting *use = rotation == ROTATION_LOCAL ? &rope->local : &rope->main;
    return ggml_rope_ext(ctx, x, positions, use->factors, use->n_dims, llama_model_rope_type(rope->model),
                         use->n_ctx_original, use->freq_base, use->freq_scale, use->ext_factor,
                         keeps_length ? 1.0f / yarn_gain(use) : use->attn_factor, use->beta_fast, use->beta_slow);
}

struct ggml_tensor *rope_apply(struct ggml_context *ctx, const struct rope *rope, int32_t block, struct ggml_tensor *x,
                               struct ggml_tensor *positions) {
    return rotate(ctx, rope, block, x, positions, false);
}

struct ggml_tensor *rope_shift(struct ggml_context *ctx, const struct rope *rope, int32_t block,
                               struct ggml_tensor *keys, struct ggml_tensor *deltas) {
    return rotate(ctx, rope, block, keys, deltas, true);
}
