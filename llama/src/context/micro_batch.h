/* The tokens that are computed at once. The arrays never move, and graphs read them in place. */
#pragma once

#include "blocks/builder.h"
#include "memory/memory.h"
#include "runtime/limits.h"

struct micro_batch_rows {
    int32_t count;
    llama_pos *positions;
    struct ggml_paged_query *queries[N_PAGE_GROUPS];
    float *temperatures;
};

struct micro_batch {
    int32_t capacity;
    struct micro_batch_rows tokens;
    bool has_ids; /* or else embeddings */
    llama_token *ids;
    float *embeddings;
    int32_t *token_types;
    int32_t *slots;

    bool is_refill;
    int32_t *window_slots;                    /* if layers hold only their windows */
    struct token_range ranges[MAX_SEQUENCES]; /* then: each sequence's tokens here */

    int32_t *state_slots; /* on a recurrent model */
    struct state_run runs[MAX_SEQUENCES];
    int32_t n_runs;

    struct micro_batch_rows outputs;
    int32_t *output_indices; /* among the tokens */
    float *destination;      /* of the first output's row */
};

/* Release it even after a failure. */
bool micro_batch_init(struct micro_batch *micro, int32_t capacity);
void micro_batch_release(struct micro_batch *micro);

/* Takes the next tokens of a checked batch, from `first` on, and appends their slots to the memory. After a failure the
 * caller removes the slots that were appended. */
bool micro_batch_fill(struct llama_context *ctx, const struct llama_batch *batch, int32_t first);

/* Takes tokens that a sequence holds already, from `first` on, to recompute their recurrent state or windows. */
bool micro_batch_refill(struct llama_context *ctx, llama_seq_id id, int32_t first);

/* Tells the memory that the micro-batch is computed. */
void micro_batch_commit(const struct micro_batch *micro, struct llama_memory_i *memory);
