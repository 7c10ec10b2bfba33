/* What a model keeps of its file's metadata: every value but the arrays, as text. */
#pragma once

#include "llama.h"

struct metadata_entry {
    char *key, *value;
};

struct metadata {
    struct metadata_entry *entries;
    int32_t count;
};

bool metadata_override(struct gguf_context *gguf, const struct llama_model_kv_override *overrides);

/* Release the copy even after a failure. */
bool metadata_copy(struct metadata *metadata, const struct gguf_context *gguf);
void metadata_release(struct metadata *metadata);

/* NULL if there is no such key. */
const char *metadata_find(const struct metadata *metadata, const char *key);
