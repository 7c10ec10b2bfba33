/* From a request's text, tokens or conversation to the prompts of a completion. */
#pragma once

#include "completion.h"

enum { MAX_PROMPTS = 2048 };

/* Appends a string, a list of token ids, or a mix of both. `add_special` applies if it starts with a string. */
bool prompt_read(struct tokens *out, const struct llama_vocab *vocab, const json_t *value, bool add_special,
                 bool parse_special);

/* Whether `value` is a list of prompts rather than one. */
bool prompt_is_list(const json_t *value);

/* Makes room for empty prompts, and applies the schema if there is one. */
bool completion_make_prompts(struct completion *completion, size_t count);

/* Reads the body's "prompt". */
bool completion_read_prompts(struct completion *completion);

/* Renders the body's conversation, which has the shape of OpenAI's chat API, and constrains the reply. */
bool completion_read_conversation(struct completion *completion);
