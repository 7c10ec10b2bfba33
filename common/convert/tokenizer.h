/* The tokenizer's share of converting a Hugging Face checkpoint. */
#pragma once

#include "ggml.h"

struct gguf_context;

/* Sets every tokenizer.* key of `out`, chat templates included, from the tokenizer.json or tokenizer.model in
 * `folder`. The token list is padded with unused tokens up to `n_embedding_rows`; 0 keeps the tokenizer's own size. */
bool convert_tokenizer(const char *folder, size_t n_embedding_rows, struct gguf_context *out);

/* Writes only the tokenizer of `folder`, of any architecture, to a GGUF file that loads with `vocab_only`. */
bool convert_vocabulary(const char *folder, const char *path);
