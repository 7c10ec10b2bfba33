/* Saving and restoring a context's memory, whole or one sequence of it. A state holds no logits: decode a token to get
 * some. It restores into any context of the same model, cache types and RoPE settings that has room for it.
 *
 * Restoring checks the whole state before it changes anything. A state without room is GGML_ERROR_LIMIT. Files are
 * replaced whole or not at all. Functions that return a size return 0 after an error. Running out of RAM while a state
 * is copied in leaves the sequences that it replaces empty. */
#ifndef LLAMA_STATE_H
#define LLAMA_STATE_H

#include "base.h"

/* Both kinds of state have one format, which is Cria's own. */
#define LLAMA_SESSION_MAGIC 0x54535243U /* "CRST" */
#define LLAMA_SESSION_VERSION 1
#define LLAMA_STATE_SEQ_MAGIC LLAMA_SESSION_MAGIC
#define LLAMA_STATE_SEQ_VERSION LLAMA_SESSION_VERSION

/* These ask for a cheaper state. They are accepted, and the state is complete all the same. */
#define LLAMA_STATE_SEQ_FLAGS_NONE 0
#define LLAMA_STATE_SEQ_FLAGS_SWA_ONLY 1
#define LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY 1
#define LLAMA_STATE_SEQ_FLAGS_ON_DEVICE 2

GGML_BEGIN_DECLS

typedef uint32_t llama_state_seq_flags;

/* All sequences. The second and third return the bytes written and read. */
LLAMA_API size_t llama_state_get_size(struct llama_context *ctx);
LLAMA_API size_t llama_state_get_data(struct llama_context *ctx, uint8_t *dst, size_t size);
LLAMA_API size_t llama_state_set_data(struct llama_context *ctx, const uint8_t *src, size_t size);

/* A file also keeps a list of tokens for the caller. */
LLAMA_API bool llama_state_save_file(struct llama_context *ctx, const char *path_session, const llama_token *tokens,
                                     size_t n_token_count);
LLAMA_API bool llama_state_load_file(struct llama_context *ctx, const char *path_session, llama_token *tokens_out,
                                     size_t n_token_capacity, size_t *n_token_count_out);

/* One sequence, which may be restored under another id. */
LLAMA_API size_t llama_state_seq_get_size(struct llama_context *ctx, llama_seq_id seq_id);
LLAMA_API size_t llama_state_seq_get_data(struct llama_context *ctx, uint8_t *dst, size_t size, llama_seq_id seq_id);
LLAMA_API size_t llama_state_seq_set_data(struct llama_context *ctx, const uint8_t *src, size_t size,
                                          llama_seq_id dest_seq_id);
LLAMA_API size_t llama_state_seq_save_file(struct llama_context *ctx, const char *filepath, llama_seq_id seq_id,
                                           const llama_token *tokens, size_t n_token_count);
LLAMA_API size_t llama_state_seq_load_file(struct llama_context *ctx, const char *filepath, llama_seq_id dest_seq_id,
                                           llama_token *tokens_out, size_t n_token_capacity, size_t *n_token_count_out);

LLAMA_API size_t llama_state_seq_get_size_ext(struct llama_context *ctx, llama_seq_id seq_id,
                                              llama_state_seq_flags flags);
LLAMA_API size_t llama_state_seq_get_data_ext(struct llama_context *ctx, uint8_t *dst, size_t size, llama_seq_id seq_id,
                                              llama_state_seq_flags flags);
LLAMA_API size_t llama_state_seq_set_data_ext(struct llama_context *ctx, const uint8_t *src, size_t size,
                                              llama_seq_id dest_seq_id, llama_state_seq_flags flags);

GGML_END_DECLS

#endif
