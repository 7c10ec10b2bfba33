/* Rotary positions, with linear, YaRN and per-frequency scaling. */
#pragma once

#include "llama.h"

struct llama_model;

/* ggml_rope_ext's parameters. */
struct rope_setting {
    int32_t n_dims;
    int32_t n_ctx_original;
    float freq_base, freq_scale;
    float ext_factor, attn_factor;
    float beta_fast, beta_slow;
    struct ggml_tensor *factors;
};

/* A model's settings with a context's overrides applied. */
struct rope {
    const struct llama_model *model;
    struct rope_setting main, local;
    struct ggml_context *computed_factors;
};

/* Release it even after a failure. */
bool rope_configure(struct rope *rope, const struct llama_model *model, const struct llama_context_params *params);
void rope_release(struct rope *rope);

/* Whether remembered tokens can be moved to other positions. */
bool rope_can_shift(const struct rope *rope);

/* Rotates `x` {head size, heads, n} to `positions` {n}; returns `x` itself in a block without rotation. */
struct ggml_tensor *rope_apply(struct ggml_context *ctx, const struct rope *rope, int32_t block, struct ggml_tensor *x,
                               struct ggml_tensor *positions);

/* Turns keys that were already rotated further by `deltas` {n}, and keeps their length. */
struct ggml_tensor *rope_shift(struct ggml_context *ctx, const struct rope *rope, int32_t block,
                               struct ggml_tensor *keys, struct ggml_tensor *deltas);
