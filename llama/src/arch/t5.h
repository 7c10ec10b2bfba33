/* T5's share of a model. Block i holds that block of the encoder and of the decoder. */
#pragma once

#include "blocks/blocks.h"

struct t5_attention {
    struct norm norm;
    struct linear q, k, v, output;
    struct ggml_tensor *position_biases; /* {heads, buckets}; without them a block has those of the first */
};

struct t5_half {
    struct t5_attention self;
    struct norm ffn_norm;
    struct dense ffn;
};

struct t5_block {
    struct t5_half encoder, decoder;
    struct t5_attention cross;
};
