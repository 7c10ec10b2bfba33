/* Which pages each sequence holds and which position each slot has. It knows nothing of what the pages contain. */
#pragma once

#include "llama.h"

struct sequence {
    int32_t *pages; /* its row of the table */
    int32_t length; /* in tokens; token i lies in page i / GGML_PAGE_SLOTS of the row */
    llama_pos last; /* the highest position, or -1 */
};

/* What a memory that recomputes remembers of a slot. */
struct slot_label {
    uint64_t digest;   /* of this token and all before it */
    llama_token token; /* LLAMA_TOKEN_NULL if it came as an embedding */
};

struct page_map {
    int32_t n_pages, n_free;
    int32_t first_free;        /* no lower page is free */
    int32_t *holders;          /* per page: how many sequences hold it */
    llama_pos *positions;      /* per slot */
    struct slot_label *labels; /* per slot, if the memory recomputes */

    int32_t n_sequences;
    int32_t row_size; /* the most pages of a sequence */
    int32_t *table;   /* a row per sequence; attention reads it in place */
    struct sequence *sequences;
};

bool page_map_init(struct page_map *map, int32_t n_pages, int32_t n_sequences, int32_t row_size);
void page_map_release(struct page_map *map);

static inline int32_t pages_for(int32_t n_tokens) { return GGML_CEIL_DIV(n_tokens, GGML_PAGE_SLOTS); }

static inline int32_t sequence_slot(const struct sequence *sequence, int32_t index) {
    return sequence->pages[index / GGML_PAGE_SLOTS] * GGML_PAGE_SLOTS + index % GGML_PAGE_SLOTS;
}

static inline llama_pos page_map_position(const struct page_map *map, const struct sequence *sequence, int32_t index) {
    return map->positions[sequence_slot(sequence, index)];
}

/* Takes the lowest free page, which keeps the committed part of the pools small. One must be free. */
int32_t page_map_take(struct page_map *map, int32_t n_holders);

/* Keeps a sequence's first `length` tokens, and finds its highest position again. */
void page_map_truncate(struct page_map *map, struct sequence *sequence, int32_t length);

/* Gives the empty `copy` the first `length` tokens of `source`. */
void page_map_share(struct page_map *map, const struct sequence *source, struct sequence *copy, int32_t length);
