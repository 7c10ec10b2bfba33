/* Attention of a group of queries to one block of their sequence's slots. */
#pragma once

#include "cpu/step.h"
#include "cpu/tile_product.h"

/* Blocks start at fixed slots and each has its own softmax, so who computes them, and with whom, changes no bit. */
enum { BLOCK_PAGES = GGML_RUN_PAGES, BLOCK_SLOTS = BLOCK_PAGES * GGML_PAGE_SLOTS, SCORE_STRIDE = BLOCK_SLOTS + 16 };

struct attention {
    const struct cpu_kernels *kernels;
    const struct ggml_tensor *q, *keys, *values, *page_table;
    const struct ggml_tensor *position_biases; /* optional */
    const struct ggml_paged_query *queries;
    const int32_t *slot_positions;
    struct ggml_paged_attn_params params;
    const float *slopes; /* for each head, if there is a max_bias */
    struct tile_layout key_layout;
    size_t group_heads;    /* query heads for each head of the pools */
    size_t padded_size;    /* of a value: whole tiles */
    size_t partial_stride; /* floats in a row's partial result */
};

/* A row's partial result is its weighted sum of values, padded, followed by these. */
struct softmax {
    float peak;
    float sum; /* of exp(score - peak) */
};

static inline struct softmax *softmax_of(const struct attention *attention, float *partials, size_t row) {
    return (struct softmax *)(partials + row * attention->partial_stride + attention->padded_size);
}

/* Neighbouring tokens of one sequence, with the query heads that share `kv_head`. A row is one head of one token. */
struct query_group {
    size_t first_token, n_tokens, n_rows;
    size_t kv_head;
    size_t n_slots; /* the most that any of them sees */
    const int32_t *pages;
};

struct block_memory {
    struct slab_memory *slab;
    char *inputs;   /* the group's queries: see tile_inputs_prepare */
    float *scores;  /* SCORE_STRIDE for each row */
    float *widened; /* a page of values, padded */
};

/* Writes a partial result for each row; one that sees no slot gets a peak of minus infinity. */
void attend_to_block(const struct attention *attention, const struct query_group *group, size_t block,
                     const struct block_memory *memory, float *partials);
