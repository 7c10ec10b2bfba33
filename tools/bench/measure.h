/* Times one test. */
#pragma once

#include "options.h"

struct bench_test {
    const char *model_name;
    struct llama_model *model;
    const struct placement_options *placement;
    struct llama_context_params context;
    int32_t n_prompt, n_gen, n_depth;
};

/* Returns the result for report_add. With --profile, the profile then covers just the timed runs. */
json_t *bench_measure(const struct bench_test *test, const struct bench_options *options);
