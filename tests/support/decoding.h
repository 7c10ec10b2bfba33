/* Decoding in tests: seeded tokens in, copies of the logits out. */
#pragma once

#include "support/tiny_model.h"

/* The logits of one token of a tiny model. */
typedef float tiny_logits[TINY_N_VOCAB];

void random_tokens(uint64_t seed, llama_token *tokens, int32_t count);

/* The default parameters, with 1024 tokens, 4 sequences and one thread. */
struct llama_context_params tiny_context_params(void);

/* Gives every sequence of an encoder-decoder the source of tests/reference/seeded.py, as context_new does. */
void encode_source(struct llama_context *ctx);
struct llama_context *context_new(struct llama_model *model, struct llama_context_params params);

void batch_add(struct llama_batch *batch, llama_token token, llama_pos position, llama_seq_id sequence, bool output);

/* Continues a sequence with `tokens`, and copies every token's logits to `logits` unless that is NULL. */
void decode_tokens(struct llama_context *ctx, llama_seq_id sequence, const llama_token *tokens, int32_t count,
                   tiny_logits *logits);

/* Fails unless continuing a sequence with `tokens` gives exactly the logits in `expected`. */
void assert_continues(struct llama_context *ctx, llama_seq_id sequence, const llama_token *tokens, int32_t count,
                      tiny_logits *expected);

/* Decodes in a context of its own. The caller frees the result. */
tiny_logits *logits_of(struct llama_model *model, struct llama_context_params params, const llama_token *tokens,
                       int32_t count);

/* The L2 norm of the difference over that of `want`. */
double relative_error(const float *got, const float *want, size_t count);
