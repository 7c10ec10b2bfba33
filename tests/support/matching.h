/* Trying texts on a grammar sampler, a byte at a time, with the vocabulary of the tiny models. */
#pragma once

#include "support/tiny_model.h"

const struct llama_vocab *tiny_vocab(void);

bool sampler_allows(struct llama_sampler *sampler, llama_token token);

/* Accepts the bytes for as long as they are allowed, and says whether all were. */
bool sampler_takes(struct llama_sampler *sampler, const char *text, size_t size);

/* Resets the sampler, and says whether the text is a whole text of its grammar. */
bool grammar_matches(struct llama_sampler *sampler, const char *text, size_t size);
