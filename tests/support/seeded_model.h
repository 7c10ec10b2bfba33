/* The tiny models of tests/fixtures/architectures, whose weights follow from their names (tests/reference/seeded.py).
 */
#pragma once

#include <jansson.h>

#include "support/decoding.h"

enum { SEEDED_N_VOCAB = 64, SEEDED_N_TOKENS = 24 };

json_t *seeded_fixture(const char *name);

/* The tokens that the fixture's expected row was computed for. */
void seeded_tokens(llama_token *tokens);

/* Writes a fixture's checkpoint, or the one of its "adapter" member, to a scratch folder, and returns that. */
const char *seeded_checkpoint(const json_t *fixture);
const char *seeded_adapter(const json_t *fixture);

/* Returns the path of the fixture's F32 GGUF file, which is converted from its checkpoint if it has one. */
const char *seeded_gguf(const json_t *fixture);
struct llama_model *seeded_model_load(const char *name);
struct llama_adapter_lora *seeded_adapter_load(const json_t *fixture, struct llama_model *model);

/* As tiny_context_params, with 512 tokens and an F32 cache. */
struct llama_context_params seeded_context_params(void);

/* The relative error of `row` against the fixture's, and how large it may be in F32. */
double seeded_error(const json_t *fixture, const float *row);
double seeded_tolerance(const json_t *fixture);
