/* What the recurrent mixers share: a block's part of the states. */
#pragma once

#include "blocks/blocks.h"

/* `count` values of each state, from the block's `first` on. It has those of its convolution, and then of its scan. */
struct ggml_tensor *block_states(const struct builder *b, int32_t block, int64_t first, int64_t count);

struct convolution convolution_load(struct loader *loader, const struct llama_model *model, const char *name);
struct ggml_tensor *convolution_apply(const struct builder *b, const struct convolution *convolution, int32_t block,
                                      struct ggml_tensor *x);

/* Fills in the states and slots of `inputs`. */
struct ggml_tensor *scan_apply(const struct builder *b, int32_t block, struct ggml_state_scan_inputs inputs);
