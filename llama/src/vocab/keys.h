/* Typed reading of tokenizer keys. An absent key leaves the result as it was; a key of another type is an error. */
#pragma once

#include "vocab/vocab.h"

#define GGUF_KEY(name) "tokenizer.ggml." name
#define OWN_KEY(name) "tokenizer.cria." name /* what the standard keys cannot say; see docs/tokenizers.md */

/* Zero-initialise it: an absent array is empty. */
struct key_array {
    const struct gguf_context *gguf;
    int64_t key_id;
    size_t size;
    enum gguf_type type;
    const void *data;
};

bool vocab_key_string(const struct gguf_context *gguf, const char *key, const char **value);
bool vocab_key_bool(const struct gguf_context *gguf, const char *key, bool *value);
bool vocab_key_number(const struct gguf_context *gguf, const char *key, double *value);
bool vocab_key_strings(const struct gguf_context *gguf, const char *key, struct key_array *array);
bool vocab_key_numbers(const struct gguf_context *gguf, const char *key, struct key_array *array);

struct vocab_bytes vocab_string_at(const struct key_array *array, size_t i);
double vocab_number_at(const struct key_array *array, size_t i);
