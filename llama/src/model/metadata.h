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
/* Takes the strings of one array as values without keys; none if `key` is no such array. */
bool metadata_copy_strings(struct metadata *metadata, const struct gguf_context *gguf, const char *key);
void metadata_release(struct metadata *metadata);

/* NULL if there is no such key. */
const char *metadata_find(const struct metadata *metadata, const char *key);

/* Empty if there is no such entry. */
struct metadata_entry metadata_at(const struct metadata *metadata, int32_t i);

/* Like snprintf, but -1 for NULL. */
int32_t metadata_print(const char *text, char *buf, size_t buf_size);
