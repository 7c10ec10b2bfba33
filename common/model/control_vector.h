/* Control vector files: a tensor "direction.N" for the output of block N. */
#pragma once

#include "model/adapters.h"

/* Applies the sum of the files, each times its scale, to the blocks from `first` to `last`. */
bool control_vectors_apply(struct llama_context *ctx, const struct adapter_list *files, int32_t first, int32_t last);
