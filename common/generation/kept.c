#include "generation/kept.h"

#include "generation/generator.h"

static struct slot *find_slot(struct generator *generator, size_t index, bool must_be_idle) {
    const struct slots *slots = &generator->workplace.slots;
    if (index >= slots->count) {
        ggml_set_error(GGML_ERROR_INVALID, "there is no slot %zu: the last is %zu", index, slots->count - 1);
    } else if (must_be_idle && slots->all[index].busy) {
        ggml_set_error(GGML_ERROR_CANCELLED, "slot %zu is in use", index);
    } else {
        return &slots->all[index];
    }
    return NULL;
}

bool generator_save_slot(struct generator *generator, size_t slot, const char *path, struct slot_report *report) {
    const struct slot *saved = find_slot(generator, slot, false);
    if (!saved) return false;
    report->n_tokens = saved->held.size;
    report->n_bytes = llama_state_seq_save_file(generator->ctx, path, saved->id, saved->held.data, saved->held.size);
    return report->n_bytes;
}

bool generator_restore_slot(struct generator *generator, size_t slot, const char *path, struct slot_report *report) {
    struct slots *slots = &generator->workplace.slots;
    struct slot *target = find_slot(generator, slot, true);
    const size_t capacity = generator->workplace.capacity;
    if (!target || !GGML_RESERVE(target->held.data, target->held.capacity, capacity)) return false;
    do {
        report->n_bytes = llama_state_seq_load_file(generator->ctx, path, target->id, target->held.data, capacity,
                                                    &target->held.size);
    } while (!report->n_bytes && ggml_last_error()->kind == GGML_ERROR_LIMIT && slots_evict(slots));

    /* A program may have saved other tokens than those that it evaluated. */
    const size_t n_listed = target->held.size;
    target->held.size = llama_memory_seq_pos_max(slots->memory, target->id) + 1;
    slots_truncate(slots, target, n_listed);
    if (!report->n_bytes) return false;
    target->last_used = ++slots->clock;
    report->n_tokens = target->held.size;
    return true;
}

bool generator_erase_slot(struct generator *generator, size_t slot, struct slot_report *report) {
    struct slot *erased = find_slot(generator, slot, true);
    if (!erased) return false;
    *report = (struct slot_report){.n_tokens = erased->held.size};
    slots_truncate(&generator->workplace.slots, erased, 0);
    return true;
}

bool generator_save_start(struct generator *generator, const struct tokens *tokens, const char *path) {
    struct slots *slots = &generator->workplace.slots;
    struct slot *slot = slots_acquire(slots, tokens);
    slots_release(slots, slot);
    return generator_save_slot(generator, (size_t)slot->id, path, &(struct slot_report){0});
}

void generator_forget(struct generator *generator) {
    struct slots *slots = &generator->workplace.slots;
    for (size_t i = 0; i < slots->count; i++) slots_truncate(slots, &slots->all[i], 0);
    archive_clear(&slots->archive);
}
