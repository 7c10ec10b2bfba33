/* The blocks that architectures are made of. Each has its weights, a function that loads them, and one that adds its
 * ops to a graph. Failures collect in the loader or the graph, so callers check nothing between lines. */
#pragma once

#include "blocks/rope.h"
#include "runtime/runner.h"

struct kv_store;
struct llama_model;
struct loader;

/* The tokens of a micro-batch, or those of them that give an output. */
struct token_rows {
    int32_t count;
    struct ggml_tensor *indices; /* into all tokens; NULL if these are all */
    struct ggml_tensor *positions;
    struct ggml_tensor *queries;
};

/* A graph under construction, with its inputs. */
struct builder {
    struct ggml_context *ctx;
    const struct graph *graph;
    const struct llama_model *model;
    const struct rope *rope;
    const struct kv_store *kv;

    struct ggml_tensor *ids;        /* I32 {tokens}, or NULL if ... */
    struct ggml_tensor *embeddings; /* ... F32 {n_embd, tokens} is given */
    struct ggml_tensor *slots;
    struct ggml_tensor *page_table;
    struct token_rows tokens, outputs;
    bool wants_logits; /* or else the final hidden state */
};

static inline struct ggml_tensor *emit(const struct builder *b, struct ggml_tensor *tensor) {
    return graph_emit(b->graph, tensor);
}

static inline struct ggml_tensor *select_rows(const struct builder *b, struct ggml_tensor *x,
                                              const struct token_rows *rows) {
    return rows->indices ? emit(b, ggml_get_rows(b->ctx, x, rows->indices)) : x;
}

/* Linear layers. `name` lacks the block's prefix and the suffix, as in "attn_q". */

struct linear {
    struct ggml_tensor *weight;
    struct ggml_tensor *scale; /* optional; one value, or one per expert */
    struct ggml_tensor *bias;  /* optional */
};

struct linear linear_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, bool needs_bias);
struct ggml_tensor *linear_apply(const struct builder *b, const struct linear *linear, struct ggml_tensor *x);

/* A matrix per expert; `chosen` {used, tokens} picks among them. */
struct linear experts_load(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, int64_t n_experts);
struct ggml_tensor *experts_apply(const struct builder *b, const struct linear *experts, struct ggml_tensor *x,
                                  struct ggml_tensor *chosen);

/* Norms, of the architecture's kind. One that was not loaded passes its input through. */

struct norm {
    struct ggml_tensor *weight, *bias;
};

struct norm norm_load(struct loader *loader, const struct llama_model *model, const char *name, int64_t size);
struct ggml_tensor *norm_apply(const struct builder *b, const struct norm *norm, struct ggml_tensor *x);

/* Self-attention over the paged memory. */

struct attention {
    struct linear q, k, v, output;
    struct norm q_norm, k_norm;
};

struct attention attention_load(struct loader *loader, const struct llama_model *model, int32_t block);

/* Stores the keys and values of every token of `x`, and attends from `rows` only. Returns NULL if there are none. */
struct ggml_tensor *attention_apply(const struct builder *b, const struct attention *attention, int32_t block,
                                    struct ggml_tensor *x, const struct token_rows *rows);

/* Feed-forward layers: dense, or a mixture of experts if there is a router. */

struct feed_forward {
    struct linear gate, up, down; /* `gate` is absent from an ungated layer, and where `up` holds it too */
    struct ggml_tensor *router;
};

struct feed_forward feed_forward_load(struct loader *loader, const struct llama_model *model, int32_t block);
struct ggml_tensor *feed_forward_apply(const struct builder *b, const struct feed_forward *ffn, struct ggml_tensor *x);
