#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "state/window_part.h"

static int32_t count_shared(const struct sequence *a, const struct sequence *b) {
    const int32_t length = GGML_MIN(a->length, b->length);
    int32_t n_pages = 0;
    while (n_pages < pages_for(length) && a->pages[n_pages] == b->pages[n_pages]) n_pages++;
    return GGML_MIN(length, n_pages * GGML_PAGE_SLOTS);
}

/* Sequences that share pages are stored so, or else they might not fit into the context that they came from. */
static size_t list_records(struct state_scope scope, struct state_record records[MAX_SEQUENCES]) {
    const struct page_map *map = &scope.ctx->memory.map;
    size_t count = 0;
    for (llama_seq_id id = 0; id < map->n_sequences; id++) {
        const struct sequence *sequence = &map->sequences[id];
        if (scope.is_whole ? sequence->length == 0 : id != scope.id) continue;
        struct state_record record = {id, sequence->length, STATE_NO_SOURCE, 0};
        for (size_t i = 0; i < count; i++) {
            const int32_t n_shared = count_shared(sequence, &map->sequences[records[i].id]);
            if (n_shared > record.n_shared) record = (struct state_record){id, record.length, records[i].id, n_shared};
        }
        records[count++] = record;
    }
    return count;
}

size_t state_size(struct state_scope scope, size_t n_tokens) {
    struct state_record records[MAX_SEQUENCES];
    size_t size = sizeof(struct state_header) + n_tokens * sizeof(llama_token) + sizeof(uint32_t);
    const struct llama_memory_i *memory = &scope.ctx->memory;
    for (size_t i = list_records(scope, records); i-- > 0;) {
        size += sizeof *records + state_record_size(memory, &records[i]);
        if (!memory->windows.width) continue;
        size += window_part_size(memory, &records[i],
                                 windows_kept_range(&memory->windows, &memory->map.sequences[records[i].id]));
    }
    return size;
}

bool state_put(struct state_sink *sink, const void *bytes, size_t size) {
    if (size == 0) return true;
    sink->crc = crc32_z(sink->crc, bytes, size);
    if (sink->file)
        return fwrite(bytes, size, 1, sink->file) == 1 || ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
    sink->buffer = mempcpy(sink->buffer, bytes, size);
    return true;
}

bool state_put_ids(struct state_sink *sink, const struct llama_memory_i *memory, const struct state_record *record) {
    const struct sequence *sequence = &memory->map.sequences[record->id];
    bool ok = true;
    for (int32_t i = record->n_shared; ok && i < record->length; i++)
        ok = state_put(sink, &memory->map.labels[sequence_slot(sequence, i)].token, sizeof(llama_token));
    return ok;
}

/* A sequence that was cut back has only an earlier state, or none: then zeros stand for its start. */
static bool put_recurrent_part(struct state_sink *sink, const struct llama_memory_i *memory,
                               const struct state_record *record) {
    const struct states *states = &memory->states;
    const struct sequence *sequence = &memory->map.sequences[record->id];
    const int32_t reach = states_reach(states, &memory->map, sequence);
    const int32_t state = states_find(states, prefix_of(&memory->map, sequence, reach));
    void *bytes = ggml_heap_alloc(states->size, 1);
    bool ok = bytes && (state < 0 || states_export(states, state, bytes));
    ok = ok && state_put_ids(sink, memory, record) && state_put(sink, &reach, sizeof reach) &&
         state_put(sink, bytes, states->size);
    free(bytes);
    return ok;
}

static bool put_record(struct state_sink *sink, struct llama_memory_i *memory, const struct state_record *record,
                       void *scratch) {
    const struct sequence *sequence = &memory->map.sequences[record->id];
    bool ok = state_put(sink, record, sizeof *record);
    for (int32_t i = record->n_shared; ok && i < record->length; i++)
        ok = state_put(sink, &memory->map.positions[sequence_slot(sequence, i)], sizeof(llama_pos));
    for (int32_t first = record->n_shared; ok && first < record->length; first += STATE_GROUP_SIZE) {
        struct kv_transfer group = {.count = GGML_MIN(STATE_GROUP_SIZE, record->length - first), .bytes = scratch};
        for (int32_t i = 0; i < group.count; i++) group.from[i] = sequence_slot(sequence, first + i);
        ok = kv_store_transfer(&memory->kv, KV_EXPORT, &group) &&
             state_put(sink, scratch, group.count * kv_store_token_size(&memory->kv));
    }
    return ok && (memory->states.size == 0 || put_recurrent_part(sink, memory, record)) &&
           (!memory->windows.width || window_part_write(sink, memory, record, scratch));
}

bool state_write(struct state_scope scope, const llama_token *tokens, size_t n_tokens, struct state_sink sink) {
    if (n_tokens > MAX_CONTEXT) return ggml_set_error(GGML_ERROR_LIMIT, "a state keeps at most %d tokens", MAX_CONTEXT);
    struct state_record records[MAX_SEQUENCES] = {0};
    struct state_header header = {.magic = LLAMA_SESSION_MAGIC,
                                  .version = LLAMA_SESSION_VERSION,
                                  .size = state_size(scope, n_tokens),
                                  .origin = state_origin_of(scope.ctx),
                                  .n_tokens = n_tokens,
                                  .n_sequences = list_records(scope, records)};
    void *scratch = state_new_scratch(&scope.ctx->memory);
    bool ok =
        scratch && state_put(&sink, &header, sizeof header) && state_put(&sink, tokens, n_tokens * sizeof *tokens);
    for (size_t i = 0; ok && i < header.n_sequences; i++)
        ok = put_record(&sink, &scope.ctx->memory, &records[i], scratch);
    free(scratch);
    return ok && state_put(&sink, &(uint32_t){sink.crc}, sizeof sink.crc);
}
