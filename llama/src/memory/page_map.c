#include "memory/page_map.h"

#include <assert.h>
#include <stdlib.h>

bool page_map_init(struct page_map *map, int32_t n_pages, int32_t n_sequences, int32_t row_size) {
    *map = (struct page_map){
        .n_pages = n_pages,
        .n_free = n_pages,
        .holders = ggml_heap_alloc(n_pages, sizeof *map->holders),
        .positions = ggml_heap_alloc((size_t)n_pages * GGML_PAGE_SLOTS, sizeof *map->positions),
        .n_sequences = n_sequences,
        .row_size = row_size,
        .table = ggml_heap_alloc((size_t)n_sequences * row_size, sizeof *map->table),
        .sequences = ggml_heap_alloc(n_sequences, sizeof *map->sequences),
    };
    if (!map->holders || !map->positions || !map->table || !map->sequences) return false;
    for (int32_t id = 0; id < n_sequences; id++) {
        map->sequences[id] = (struct sequence){.pages = map->table + (size_t)id * row_size, .last = -1};
    }
    return true;
}

void page_map_release(struct page_map *map) {
    free(map->holders);
    free(map->positions);
    free(map->labels);
    free(map->table);
    free(map->sequences);
}

int32_t page_map_take(struct page_map *map, int32_t n_holders) {
    assert(map->n_free > 0);
    while (map->holders[map->first_free] > 0) map->first_free++;
    const int32_t page = map->first_free++;
    map->holders[page] = n_holders;
    map->n_free--;
    return page;
}

static void page_map_drop(struct page_map *map, int32_t page) {
    assert(map->holders[page] > 0);
    if (--map->holders[page] > 0) return;
    map->n_free++;
    map->first_free = GGML_MIN(map->first_free, page);
}

void page_map_truncate(struct page_map *map, struct sequence *sequence, int32_t length) {
    assert(length <= sequence->length);
    for (int32_t i = pages_for(length); i < pages_for(sequence->length); i++) page_map_drop(map, sequence->pages[i]);
    sequence->length = length;
    sequence->last = -1;
    for (int32_t i = 0; i < length; i++) sequence->last = GGML_MAX(sequence->last, page_map_position(map, sequence, i));
}

void page_map_share(struct page_map *map, const struct sequence *source, struct sequence *copy, int32_t length) {
    assert(copy->length == 0 && length <= source->length);
    for (int32_t i = 0; i < pages_for(length); i++) {
        copy->pages[i] = source->pages[i];
        map->holders[source->pages[i]]++;
    }
    copy->length = length;
    page_map_truncate(map, copy, length);
}
