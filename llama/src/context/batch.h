/* Reading a caller's batch, with the defaults of its optional arrays. */
#pragma once

#include "llama.h"

struct token_sequences {
    const llama_seq_id *ids;
    int32_t count;
};

struct token_sequences batch_sequences(const struct llama_batch *batch, int32_t token);

/* Fails unless every id and position is valid and continues the context's memory. */
bool batch_check(const struct llama_batch *batch, struct llama_context *ctx);
