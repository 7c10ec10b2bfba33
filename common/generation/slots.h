/* The context's sequences, and the tokens that each holds. An idle one keeps them for prompts that start alike. */
#pragma once

#include "generation/archive.h"

struct slot {
    llama_seq_id id;
    struct tokens held;
    bool busy;
    uint64_t last_used;
};

struct slots {
    struct llama_context *ctx;
    llama_memory_t memory;
    struct slot *all;
    size_t count, n_busy;
    uint64_t clock;
    struct archive archive;
};

bool slots_init(struct slots *slots, struct llama_context *ctx, size_t archive_limit);
void slots_free(struct slots *slots);

/* Returns an idle slot, of which there must be one, holding the longest start of `wanted` that a slot or the archive
 * has. That is never all of it, since its last token must be evaluated to get logits. */
struct slot *slots_acquire(struct slots *slots, const struct tokens *wanted);

/* The same with the idle slot `chosen`, unless that is NULL. */
struct slot *slots_acquire_at(struct slots *slots, struct slot *chosen, const struct tokens *wanted);
void slots_release(struct slots *slots, struct slot *slot);

void slots_truncate(struct slots *slots, struct slot *slot, size_t size);

/* Moves the idle slot that was used longest ago to the archive. Returns false if none holds anything. */
bool slots_evict(struct slots *slots);

/* After a failed decode, forgets the tokens that did not reach the memory. */
void slots_forget_unevaluated(struct slots *slots);
