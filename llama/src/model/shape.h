/* A model's sizes and constants, as its metadata states them. */
#pragma once

#include "llama.h"

struct arch;

struct rope_shape {
    enum llama_rope_scaling_type scaling;
    int32_t n_dims;
    int32_t n_ctx_original;
    float freq_base, freq_scale, attn_factor;
};

struct block_shape {
    int32_t n_head, n_head_kv, n_ff;
};

struct shape {
    int32_t n_vocab, n_ctx_train, n_embd;
    int32_t key_size, value_size; /* of a head */
    int32_t n_experts, n_experts_used;
    int32_t n_ff_expert; /* 0 if experts are as wide as their block states */
    float norm_epsilon;
    struct rope_shape rope;
    int32_t n_blocks;
    struct block_shape *blocks; /* release with free() */
};

/* Fills in everything but n_vocab. */
bool shape_read(struct shape *shape, const struct arch *arch, const struct gguf_context *gguf);
