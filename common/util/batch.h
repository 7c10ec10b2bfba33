/* Filling a batch from llama_batch_init. */
#pragma once

#include "llama.h"

/* The batch must have room. Returns the token's index in it. */
static inline int32_t batch_add(struct llama_batch *batch, llama_token token, llama_pos position, llama_seq_id sequence,
                                bool output) {
    const int32_t index = batch->n_tokens++;
    batch->token[index] = token;
    batch->pos[index] = position;
    batch->n_seq_id[index] = 1;
    batch->seq_id[index][0] = sequence;
    batch->logits[index] = (int8_t)output;
    return index;
}
