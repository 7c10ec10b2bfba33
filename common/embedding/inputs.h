/* The tokens of a text to embed, or of a pair to rank. The texts yield no control tokens. */
#pragma once

#include "util/tokens.h"

struct text_view {
    const char *data;
    size_t size;
};

bool embedding_text_tokens(const struct llama_model *model, struct text_view text, struct tokens *out);

/* Uses the model's "rerank" template if it has one, and otherwise its separators. */
bool embedding_pair_tokens(const struct llama_model *model, struct text_view query, struct text_view document,
                           struct tokens *out);
