/* A loaded model. */
#pragma once

#include "arch/arch.h"
#include "model/metadata.h"
#include "model/shape.h"
#include "model/weights.h"

struct block {
    struct norm attention_norm, ffn_norm;
    struct attention attention;
    struct feed_forward ffn;
};

struct llama_model {
    struct metadata metadata;
    struct llama_vocab *vocab;
    uint64_t n_parameters, n_bytes;
    int64_t load_time_us;

    /* The rest stays zero after a vocab_only load. */
    const struct arch *arch;
    struct shape shape;
    struct weights weights;

    struct ggml_tensor *token_embd, *position_embd;
    struct ggml_tensor *rope_factors, *rope_factors_long, *rope_factors_short;
    struct block *blocks;
    struct norm output_norm;
    struct linear output;
};
