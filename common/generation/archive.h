/* Saved states of sequences that had to leave the context, within a limit of bytes. The least recently used go first.
 */
#pragma once

#include "util/tokens.h"

struct archived {
    struct archived *older;
    struct tokens tokens;
    size_t size;
    uint8_t state[];
};

/* Zero-initialise it, and set `limit`. */
struct archive {
    size_t limit, size;
    struct archived *newest;
    const struct archived *pinned; /* stays, whatever needs room */
};

void archive_clear(struct archive *archive);

/* Saves a sequence that holds `tokens`, unless it is too large. */
void archive_add(struct archive *archive, struct llama_context *ctx, llama_seq_id id, const struct tokens *tokens);

/* Makes `entry` the newest. */
void archive_touch(struct archive *archive, struct archived *entry);

size_t count_common_start(const struct tokens *a, const struct tokens *b);
