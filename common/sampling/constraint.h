/* From the grammar and schema options to a grammar sampler. */
#pragma once

#include "sampling/options.h"

/* How many of the four ways to give a constraint are in use. */
int constraint_count(const struct sampling_options *options);

struct llama_sampler *constraint_create(const struct llama_vocab *vocab, const struct sampling_options *options);
