/* Attention over paged memory.
 *
 * A pool is a contiguous tensor {head size, GGML_PAGE_SLOTS, heads, pages} of F32, F16, Q8_0 or Q4_0. Slot s is entry
 * s % GGML_PAGE_SLOTS of page s / GGML_PAGE_SLOTS. Whole pages may be copied as bytes; the order of the bytes inside a
 * page belongs to the backend, so single slots go through ggml_paged_store and ggml_paged_load. */
#ifndef GGML_PAGED_H
#define GGML_PAGED_H

#include "macros.h"

GGML_BEGIN_DECLS

struct ggml_context;
struct ggml_tensor;

#define GGML_PAGE_SLOTS 64
#define GGML_MAX_HEAD_SIZE 1024

/* Attention takes a sequence in runs of this many pages. A page table may leave out whole runs that lie before a
 * query's window, and the result keeps its bits. */
#define GGML_RUN_PAGES 4

enum ggml_pool_role { GGML_POOL_KEYS, GGML_POOL_VALUES };

/* Writes `rows` {head size, heads, n}, F32 or of the pool's type, to the distinct `slots` {n} (I32).
 * Returns a view of the pool: read from that view to run after the write. */
GGML_API struct ggml_tensor *ggml_paged_store(struct ggml_context *ctx, struct ggml_tensor *pool,
                                              struct ggml_tensor *rows, struct ggml_tensor *slots,
                                              enum ggml_pool_role role);

/* Returns `slots` {n} (I32) as {head size, heads, n} of the pool's type, so storing them again loses nothing. */
GGML_API struct ggml_tensor *ggml_paged_load(struct ggml_context *ctx, struct ggml_tensor *pool,
                                             struct ggml_tensor *slots, enum ggml_pool_role role);

/* One row of the `queries` tensor. */
struct ggml_paged_query {
    int32_t sequence; /* a row of the page table */
    int32_t
        n_slots; /* how many of that sequence's slots it may see, from the first; a causal query's last is its own */
    int32_t position;
};

struct ggml_paged_attn_inputs {
    struct ggml_tensor *q;              /* F32 {key size, heads, n}; heads are a multiple of the pools' */
    struct ggml_tensor *keys;           /* pool */
    struct ggml_tensor *values;         /* pool */
    struct ggml_tensor *page_table;     /* I32 {most pages of a sequence, sequences} */
    struct ggml_tensor *queries;        /* I32 {3, n}: a ggml_paged_query for each token */
    struct ggml_tensor *slot_positions; /* I32 {slots of a pool}; may be NULL without window, chunk and biases */
    struct ggml_tensor *sinks;          /* F32 {heads} or NULL: a score that joins the softmax and has no value */
    /* F32 {2 * reach + 1, heads} or NULL: a score gains entry reach + slot position - query position of its head's row,
     * or the nearer end of the row. */
    struct ggml_tensor *position_biases;
};

/* Zero turns off everything but the scale. With d = query position - slot position, a score is
 * softcap * tanh(scale * q.k / softcap) - slope * |d| + position bias. */
struct ggml_paged_attn_params {
    float scale;
    float softcap;
    float max_bias; /* ALiBi: determines each head's slope */
    int32_t window; /* only slots with |d| < window are seen */
    int32_t chunk;  /* only slots in the query's own aligned run of `chunk` positions are seen */
};

/* Returns F32 {value size, heads, n}; a query that sees no slot gives zeros. A page or count out of range fails the
 * compute. A token's result does not depend on the other tokens or on where its pages lie. Keep the tokens of one
 * sequence next to each other, so that they share passes over its pages. */
GGML_API struct ggml_tensor *ggml_paged_attn(struct ggml_context *ctx, struct ggml_paged_attn_inputs inputs,
                                             struct ggml_paged_attn_params params);

GGML_END_DECLS

#endif
