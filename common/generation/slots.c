#include "generation/slots.h"

#include <assert.h>
#include <stdlib.h>

bool slots_init(struct slots *slots, struct llama_context *ctx) {
    slots->memory = llama_get_memory(ctx);
    slots->all = ggml_heap_alloc(llama_n_seq_max(ctx), sizeof *slots->all);
    if (!slots->all) return false;
    slots->count = llama_n_seq_max(ctx);
    for (size_t i = 0; i < slots->count; i++) slots->all[i].id = (llama_seq_id)i;
    llama_memory_clear(slots->memory, false);
    return true;
}

void slots_free(struct slots *slots) {
    for (size_t i = 0; i < slots->count; i++) tokens_free(&slots->all[i].held);
    free(slots->all);
}

static size_t reusable(const struct slot *slot, const struct tokens *wanted) {
    size_t size = 0;
    while (size < slot->held.size && size + 1 < wanted->size && slot->held.data[size] == wanted->data[size]) size++;
    return size;
}

static struct slot *least_recent_idle(const struct slots *slots, size_t min_size) {
    struct slot *oldest = NULL;
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        if (!slot->busy && slot->held.size >= min_size && (!oldest || slot->last_used < oldest->last_used))
            oldest = slot;
    }
    return oldest;
}

struct slot *slots_acquire(struct slots *slots, const struct tokens *wanted) {
    struct slot *best = slots->all;
    size_t shared = 0;
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        const size_t size = reusable(slot, wanted);
        if (size < shared || (size == shared && slot->busy)) continue;
        best = slot;
        shared = size;
    }
    /* A slot that mostly differs is another conversation's: leave it, and share its pages. */
    const bool continues = !best->busy && 2 * shared > best->held.size;
    struct slot *slot = continues ? best : least_recent_idle(slots, 0);
    assert(slot);
    slots_truncate(slots, slot, slot == best ? shared : 0);
    if (slot != best && shared && tokens_append(&slot->held, wanted->data, shared)) {
        llama_memory_seq_cp(slots->memory, best->id, slot->id, 0, (llama_pos)shared);
    }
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
    slots_truncate(slots, slot, 0);
    slot->last_used = 0;
    return true;
}

void slots_forget_unevaluated(struct slots *slots) {
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        slot->held.size = llama_memory_seq_pos_max(slots->memory, slot->id) + 1;
    }
}
