/* Restoring takes two passes: the first checks everything, and only the second changes the memory. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "state/window_part.h"

struct contents {
    struct state_header header;
    struct state_record records[MAX_SEQUENCES];
    const uint8_t *bodies[MAX_SEQUENCES];
};

static bool refuse(const char *reason) { return ggml_set_error(GGML_ERROR_INVALID, "%s", reason); }

static bool read_header(const uint8_t *bytes, size_t size, struct state_header *header) {
    *header = (struct state_header){0};
    if (bytes) memcpy(header, bytes, GGML_MIN(size, sizeof *header));
    if (!bytes || header->magic != LLAMA_SESSION_MAGIC) return refuse("this is not a state saved by Cria");
    if (size < sizeof *header) return refuse("the state is incomplete");
    if (header->version != LLAMA_SESSION_VERSION) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the state has format version %u, but this release reads %d",
                              header->version, LLAMA_SESSION_VERSION);
    }
    uint32_t crc;
    if (header->size > size || header->size < sizeof *header + sizeof crc) return refuse("the state is incomplete");
    memcpy(&crc, bytes + header->size - sizeof crc, sizeof crc);
    return crc == crc32_z(0, bytes, header->size - sizeof crc) || refuse("the state is damaged: its checksum is wrong");
}

static bool check_origin(const struct llama_context *ctx, const struct state_origin *saved) {
    const struct state_origin own = state_origin_of(ctx);
    const bool same_types = saved->type_k == own.type_k && saved->type_v == own.type_v;
    const bool has_windows = llama_model_n_swa(ctx->model) > 0;
    if (has_windows && saved->weights_crc == own.weights_crc && same_types && saved->token_size != own.token_size)
        return refuse("the state and the context differ in whether window layers hold all tokens (swa_full)");
    if (saved->weights_crc != own.weights_crc || saved->recurrent_size != own.recurrent_size ||
        (same_types && saved->token_size != own.token_size)) {
        return ggml_set_error(GGML_ERROR_INVALID, "the state is for other weights, of a model called '%.*s'",
                              (int)sizeof saved->model_name, saved->model_name);
    }
    if (!same_types) {
        return ggml_set_error(GGML_ERROR_INVALID,
                              "the state has keys as %s and values as %s, but the context %s and %s",
                              ggml_type_name(saved->type_k), ggml_type_name(saved->type_v), ggml_type_name(own.type_k),
                              ggml_type_name(own.type_v));
    }
    return saved->rope_crc == own.rope_crc || refuse("the state was saved with other RoPE settings");
}

static int32_t integer_at(const uint8_t *body, int32_t index) {
    int32_t value;
    memcpy(&value, body + (size_t)index * sizeof value, sizeof value);
    return value;
}

static bool is_sound(const struct contents *contents, size_t index) {
    const struct state_record *record = &contents->records[index];
    int32_t n_shareable = 0;
    for (size_t i = 0; i < index; i++) {
        if (contents->records[i].id == record->id) return false;
        if (contents->records[i].id == record->source_id) n_shareable = contents->records[i].length;
    }
    return record->length <= MAX_CONTEXT && record->n_shared >= 0 && record->n_shared <= record->length &&
           record->n_shared <= n_shareable;
}

static bool recurrent_part_is_sound(const struct llama_memory_i *memory, const struct state_record *record,
                                    const uint8_t *end) {
    if (memory->states.size == 0) return true;
    const uint8_t *part = end - state_recurrent_part_size(memory, record);
    const int32_t count = record->length - record->n_shared, reach = integer_at(part, count);
    for (int32_t i = 0; i < count; i++) {
        if (integer_at(part, i) < LLAMA_TOKEN_NULL) return false;
    }
    return reach >= 0 && reach <= record->length;
}

static bool find_records(const struct llama_memory_i *memory, const uint8_t *bytes, struct contents *contents) {
    const struct state_header *header = &contents->header;
    const size_t end = header->size - sizeof(uint32_t);
    size_t at = sizeof *header + (size_t)header->n_tokens * sizeof(llama_token);
    if (header->n_sequences > MAX_SEQUENCES) return false;
    for (size_t i = 0; i < header->n_sequences; i++) {
        struct state_record *record = &contents->records[i];
        if (at + sizeof *record > end) return false;
        memcpy(record, bytes + at, sizeof *record);
        if (!is_sound(contents, i)) return false;
        contents->bodies[i] = bytes + at + sizeof *record;
        at += sizeof *record + state_record_size(memory, record);
        if (at > end || !recurrent_part_is_sound(memory, record, bytes + at)) return false;
        const size_t window_size = memory->windows.width ? window_part_check(memory, record, bytes + at, end - at) : 0;
        if (memory->windows.width && window_size == 0) return false;
        at += window_size;
        for (int32_t j = 0; j < record->length - record->n_shared; j++) {
            const llama_pos position = integer_at(contents->bodies[i], j);
            if (position < 0 || position == INT32_MAX) return false;
        }
    }
    return at == end;
}

static bool check_room(struct state_scope scope, struct contents *contents) {
    struct llama_memory_i *memory = &scope.ctx->memory;
    int64_t n_pages = memory->map.n_free - memory->map.n_pages; /* beyond what the replaced sequences give back */
    if (!scope.is_whole) {
        if (contents->header.n_sequences != 1) return refuse("the state is not that of one sequence");
        const struct sequence *replaced = &memory->map.sequences[contents->records[0].id = scope.id];
        n_pages = memory_count_shared(memory, replaced, 0, replaced->length) - pages_for(replaced->length);
    }
    for (size_t i = 0; i < contents->header.n_sequences; i++) {
        const struct state_record *record = &contents->records[i];
        if (!memory_sequence(memory, record->id) || !memory_check_length(memory, record->id, record->length))
            return false;
        if (record->length > record->n_shared)
            n_pages += pages_for(record->length) - record->n_shared / GGML_PAGE_SLOTS;
    }
    return memory_check_free(memory, n_pages);
}

/* A transfer needs aligned bytes, so each group passes through `scratch`. */
static bool restore_record(struct llama_memory_i *memory, const struct state_record *record, const uint8_t *body,
                           void *scratch) {
    struct sequence *sequence = &memory->map.sequences[record->id];
    if (record->n_shared)
        page_map_share(&memory->map, &memory->map.sequences[record->source_id], sequence, record->n_shared);
    const int32_t count = record->length - record->n_shared;
    const size_t token_size = kv_store_token_size(&memory->kv);
    const uint8_t *rows = body + (size_t)count * sizeof(llama_pos);
    const uint8_t *ids = rows + count * token_size; /* if the memory recomputes */
    const bool recurs = memory->states.size > 0;
    for (int32_t first = 0; first < count; first += STATE_GROUP_SIZE) {
        struct kv_transfer group = {.count = GGML_MIN(STATE_GROUP_SIZE, count - first), .bytes = scratch};
        for (int32_t i = 0; i < group.count; i++) {
            group.to[i] = memory_append(memory, &record->id, 1, integer_at(body, first + i));
            if (group.to[i] < 0) return false;
            if (memory->map.labels) memory_label(memory, record->id, integer_at(ids, first + i));
        }
        memcpy(scratch, rows + first * token_size, group.count * token_size);
        if (!kv_store_transfer(&memory->kv, KV_IMPORT, &group)) return false;
    }
    if (memory->windows.width) return window_part_restore(memory, record, ids, scratch);
    const int32_t reach = recurs ? integer_at(ids, count) : 0;
    return reach == 0 || states_import(&memory->states, &memory->map, prefix_of(&memory->map, sequence, reach),
                                       ids + (count + 1) * sizeof(int32_t));
}

static bool restore(struct state_scope scope, const struct contents *contents) {
    struct llama_memory_i *memory = &scope.ctx->memory;
    const llama_seq_id replaced = scope.is_whole ? -1 : scope.id;
    void *scratch = state_new_scratch(memory);
    if (!scratch) return false;
    bool ok = llama_memory_seq_rm(memory, replaced, -1, -1);
    for (size_t i = 0; ok && i < contents->header.n_sequences; i++)
        ok = restore_record(memory, &contents->records[i], contents->bodies[i], scratch);
    if (!ok) llama_memory_seq_rm(memory, replaced, -1, -1);
    free(scratch);
    return ok;
}

size_t state_read(struct state_scope scope, const uint8_t *bytes, size_t size, const struct state_tokens *tokens) {
    struct contents contents = {0};
    const struct state_header *header = &contents.header;
    if (!state_check_scope(scope) || !read_header(bytes, size, &contents.header) ||
        !check_origin(scope.ctx, &header->origin))
        return 0;
    if (!find_records(&scope.ctx->memory, bytes, &contents)) return refuse("the state is malformed");
    if (tokens && header->n_tokens > tokens->capacity) {
        return ggml_set_error(GGML_ERROR_INVALID, "the state has %u tokens, but there is room for %zu",
                              header->n_tokens, tokens->capacity);
    }
    if (!check_room(scope, &contents) || !restore(scope, &contents)) return 0;
    if (tokens && tokens->count) *tokens->count = header->n_tokens;
    if (tokens && header->n_tokens)
        memcpy(tokens->data, bytes + sizeof *header, header->n_tokens * sizeof(llama_token));
    return header->size;
}
