/* A graph under construction: its inputs, and small helpers that all blocks use. */
#pragma once

#include "blocks/rope.h"
#include "runtime/runner.h"

struct adapters;
struct kv_store;
struct llama_model;

/* The kinds of pools that a block may attend to, each with pages of its own. */
enum page_group {
    PAGES_WHOLE,  /* all of a sequence's tokens */
    PAGES_WINDOW, /* its latest, for the blocks that see no others */
    PAGES_SOURCE, /* the text that an encoder-decoder has encoded for it */
    N_PAGE_GROUPS,
};

struct pages {
    const struct kv_store *kv; /* NULL if the graph has no such group */
    struct ggml_tensor *slots; /* where the micro-batch's tokens go */
    struct ggml_tensor *table, *slot_positions;
};

/* The tokens of a micro-batch, or those of them that give an output. */
struct token_rows {
    int32_t count;
    struct ggml_tensor *indices; /* into all tokens; NULL if these are all */
    struct ggml_tensor *positions;
    struct ggml_tensor *queries[N_PAGE_GROUPS];
    struct ggml_tensor *temperatures; /* F32 {1, 1, count} */
};

enum output_kind { OUTPUT_LOGITS, OUTPUT_HIDDEN_STATES, OUTPUT_CLASS_SCORES };

struct builder {
    struct ggml_context *ctx;
    const struct graph *graph;
    const struct llama_model *model;
    const struct rope *rope;
    const struct adapters *adapters;

    struct ggml_tensor *ids;        /* I32 {tokens}, or NULL if ... */
    struct ggml_tensor *embeddings; /* ... F32 {n_embd, tokens} is given */
    struct ggml_tensor *token_types;
    struct pages pages[N_PAGE_GROUPS];
    struct ggml_tensor *const *states; /* for each recurrent block */
    struct ggml_tensor *state_slots;
    struct token_rows tokens, outputs;
    enum output_kind output_kind;
    bool is_encoding; /* the tokens are an encoder-decoder's source, whose pages are then the whole ones */
};

static inline struct ggml_tensor *emit(const struct builder *b, struct ggml_tensor *tensor) {
    return graph_emit(b->graph, tensor);
}

static inline struct ggml_tensor *select_rows(const struct builder *b, struct ggml_tensor *x,
                                              const struct token_rows *rows) {
    return rows->indices ? emit(b, ggml_get_rows(b->ctx, x, rows->indices)) : x;
}

static inline struct ggml_tensor *scaled(const struct builder *b, struct ggml_tensor *x, float factor) {
    return factor == 1 ? x : ggml_scale(b->ctx, x, factor);
}

/* A view of `count` values of each row, from `first` on. */
static inline struct ggml_tensor *columns(const struct builder *b, struct ggml_tensor *x, int64_t first,
                                          int64_t count) {
    return x ? ggml_view_3d(b->ctx, x, count, x->ne[1], x->ne[2], x->nb[1], x->nb[2], first * sizeof(float)) : NULL;
}

/* Shows {heads * size, n} as {size, heads, n}. */
static inline struct ggml_tensor *split_heads(const struct builder *b, struct ggml_tensor *x, int64_t size) {
    return x ? emit(b, ggml_view_3d(b->ctx, x, size, x->ne[0] / size, x->ne[1], size * sizeof(float), x->nb[1], 0))
             : NULL;
}

static inline struct ggml_tensor *join_heads(const struct builder *b, struct ggml_tensor *x) {
    return x ? ggml_reshape_2d(b->ctx, x, x->ne[0] * x->ne[1], x->ne[2]) : NULL;
}
