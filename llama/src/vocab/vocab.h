/* What the rest of the runtime needs from a vocabulary, beyond the public interface. */
#pragma once

#include "llama.h"

struct gguf_context;

/* Reads the tokenizer.* keys. The result does not refer to `gguf` afterwards. A file whose tokenizer is "none" or
 * "no_vocab" gives <architecture>.vocab_size tokens without text. Returns NULL if the keys are missing or malformed. */
struct llama_vocab *vocab_load(const struct gguf_context *gguf);
void vocab_free(struct llama_vocab *vocab);

struct vocab_bytes {
    const char *data;
    size_t size;
};

/* What llama_token_to_piece writes with `special` set, without a copy. `token` must be in the vocabulary. */
struct vocab_bytes vocab_token_bytes(const struct llama_vocab *vocab, llama_token token);

/* The token that the file spells so, or LLAMA_TOKEN_NULL. */
llama_token vocab_find_token(const struct llama_vocab *vocab, const char *text, size_t size);

/* The control token that `text` starts with, and its length; or LLAMA_TOKEN_NULL. */
llama_token vocab_control_token_at(const struct llama_vocab *vocab, const char *text, size_t size, size_t *length);
