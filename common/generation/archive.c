#include "generation/archive.h"

#include <stdlib.h>

size_t count_common_start(const struct tokens *a, const struct tokens *b) {
    size_t count = 0;
    while (count < a->size && count < b->size && a->data[count] == b->data[count]) count++;
    return count;
}

static size_t cost_of(size_t state_size, const struct tokens *tokens) {
    return sizeof(struct archived) + state_size + tokens->size * sizeof *tokens->data;
}

static void drop(struct archive *archive, struct archived **link) {
    struct archived *entry = *link;
    *link = entry->older;
    archive->size -= cost_of(entry->size, &entry->tokens);
    tokens_free(&entry->tokens);
    free(entry);
}

void archive_clear(struct archive *archive) {
    while (archive->newest) drop(archive, &archive->newest);
}

void archive_touch(struct archive *archive, struct archived *entry) {
    struct archived **link = &archive->newest;
    while (*link != entry) link = &(*link)->older;
    *link = entry->older;
    entry->older = archive->newest;
    archive->newest = entry;
}

static bool covers(const struct tokens *whole, const struct tokens *part) {
    return count_common_start(whole, part) == part->size;
}

static void drop_oldest(struct archive *archive) {
    struct archived **oldest = NULL;
    for (struct archived **link = &archive->newest; *link; link = &(*link)->older) {
        if (*link != archive->pinned) oldest = link;
    }
    if (oldest) drop(archive, oldest);
}

void archive_add(struct archive *archive, struct llama_context *ctx, llama_seq_id id, const struct tokens *tokens) {
    const size_t size = llama_state_seq_get_size(ctx, id), cost = cost_of(size, tokens);
    const struct archived *pinned = archive->pinned;
    if (cost + (pinned ? cost_of(pinned->size, &pinned->tokens) : 0) > archive->limit) return;
    for (struct archived **link = &archive->newest; *link;) {
        if (covers(&(*link)->tokens, tokens)) {
            archive_touch(archive, *link);
            return;
        }
        if (*link != pinned && covers(tokens, &(*link)->tokens)) {
            drop(archive, link);
        } else {
            link = &(*link)->older;
        }
    }
    while (archive->size + cost > archive->limit) drop_oldest(archive);

    struct archived *entry = ggml_heap_alloc(1, sizeof *entry + size);
    if (!entry || !llama_state_seq_get_data(ctx, entry->state, size, id) ||
        !tokens_append(&entry->tokens, tokens->data, tokens->size)) {
        free(entry);
        return;
    }
    entry->size = size;
    entry->older = archive->newest;
    archive->newest = entry;
    archive->size += cost;
}
