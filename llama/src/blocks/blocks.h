/* The blocks that architectures are made of. Each has its weights, a function that loads them, and one that adds its
 * ops to a graph. Failures collect in the loader or the graph, so callers check nothing between lines. */
#pragma once

#include "blocks/builder.h"

struct loader;

/* Linear layers. `name` lacks the block's prefix and the suffix, as in "attn_q". */

struct linear {
    struct ggml_tensor *weight;
    struct ggml_tensor *scale; /* optional; one value, or one per expert */
    struct ggml_tensor *bias;  /* optional */
};

/* A run of the outputs of a fused projection: rows of its matrix, or values of its bias. */
struct part {
    int64_t first, count;
    int64_t total; /* 0 means that tensors are taken whole */
};

struct linear linear_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, bool needs_bias);
/* Splitting a fused projection while loading leaves one way to build the graph. */
struct linear linear_load_part(struct loader *loader, const char *name, int64_t n_in, struct part part,
                               bool needs_bias);
struct ggml_tensor *linear_apply(const struct builder *b, const struct linear *linear, struct ggml_tensor *x);

/* A matrix per expert; `chosen` {used, tokens} picks among them. */
struct linear stack_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, int64_t n_experts);
struct ggml_tensor *stack_apply(const struct builder *b, const struct linear *stack, struct ggml_tensor *x,
                                struct ggml_tensor *chosen);

struct ggml_tensor *table_apply(const struct builder *b, struct ggml_tensor *table, struct ggml_tensor *ids);

/* Norms, of the architecture's kind. One that is not active passes its input through. */

struct norm {
    bool is_active;
    struct ggml_tensor *weight, *bias; /* optional */
};

/* Takes the first of `names`, separated by '|', that the file has. NULL or an empty last name gives an inactive norm.
 */
struct norm norm_load(struct loader *loader, const struct llama_model *model, const char *names, int64_t size);
/* With other weights for each of `n_rows` rows. */
struct norm norm_load_rows(struct loader *loader, const struct llama_model *model, const char *names, int64_t size,
                           int64_t n_rows);
struct ggml_tensor *norm_apply(const struct builder *b, const struct norm *norm, struct ggml_tensor *x);

struct block_norms {
    struct norm attention, after_attention, ffn, after_ffn;
};

struct block_norms block_norms_load(struct loader *loader, const struct llama_model *model);

/* From tokens to the residual stream. */

struct embedding {
    struct ggml_tensor *tokens;
    struct ggml_tensor *positions, *token_types;               /* optional */
    struct ggml_tensor *rope_factors, *rope_long, *rope_short; /* optional */
    struct norm norm;
};

struct embedding embedding_load(struct loader *loader, const struct llama_model *model);
struct ggml_tensor *embedding_apply(const struct builder *b, const struct embedding *embedding);

/* From the residual stream to the builder's kind of output. */

struct head {
    struct norm norm;
    struct linear vocabulary;      /* absent from an encoder */
    struct linear pooler, classes; /* optional */
};

/* Load the embedding first. */
struct head head_load(struct loader *loader, const struct llama_model *model, const char *norm_name);
struct ggml_tensor *head_apply(const struct builder *b, const struct head *head, struct ggml_tensor *x);

/* Mixers carry information between tokens. Each remembers every token of `x`, and gives results for `rows` only: NULL
 * if there are none. */

struct attention {
    struct linear q, k, v, output;
    struct norm q_norm, k_norm;
    struct ggml_tensor *sinks;
};

struct latent_attention {
    struct linear q_down, q, kv_down, k_up, v_up, kv_up, output; /* kv_up replaces the two before it in older files */
    struct norm q_norm, kv_norm;
};

struct convolution {
    struct ggml_tensor *taps, *bias;
};

struct short_conv {
    struct linear in_gate, out_gate, input, output;
    struct convolution convolution;
};

struct delta_net {
    struct linear qkv, gate, strength, step, output; /* `qkv` may give the gates too, and `strength` the steps */
    struct ggml_tensor *step_bias, *rates;
    struct convolution convolution;
    struct norm norm;
};

struct mamba {
    struct linear input, gate, selectors, step, output;
    struct ggml_tensor *step_bias, *rates, *skip;
    struct convolution convolution;
    struct norm norm;
};

union mixer {
    struct attention attention;
    struct latent_attention latent;
    struct short_conv short_conv;
    struct delta_net delta_net;
    struct mamba mamba;
};

typedef union mixer mixer_loader(struct loader *loader, const struct llama_model *model, int32_t block);
typedef struct ggml_tensor *mixer_builder(const struct builder *b, const union mixer *mixer, int32_t block,
                                          struct ggml_tensor *x, const struct token_rows *rows);

/* The first of each goes by the block's kind. */
mixer_loader mixer_load, attention_load, latent_attention_load, short_conv_load, delta_net_load, mamba_load,
    mamba2_load;
mixer_builder mixer_apply, attention_apply, latent_attention_apply, short_conv_apply, delta_net_apply, mamba_apply,
    mamba2_apply;

/* Heads are {size, heads, tokens}. */
struct attention_inputs {
    struct ggml_tensor *q, *k, *v;
    struct ggml_tensor *sinks, *position_biases; /* optional */
    bool reads_source;                           /* in place of the block's own tokens */
};

/* Stores the keys and values, unless the block reads another's cache or the source, and attends from the queries,
 * unless there are no `rows`. */
struct ggml_tensor *attend(const struct builder *b, int32_t block, struct attention_inputs given,
                           const struct token_rows *rows);

/* Feed-forward layers: a dense one, a mixture of experts, or the sum of both. */

struct dense {
    struct linear gate, up, down; /* `gate` is absent from an ungated layer, and where `up` holds it too */
    struct ggml_tensor *divisors; /* of the activations; optional */
};

/* The tensors' names end in `ending`. */
struct dense dense_load(struct loader *loader, const struct llama_model *model, const char *ending, int64_t n_ff);
struct ggml_tensor *dense_apply(const struct builder *b, const struct dense *dense, struct ggml_tensor *x);
struct ggml_tensor *activate(const struct builder *b, struct ggml_tensor *gate, struct ggml_tensor *up);

struct experts {
    struct linear router;
    struct ggml_tensor *choice_bias; /* optional; sways which experts are chosen, but not their weights */
    struct dense stacks;
};

struct experts experts_load(struct loader *loader, const struct llama_model *model, int32_t block);
/* The router reads `routed`, and the experts `x`. */
struct ggml_tensor *experts_apply(const struct builder *b, const struct experts *experts, struct ggml_tensor *routed,
                                  struct ggml_tensor *x);

struct feed_forward {
    struct dense dense;
    struct experts experts;
    struct linear dense_gate; /* optional; weighs the dense layer for each token */
};

struct feed_forward feed_forward_load(struct loader *loader, const struct llama_model *model, int32_t block);
struct ggml_tensor *feed_forward_apply(const struct builder *b, const struct feed_forward *ffn, struct ggml_tensor *x);
