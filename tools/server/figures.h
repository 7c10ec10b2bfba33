/* The numbers that responses report: token counts, timings and probabilities. */
#pragma once

#include "completion.h"

struct usage {
    json_int_t n_prompt, n_cached, n_generated;
};

/* Each prompt counts once, however many choices it has. */
struct usage usage_of(const struct completion *completion);
json_t *usage_as_openai(const struct completion *completion);

json_t *timings_of(const struct choice *choice);

/* The tokens that were not yet reported, with their probabilities and rivals. Null if none were asked for. */
json_t *take_logprobs(const struct completion *completion, struct choice *choice);

/* A token's bytes, as an array of numbers. */
json_t *json_byte_values(const struct text *bytes);
