#include "memory/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

/* Each further sequence may leave a page partly empty, and may hold a copy of a partly shared one. With these to spare,
 * n_ctx tokens fit however they are divided. */
enum { SPARE_PAGES_PER_SEQUENCE = 2 };

static int32_t count_pages(const struct llama_context_params *params) {
    return pages_for((int32_t)params->n_ctx) + SPARE_PAGES_PER_SEQUENCE * ((int32_t)params->n_seq_max - 1);
}

/* A source is encoded at once, and each sequence has room for the longest. */
static int32_t pages_of_source(const struct llama_context_params *params) {
    return pages_for((int32_t)GGML_MIN(params->n_batch, params->n_ctx));
}

size_t memory_block_size(const struct llama_model *model, const struct llama_context_params *params, int32_t block) {
    const struct block_shape *shape = &model->shape.blocks[block];
    const size_t states = shape->state_size * sizeof(float) * states_count_for((int32_t)params->n_seq_max);
    if (shape->cache_owner != block) return states;
    const size_t head =
        ggml_row_size(params->type_k, shape->key_size) + ggml_row_size(params->type_v, shape->value_size);
    const int32_t n_frames = shape->caches_window ? windows_count_frames(model, params, count_pages(params)) : 0;
    const size_t n_sources = model->arch->encodes_source ? params->n_seq_max : 0;
    const size_t n_pages = (n_frames ? n_frames : count_pages(params)) + n_sources * pages_of_source(params);
    return states + head * shape->n_head_kv * GGML_PAGE_SLOTS * n_pages;
}

static bool init_sources(struct llama_memory_i *memory, const struct llama_model *model,
                         const struct llama_context_params *params) {
    const int32_t n_sequences = (int32_t)params->n_seq_max, row_size = pages_of_source(params);
    struct llama_memory_i *sources = memory->sources = ggml_heap_alloc(1, sizeof *sources);
    if (!sources) return false;
    sources->kv = (struct kv_store){.runner = memory->kv.runner, .rope = memory->kv.rope};
    return page_map_init(&sources->map, n_sequences * row_size, n_sequences, row_size) &&
           kv_store_init(&sources->kv, model, params, n_sequences * row_size, &memory->residents);
}

bool memory_init(struct llama_memory_i *memory, const struct llama_model *model,
                 const struct llama_context_params *params, struct runner *runner, const struct rope *rope) {
    const int32_t n_pages = count_pages(params);
    const bool has_windows = windows_count_frames(model, params, n_pages) > 0;
    *memory = (struct llama_memory_i){
        .kv = {runner, rope, .choice = has_windows ? KV_OTHER_LAYERS : KV_ALL_LAYERS},
        .windows.kv = {runner, rope, .choice = KV_WINDOW_LAYERS},
        .states.runner = runner,
    };
    if (!kv_store_init(&memory->kv, model, params, n_pages, &memory->residents) ||
        !page_map_init(&memory->map, n_pages, (int32_t)params->n_seq_max, pages_for((int32_t)params->n_ctx)) ||
        !windows_init(&memory->windows, model, params, &memory->map, &memory->residents) ||
        (model->arch->encodes_source && !init_sources(memory, model, params)))
        return false;
    if (model->shape.state_size == 0 && !has_windows) return true;
    /* So that no user of a shared context can work out which texts have equal digests. */
    memory->salt = (uintptr_t)memory ^ (uint64_t)ggml_time_us() << 32;
    memory->map.labels = ggml_heap_alloc((size_t)n_pages * GGML_PAGE_SLOTS, sizeof *memory->map.labels);
    return memory->map.labels && (has_windows || states_init(&memory->states, model, params, &memory->residents));
}

static void release_parts(struct llama_memory_i *memory) {
    residents_release(&memory->residents);
    kv_store_release(&memory->kv);
    windows_release(&memory->windows);
    states_release(&memory->states);
    page_map_release(&memory->map);
}

void memory_release(struct llama_memory_i *memory) {
    release_parts(memory);
    if (memory->sources) release_parts(memory->sources);
    free(memory->sources);
}

int32_t memory_reach(const struct llama_memory_i *memory, const struct sequence *sequence) {
    if (memory->states.size > 0) return states_reach(&memory->states, &memory->map, sequence);
    return memory->windows.width ? windows_reach(&memory->windows, sequence) : sequence->length;
}

struct sequence *memory_sequence(struct llama_memory_i *memory, llama_seq_id id) {
    const int32_t count = memory ? memory->map.n_sequences : 0;
    if (id >= 0 && id < count) return &memory->map.sequences[id];
    ggml_set_error(GGML_ERROR_INVALID, "there is no sequence %d: n_seq_max is %d", id, count);
    return NULL;
}

bool memory_check_length(const struct llama_memory_i *memory, llama_seq_id id, int64_t length) {
    const int32_t capacity = memory->map.row_size * GGML_PAGE_SLOTS;
    if (length <= capacity) return true;
    return ggml_set_error(GGML_ERROR_LIMIT, "sequence %d would have %" PRId64 " tokens, but the context holds %d", id,
                          length, capacity);
}

bool memory_check_free(const struct llama_memory_i *memory, int64_t n_pages) {
    if (n_pages <= memory->map.n_free) return true;
    return ggml_set_error(GGML_ERROR_LIMIT, "the context is full: %d of its %d pages are free, and this needs %" PRId64,
                          memory->map.n_free, memory->map.n_pages, n_pages);
}

/* Moves `n_holders` of a page's holders to a new copy of it. */
static int32_t copy_page(struct llama_memory_i *memory, int32_t page, int32_t n_holders) {
    struct page_map *map = &memory->map;
    const int32_t copy = page_map_take(map, n_holders);
    map->holders[page] -= n_holders;
    memcpy(map->positions + (size_t)copy * GGML_PAGE_SLOTS, map->positions + (size_t)page * GGML_PAGE_SLOTS,
           GGML_PAGE_SLOTS * sizeof *map->positions);
    if (map->labels)
        memcpy(map->labels + (size_t)copy * GGML_PAGE_SLOTS, map->labels + (size_t)page * GGML_PAGE_SLOTS,
               GGML_PAGE_SLOTS * sizeof *map->labels);
    kv_store_copy_page(&memory->kv, page, copy);
    windows_forget_slot(&memory->windows, copy * GGML_PAGE_SLOTS);
    return copy;
}

static bool hold_same_tokens(const struct sequence *a, const struct sequence *b) {
    const int32_t last = a->length - 1;
    return a->length == b->length && (last < 0 || sequence_slot(a, last) == sequence_slot(b, last));
}

/* The page in which these sequences' next token goes, or -1. */
static int32_t writable_page(struct llama_memory_i *memory, const struct sequence *first, int32_t n_holders) {
    if (first->length % GGML_PAGE_SLOTS == 0) {
        return memory_check_free(memory, 1) ? page_map_take(&memory->map, n_holders) : -1;
    }
    const int32_t page = first->pages[first->length / GGML_PAGE_SLOTS];
    if (memory->map.holders[page] == n_holders) return page;
    if (!memory_check_free(memory, 1)) return -1;
    const int32_t copy = copy_page(memory, page, n_holders);
    windows_copy(&memory->windows, &memory->map, page, copy);
    return copy;
}

int32_t memory_append(struct llama_memory_i *memory, const llama_seq_id *ids, int32_t n_ids, llama_pos position) {
    struct page_map *map = &memory->map;
    const struct sequence *first = &map->sequences[ids[0]];
    for (int32_t i = 1; i < n_ids; i++) {
        if (hold_same_tokens(first, &map->sequences[ids[i]])) continue;
        ggml_set_error(GGML_ERROR_INVALID, "sequences %d and %d cannot share a token, as their earlier tokens differ",
                       ids[0], ids[i]);
        return -1;
    }
    const int32_t index = first->length;
    const int32_t page = memory_check_length(memory, ids[0], index + 1) ? writable_page(memory, first, n_ids) : -1;
    if (page < 0) return -1;

    for (int32_t i = 0; i < n_ids; i++) {
        struct sequence *sequence = &map->sequences[ids[i]];
        sequence->pages[index / GGML_PAGE_SLOTS] = page;
        sequence->length++;
        sequence->last = GGML_MAX(sequence->last, position);
    }
    const int32_t slot = sequence_slot(first, index);
    map->positions[slot] = position;
    windows_forget_slot(&memory->windows, slot);
    return slot;
}

static uint64_t mix(uint64_t digest, uint64_t value) {
    for (int round = 0; round < 2; round++, value = 0)
        digest = ((digest + value) ^ (digest + value) >> 32) * 0x9E3779B97F4A7C15;
    return digest;
}

void memory_label(struct llama_memory_i *memory, llama_seq_id id, llama_token token) {
    struct page_map *map = &memory->map;
    if (!map->labels) return;
    const struct sequence *sequence = &map->sequences[id];
    const int32_t slot = sequence_slot(sequence, sequence->length - 1);
    const uint64_t content = token == LLAMA_TOKEN_NULL ? ~memory->n_embeddings_labelled++
                                                       : (uint64_t)map->positions[slot] << 32 | (uint32_t)token;
    map->labels[slot] = (struct slot_label){
        mix(mix(prefix_of(map, sequence, sequence->length - 1).digest, memory->salt), content), token};
}

int32_t memory_count_shared(const struct llama_memory_i *memory, const struct sequence *sequence, int32_t begin,
                            int32_t end) {
    int32_t count = 0;
    for (int32_t i = begin / GGML_PAGE_SLOTS; begin < end && i < pages_for(end); i++) {
        count += memory->map.holders[sequence->pages[i]] > 1;
    }
    return count;
}

bool memory_unshare(struct llama_memory_i *memory, struct sequence *sequence, int32_t begin, int32_t end) {
    if (!memory_check_free(memory, memory_count_shared(memory, sequence, begin, end))) return false;
    for (int32_t i = begin / GGML_PAGE_SLOTS; begin < end && i < pages_for(end); i++) {
        if (memory->map.holders[sequence->pages[i]] > 1) sequence->pages[i] = copy_page(memory, sequence->pages[i], 1);
    }
    return true;
}
