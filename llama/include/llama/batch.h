/* Batches: the tokens of one llama_decode call, from any number of sequences. */
#ifndef LLAMA_BATCH_H
#define LLAMA_BATCH_H

#include "base.h"

GGML_BEGIN_DECLS

/* Each array has an entry per token. A sequence's tokens must come in order, at consecutive positions that continue
 * what the memory holds of it. A token may name several sequences as long as they hold the same tokens, because they
 * are empty or were filled together or by llama_memory_seq_cp. */
typedef struct llama_batch {
    int32_t n_tokens;
    llama_token *token;
    float *embd;           /* instead of `token`: rows of llama_model_n_embd_inp values */
    llama_pos *pos;        /* NULL continues each sequence */
    int32_t *n_seq_id;     /* NULL means one sequence per token */
    llama_seq_id **seq_id; /* NULL means sequence 0 */
    int8_t *logits;        /* nonzero asks for the token's output; NULL asks for the last token's */
} llama_batch;

/* A batch that continues sequence 0 with the caller's tokens. It owns nothing: do not free it. */
LLAMA_API struct llama_batch llama_batch_get_one(llama_token *tokens, int32_t n_tokens);

/* Allocates zeroed arrays for `n_tokens` tokens in up to `n_seq_max` sequences each, with rows of `embd` floats instead
 * of ids if that is not 0. The batch starts empty. After a failure all of its pointers are NULL. */
LLAMA_API struct llama_batch llama_batch_init(int32_t n_tokens, int32_t embd, int32_t n_seq_max);
LLAMA_API void llama_batch_free(struct llama_batch batch);

GGML_END_DECLS

#endif
