/* The sampling, grammar and schema flags. */
#pragma once

#include "flags/flags.h"
#include "sampling/options.h"

enum { SAMPLING_MAX_FLAGS = 48 };

/* Once recommendations are applied, `options` may point into this struct. */
struct sampling_flags {
    struct sampling_options options;
    bool given[SAMPLING_MAX_FLAGS];
    char recommended_samplers[256];
};

struct flag_group sampling_flags_group(struct sampling_flags *flags);

/* Takes the settings that the model's file recommends (general.sampling.*), where no flag gave one. */
void sampling_flags_apply_recommendations(struct sampling_flags *flags, const struct llama_model *model);
