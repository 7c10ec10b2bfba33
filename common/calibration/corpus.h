/* A text as chunks of tokens, each of which a model reads from an empty context. */
#pragma once

#include "model/options.h"
#include "util/tokens.h"

enum { CORPUS_DEFAULT_CHUNK = 512, CORPUS_MAX_BYTES = 1 << 30 };

struct corpus {
    struct tokens tokens;
    int32_t chunk_size, n_chunks;
};

/* Keeps the whole chunks, and at most `max_chunks` if that is positive. Fails if there is none. */
bool corpus_read(struct corpus *corpus, const struct llama_vocab *vocab, const char *path, int32_t chunk_size,
                 int32_t max_chunks, bool parse_special);

static inline const llama_token *corpus_chunk(const struct corpus *corpus, int32_t chunk) {
    return corpus->tokens.data + (size_t)chunk * corpus->chunk_size;
}

/* A context for one chunk at a time. Ctrl-C, once caught, ends its decoding. */
struct llama_context *corpus_create_context(const struct model_options *options, struct llama_model *model,
                                            int32_t chunk_size);

/* Sees the logits that follow `position`. */
typedef bool logits_visitor(void *user_data, int32_t position, const float *logits);

/* Decodes `size` tokens, and shows `visit`, unless NULL, the positions from `first_output` on. If the vocabulary asks
 * for BOS, that replaces the first token. */
bool corpus_decode(struct llama_context *context, const llama_token *tokens, int32_t size, int32_t first_output,
                   logits_visitor *visit, void *user_data);
