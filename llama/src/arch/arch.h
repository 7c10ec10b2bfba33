/* The registry of architectures. Shared code asks a row about a field, never about its name. */
#pragma once

#include "blocks/blocks.h"

/* A shape of network, shared by many rows: which weights it has, and how they are wired. */
struct network {
    /* Declares the weights in `model`. Failures collect in the loader. */
    void (*load)(struct llama_model *model, struct loader *loader);
    /* Adds a micro-batch's ops. Returns a row for each of the builder's outputs, if it has any. */
    struct ggml_tensor *(*build)(const struct builder *b);
};

/* Pre-norm blocks of causal attention and feed-forward. */
extern const struct network decoder_network;

/* In each field, zero means "as in Llama". Sizes come from the file. */
struct arch {
    const char *name;
    const struct network *network;
    enum { POSITIONS_ROPE_ADJACENT, POSITIONS_ROPE_HALVES, POSITIONS_LEARNED } positions;
    enum { NORM_RMS, NORM_LAYER } norm;
    enum { FFN_SWIGLU, FFN_GELU } ffn;
    bool qk_norm;       /* normalises each head of Q and K before rotating it */
    bool needs_biases;  /* in every projection of a block; otherwise they are used where present */
    bool needs_experts; /* otherwise expert_count decides */
};

/* Returns NULL, with an error that lists the known names, if there is no such row. */
const struct arch *arch_find(const char *name);
