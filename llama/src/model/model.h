/* A loaded model. */
#pragma once

#include "arch/arch.h"
#include "arch/gemma4.h"
#include "arch/t5.h"
#include "blocks/rwkv.h"
#include "model/metadata.h"
#include "model/offload.h"
#include "model/shape.h"
#include "model/weights.h"

struct block {
    struct block_norms norms;
    union mixer mixer;
    struct feed_forward ffn;
    union {
        struct gemma4_block gemma4;
        struct rwkv_block rwkv;
        struct t5_block t5;
    };
};

struct llama_model {
    struct metadata metadata;
    struct llama_vocab *vocab;
    uint64_t n_parameters, n_bytes;
    int64_t load_time_us;

    /* The rest stays zero after a vocab_only load. */
    const struct arch *arch;
    struct shape shape;
    struct offload offload;
    struct weights weights;

    struct embedding embedding;
    struct block_inputs block_inputs;
    struct block *blocks;
    struct norm source_norm; /* ends an encoder-decoder's encoder */
    struct head head;
    struct metadata class_labels;
    struct llama_adapter_lora *loras; /* a list of those that were not freed yet */
};
