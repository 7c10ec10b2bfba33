/* The registry of architectures. Shared code asks a row about a field, never about its name. */
#pragma once

#include "blocks/blocks.h"

struct keys;
struct shape;

/* A shape of network, shared by many rows: which weights it has, and how they are wired. */
struct network {
    /* Declares the weights in `model`. Failures collect in the loader. */
    void (*load)(struct llama_model *model, struct loader *loader);
    /* Adds a micro-batch's ops. Returns a row for each of the builder's outputs, if it has any. */
    struct ggml_tensor *(*build)(const struct builder *b);
};

extern const struct network pre_norm_network;  /* each branch reads a normalised copy of the residual stream */
extern const struct network post_norm_network; /* the stream itself is normalised after each branch */
extern const struct network gemma4_network, rwkv_network, t5_network;

/* The names of a block's norms, as norm_load takes them. */
struct norm_names {
    const char *attention, *after_attention, *ffn, *after_ffn;
};

/* In each field, zero means "as in Llama". Sizes come from the file. */
struct arch {
    const char *name;
    const struct network *network;
    /* Sets what the files imply without a key, or state in keys of this architecture's own. */
    void (*adjust)(struct shape *shape, struct keys *keys);

    enum {
        POSITIONS_ROPE_ADJACENT,
        POSITIONS_ROPE_HALVES,
        POSITIONS_LEARNED,
        POSITIONS_ALIBI,
        POSITIONS_BUCKETS
    } positions;
    int32_t full_attention_every; /* the blocks between see the sliding window, if the file has one */
    int32_t no_rope_every;

    enum { NORM_RMS, NORM_LAYER, NORM_LAYER_UNWEIGHTED } norm;
    const struct norm_names *norms;
    const char *output_norm;
    enum { QK_NORM_NONE, QK_NORM_HEAD, QK_NORM_EACH_HEAD, QK_NORM_WHOLE } qk_norm; /* what the weights span */
    bool optional_qk_norm;

    enum { ACTIVATION_SILU, ACTIVATION_GELU, ACTIVATION_CLAMPED_SILU } activation;
    enum { GATE_APART, GATE_IN_UP, GATE_NONE } gate;

    enum { EXPERTS_RENORMALISED, EXPERTS_AS_SCORED, EXPERTS_WEIGH_INPUT } expert_weights;
    bool sigmoid_router;
    bool needs_experts; /* otherwise expert_count decides */

    bool needs_biases; /* in every projection and norm; otherwise they are used where present */
    bool needs_sinks;
    bool norms_embedding;
    bool scales_embedding; /* by the root of its width */
    bool recurs;           /* in some blocks, which may then state no heads and no feed-forward layer */
    bool is_encoder;       /* attends both ways, and gives no logits */
    bool encodes_source;   /* its decoder also attends to a text that llama_encode gave its encoder */
    bool ranks_last_token; /* by a softmax over the classes; otherwise the first token's scores are taken as they are */
};

/* Returns NULL, with an error, if there is no such row. */
const struct arch *arch_find(const char *name);
