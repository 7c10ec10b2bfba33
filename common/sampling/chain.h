/* From options to a chain of the runtime's samplers. */
#pragma once

#include "sampling/options.h"

/* Appends the biases, the samplers in the requested order, and the one that selects. */
bool chain_add_samplers(struct llama_sampler *chain, const struct llama_vocab *vocab, int32_t n_ctx,
                        const struct sampling_options *options);
