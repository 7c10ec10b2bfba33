/* A model's settings, read from config.json in the spellings of transformers 4 and 5. */
#pragma once

#include "convert/archs.h"

enum {
    CONFIG_MAX_SIZE = 1 << 26, /* the width, the vocabulary and the feed-forward sizes */
    CONFIG_MAX_BLOCKS = 4096,
    CONFIG_MAX_HEADS = 4096,
    CONFIG_MAX_HEAD_SIZE = 4096,
    CONFIG_MAX_EXPERTS = 4096,
};

enum rope_scaling { ROPE_SCALING_NONE, ROPE_SCALING_LINEAR, ROPE_SCALING_YARN, ROPE_SCALING_LLAMA3 };

struct rope_config {
    double base;
    enum rope_scaling scaling;
    double factor;
    uint32_t original_context;
    double low_freq_factor, high_freq_factor; /* llama3 */
    double attention_factor;                  /* YaRN: multiplies the usual 1 + 0.1 ln(factor) */
};

struct model_config {
    const struct convert_arch *arch;
    uint32_t sizes[DIM_COUNT];
    uint32_t n_blocks, n_heads, n_kv_heads, n_experts_used;
    uint32_t sliding_window; /* 0 for none */
    double norm_epsilon;
    bool tied_embeddings;
    struct rope_config rope;
};

bool model_config_read(struct model_config *config, const char *folder);
