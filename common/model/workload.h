/* Made-up work for benchmarks: random tokens, evaluated as prompts or a step at a time. */
#pragma once

#include "llama.h"

/* Both continue the sequences from `first` up to, but not including, `end`. */

/* Gives each sequence `n_tokens` tokens, in full batches, and asks for the output of its last. */
bool workload_prompts(struct llama_context *ctx, llama_seq_id first, llama_seq_id end, int32_t n_tokens);

/* Takes `n_steps` steps, with one token of each sequence in a step. */
bool workload_generate(struct llama_context *ctx, llama_seq_id first, llama_seq_id end, int32_t n_steps);
