/* The weights that Gemma 4 adds to a pre-norm network. */
#pragma once

#include "blocks/blocks.h"

/* Gives each token a small input of its own for every block. */
struct block_inputs {
    struct ggml_tensor *table;
    struct linear projection;
    struct norm norm;
};

struct gemma4_block {
    struct experts experts; /* beside the dense layer */
    struct ggml_tensor *router_scale;
    struct norm after_dense, before_experts, after_experts;
    struct linear input_gate, input_projection;
    struct norm after_input;
    struct ggml_tensor *output_scale;
};
