/* Vocabularies in tests: the fixtures of tests/reference/make_tokenizer_fixtures.py, and checks of their ids. */
#pragma once

#include <jansson.h>

#include "support/test.h"
#include "util/tokens.h"

#define TOKENIZER_FIXTURES TEST_FIXTURE_DIR "/tokenizers"

/* The keys that the converter makes of a fixture, and the same without those that only Cria knows. */
struct gguf_context *tokenizer_keys(const char *fixture);
struct gguf_context *standard_tokenizer_keys(const char *fixture);

/* Loads the vocabulary of `keys`, which it frees, as a model without weights. The first returns NULL if refused. */
struct llama_model *vocabulary_try_load(struct gguf_context *keys);
struct llama_model *vocabulary_load(struct gguf_context *keys);

/* `special` adds the framing and parses control tokens. The caller frees the result. */
struct tokens tokens_of(const struct llama_model *model, const char *text, size_t size, bool special);

/* `want` is the ids in decimal, each after a space. */
void expect_ids(const struct llama_model *model, const char *text, size_t size, bool special, const char *want);

/* Checks every text in a fixture's cases.json. */
void expect_cases(const struct llama_model *model, const char *fixture);

/* Parses a file under TOKENIZER_FIXTURES. */
json_t *tokenizer_fixture_json(const char *name);
