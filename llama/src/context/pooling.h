/* Reducing the outputs of each sequence in a batch to one row. */
#pragma once

#include "context/outputs.h"

/* Resolves an unspecified type, and fails if the model cannot give the one asked for. */
bool pooling_resolve(const struct llama_model *model, enum llama_pooling_type *type);

/* Sets `row_of_token` to 0 for the tokens that pooling reads, and to -1 for the others. */
void pooling_mark_tokens(struct outputs *outputs, const struct llama_batch *batch, const struct llama_model *model);

/* Fills the pooled rows from the computed ones. */
void pooling_reduce(struct outputs *outputs, const struct llama_batch *batch, const struct llama_model *model);
