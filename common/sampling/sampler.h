/* One sequence's sampler: the chain that a set of options describes, with its constraint and guidance. */
#pragma once

#include "sampling/options.h"

struct sampler;

/* `n_ctx` is how far a look-back of -1 reaches. `vocab` must outlive the sampler; `options` need not.
 * Returns NULL if an option is out of range, or if the grammar or schema is unreadable, malformed or unsupported. */
struct sampler *sampler_create(const struct llama_vocab *vocab, int32_t n_ctx, const struct sampling_options *options);
void sampler_free(struct sampler *sampler);

/* Chooses a token from a row of logits, without accepting it. `guidance_logits` is the row of the negative prompt's
 * sequence, or NULL. Returns LLAMA_TOKEN_NULL after an error, such as a grammar that allows no token. */
llama_token sampler_sample(struct sampler *sampler, const float *logits, const float *guidance_logits);

/* Reports a generated token: it advances the grammar and counts for the penalties. */
void sampler_accept(struct sampler *sampler, llama_token token);

/* Reports tokens that were given, not generated: they count for the penalties only. */
void sampler_accept_prompt(struct sampler *sampler, const llama_token *tokens, size_t count);

/* The seed in use, also when it was drawn. */
uint32_t sampler_seed(const struct sampler *sampler);

/* What the latest sampler_sample chose from, with probabilities; NULL if it failed or there was none. */
const llama_token_data_array *sampler_candidates(const struct sampler *sampler);
