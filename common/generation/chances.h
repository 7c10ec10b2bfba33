/* The model's own probabilities for each sampled token and for its likeliest rivals, before any sampler. */
#pragma once

#include "llama.h"

struct chance {
    llama_token token;
    float logprob;
};

/* Zero-initialise it. Each sampled token has a row: itself, then the likeliest tokens in order. */
struct chances {
    struct chance *data;
    size_t size, capacity;
};

/* Appends a row of 1 + `n_top` entries; `n_top` is at most `n_vocab`. */
bool chances_add_row(struct chances *chances, const float *logits, size_t n_vocab, llama_token sampled, size_t n_top);
