/* Rotary positions, with linear, YaRN and per-frequency scaling. */
#pragma once

#include "llama.h"

struct llama_model;

/* A model's settings with a context's overrides applied; the fields are ggml_rope_ext's parameters. */
struct rope {
    enum llama_rope_type type;
    int32_t n_dims;
    int32_t n_ctx_original;
    float freq_base, freq_scale;
    float ext_factor, attn_factor;
    float beta_fast, beta_slow;
    struct ggml_tensor *factors;
};

bool rope_configure(struct rope *rope, const struct llama_model *model, const struct llama_context_params *params);

/* Rotates `x` {head size, heads, n} to `positions` {n}; returns `x` itself for a model without rotation. */
struct ggml_tensor *rope_apply(struct ggml_context *ctx, const struct rope *rope, struct ggml_tensor *x,
                               struct ggml_tensor *positions);

/* Turns keys that were already rotated further by `deltas` {n}, and keeps their length. */
struct ggml_tensor *rope_shift(struct ggml_context *ctx, const struct rope *rope, struct ggml_tensor *keys,
                               struct ggml_tensor *deltas);
