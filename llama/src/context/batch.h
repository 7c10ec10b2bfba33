/* Reading a caller's batch, with the defaults of its optional arrays. */
#pragma once

#include "llama.h"

struct token_sequences {
    const llama_seq_id *ids;
    int32_t count;
};

struct token_sequences batch_sequences(const struct llama_batch *batch, int32_t token);

/* The first and last token of a sequence in a batch. */
struct token_span {
    int32_t first, last;
};

/* Fills the entries of the sequences that a checked batch names. */
void batch_find_spans(const struct llama_batch *batch, struct token_span *spans);

/* Fails unless every id and position is valid and continues the context's memory. */
bool batch_check(const struct llama_batch *batch, struct llama_context *ctx);
