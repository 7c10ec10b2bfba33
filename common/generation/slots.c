#include "generation/slots.h"

#include <assert.h>
#include <stdlib.h>

/* Fewer tokens are evaluated again sooner than a state is copied. */
enum { MIN_ARCHIVED_GAIN = 64 };

bool slots_init(struct slots *slots, struct llama_context *ctx, size_t archive_limit) {
    *slots = (struct slots){.ctx = ctx,
                            .memory = llama_get_memory(ctx),
                            .all = ggml_heap_alloc(llama_n_seq_max(ctx), sizeof *slots->all),
                            .archive = {.limit = archive_limit}};
    if (!slots->all) return false;
    slots->count = llama_n_seq_max(ctx);
    for (size_t i = 0; i < slots->count; i++) slots->all[i].id = (llama_seq_id)i;
    llama_memory_clear(slots->memory, false);
    return true;
}

void slots_free(struct slots *slots) {
    for (size_t i = 0; i < slots->count; i++) tokens_free(&slots->all[i].held);
    free(slots->all);
    archive_clear(&slots->archive);
}

static size_t reusable(const struct tokens *held, const struct tokens *wanted) {
    const size_t common = count_common_start(held, wanted);
    return common - (common && common == wanted->size);
}

static struct slot *least_recent_idle(const struct slots *slots, size_t min_size) {
    struct slot *oldest = NULL;
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        if (!slot->busy && slot->held.size >= min_size && (!oldest || slot->last_used < oldest->last_used))
            oldest = slot;
    }
    return oldest;
}

/* Cuts a slot to `size` tokens, and archives it first if that loses much. */
static void retire(struct slots *slots, struct slot *slot, size_t size) {
    if (slot->held.size >= size + MIN_ARCHIVED_GAIN) archive_add(&slots->archive, slots->ctx, slot->id, &slot->held);
    slots_truncate(slots, slot, size);
}

static void copy_start(struct slots *slots, const struct slot *from, struct slot *to, size_t size) {
    retire(slots, to, 0);
    if (size && tokens_append(&to->held, from->held.data, size))
        llama_memory_seq_cp(slots->memory, from->id, to->id, 0, (llama_pos)size);
}

static struct slot *best_slot(const struct slots *slots, const struct tokens *wanted, size_t *shared) {
    struct slot *best = slots->all;
    *shared = 0;
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        const size_t size = reusable(&slot->held, wanted);
        if (size < *shared || (size == *shared && slot->busy)) continue;
        best = slot;
        *shared = size;
    }
    return best;
}

/* Brings back the archived state that serves best, if it is well ahead of `shared`. Failing only costs time. */
static void recall(struct slots *slots, const struct tokens *wanted, size_t shared) {
    struct archived *best = NULL;
    size_t needed = shared + MIN_ARCHIVED_GAIN;
    for (struct archived *entry = slots->archive.newest; entry; entry = entry->older) {
        const size_t size = reusable(&entry->tokens, wanted);
        if (size < needed) continue;
        best = entry;
        needed = size + 1;
    }
    if (!best) return;
    archive_touch(&slots->archive, best);
    slots->archive.pinned = best;
    struct slot *slot = least_recent_idle(slots, 0);
    retire(slots, slot, 0);
    const int32_t n_pages = (int32_t)GGML_CEIL_DIV(best->tokens.size, GGML_PAGE_SLOTS);
    while (llama_memory_n_free_pages(slots->memory) < n_pages && slots_evict(slots)) continue;
    slots->archive.pinned = NULL;
    if (tokens_append(&slot->held, best->tokens.data, best->tokens.size) &&
        !llama_state_seq_set_data(slots->ctx, best->state, best->size, slot->id))
        slots_truncate(slots, slot, 0);
    slots_truncate(slots, slot, needed - 1);
}

struct slot *slots_acquire(struct slots *slots, const struct tokens *wanted) {
    return slots_acquire_at(slots, NULL, wanted);
}

struct slot *slots_acquire_at(struct slots *slots, struct slot *chosen, const struct tokens *wanted) {
    assert(slots->n_busy < slots->count);
    size_t shared;
    best_slot(slots, wanted, &shared);
    recall(slots, wanted, shared);
    struct slot *best = best_slot(slots, wanted, &shared);

    /* A slot that mostly differs is another conversation's: leave it, and share its pages. */
    const bool continues = !best->busy && (!chosen || chosen == best) && 2 * shared > best->held.size;
    struct slot *slot = continues ? best : chosen ? chosen : least_recent_idle(slots, 0);
    if (continues) {
        slots_truncate(slots, slot, shared);
    } else if (slot == best) {
        retire(slots, slot, shared);
    } else {
        copy_start(slots, best, slot, shared);
    }
    /* What follows a checkpoint is evaluated as part of the prompt, in chunks that stall no other reply. */
    slots_truncate(slots, slot, (size_t)llama_memory_seq_n_ready(slots->memory, slot->id));
    slot->busy = true;
    slots->n_busy++;
    return slot;
}

void slots_release(struct slots *slots, struct slot *slot) {
    slot->busy = false;
    slot->last_used = ++slots->clock;
    slots->n_busy--;
}

void slots_truncate(struct slots *slots, struct slot *slot, size_t size) {
    if (size >= slot->held.size) return;
    llama_memory_seq_rm(slots->memory, slot->id, (llama_pos)size, -1);
    slot->held.size = size;
}

bool slots_evict(struct slots *slots) {
    struct slot *slot = least_recent_idle(slots, 1);
    if (!slot) return false;
    retire(slots, slot, 0);
    slot->last_used = 0;
    return true;
}

void slots_forget_unevaluated(struct slots *slots) {
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        slot->held.size = llama_memory_seq_pos_max(slots->memory, slot->id) + 1;
    }
}
