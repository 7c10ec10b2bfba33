/* A growing list of tokens, and conversions between tokens and growing text. A failing call changes neither. */
#pragma once

#include "llama.h"
#include "util/text.h"

/* Zero-initialise it. */
struct tokens {
    llama_token *data;
    size_t size;
    size_t capacity;
};

bool tokens_append(struct tokens *tokens, const llama_token *ids, size_t count);
bool tokens_push(struct tokens *tokens, llama_token id);
void tokens_free(struct tokens *tokens);

/* Append the results of llama_tokenize and llama_tokenize_with_plain_spans. */
bool tokens_append_text(struct tokens *tokens, const struct llama_vocab *vocab, const char *text, size_t size,
                        bool add_special, bool parse_special);
bool tokens_append_text_with_plain_spans(struct tokens *tokens, const struct llama_vocab *vocab, const char *text,
                                         size_t size, const struct llama_text_span *spans, size_t n_spans,
                                         bool add_special);

/* Appends a token's bytes, which may be part of a character: see util/utf8_stream.h. */
bool text_append_piece(struct text *text, const struct llama_vocab *vocab, llama_token token, bool special);
