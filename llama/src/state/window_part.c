#include "state/window_part.h"

#include <string.h>

static size_t ids_size(const struct state_record *record) {
    return (size_t)(record->length - record->n_shared) * sizeof(llama_token);
}

size_t window_part_size(const struct llama_memory_i *memory, const struct state_record *record,
                        struct token_range range) {
    return ids_size(record) + sizeof range +
           (size_t)(range.end - range.first) * kv_store_token_size(&memory->windows.kv);
}

static struct kv_transfer group_at(const struct windows *windows, const struct sequence *sequence, int32_t first,
                                   int32_t end, void *bytes) {
    struct kv_transfer group = {.count = GGML_MIN(STATE_GROUP_SIZE, end - first), .bytes = bytes};
    for (int32_t i = 0; i < group.count; i++) group.from[i] = group.to[i] = windows_slot(windows, sequence, first + i);
    return group;
}

bool window_part_write(struct state_sink *sink, struct llama_memory_i *memory, const struct state_record *record,
                       void *scratch) {
    struct windows *windows = &memory->windows;
    const struct sequence *sequence = &memory->map.sequences[record->id];
    const struct token_range range = windows_kept_range(windows, sequence);
    bool ok = state_put_ids(sink, memory, record) && state_put(sink, &range, sizeof range);
    for (int32_t first = range.first; ok && first < range.end; first += STATE_GROUP_SIZE) {
        const struct kv_transfer group = group_at(windows, sequence, first, range.end, scratch);
        ok = kv_store_transfer(&windows->kv, KV_EXPORT, &group) &&
             state_put(sink, scratch, group.count * kv_store_token_size(&windows->kv));
    }
    return ok;
}

static struct token_range range_in(const uint8_t *bytes, const struct state_record *record) {
    struct token_range range;
    memcpy(&range, bytes + ids_size(record), sizeof range);
    return range;
}

size_t window_part_check(const struct llama_memory_i *memory, const struct state_record *record, const uint8_t *bytes,
                         size_t available) {
    if (available < window_part_size(memory, record, (struct token_range){0})) return 0;
    const struct token_range range = range_in(bytes, record);
    const bool is_sound = range.first >= 0 && range.first % GGML_PAGE_SLOTS == 0 && range.first <= range.end &&
                          range.end <= record->length &&
                          range.end - range.first <= windows_most_tokens(&memory->windows);
    return is_sound && window_part_size(memory, record, range) <= available ? window_part_size(memory, record, range)
                                                                            : 0;
}

bool window_part_restore(struct llama_memory_i *memory, const struct state_record *record, const uint8_t *bytes,
                         void *scratch) {
    struct windows *windows = &memory->windows;
    const struct sequence *sequence = &memory->map.sequences[record->id];
    const struct token_range range = range_in(bytes, record);
    const uint8_t *rows = bytes + ids_size(record) + sizeof range;
    const size_t token_size = kv_store_token_size(&windows->kv);
    windows_begin(windows, &memory->map);
    if (!windows_make_room(windows, &memory->map, sequence, range)) return false;
    for (int32_t first = range.first; first < range.end; first += STATE_GROUP_SIZE) {
        const struct kv_transfer group = group_at(windows, sequence, first, range.end, scratch);
        memcpy(scratch, rows + (first - range.first) * token_size, group.count * token_size);
        if (!kv_store_transfer(&windows->kv, KV_IMPORT, &group)) return false;
    }
    windows_commit(windows, sequence, range, false);
    return true;
}
