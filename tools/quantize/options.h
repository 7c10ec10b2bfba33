/* The command line of llama-quantize. */
#pragma once

#include "flags/flags.h"
#include "llama.h"

struct options {
    const char *input;
    char *output; /* with --keep-split, the parts' prefix */
    struct llama_model_quantize_params params;
    struct flag_strings arguments, metadata;

    const char *imatrix;
    struct flag_strings included, excluded;
    struct llama_model_tensor_override *patterns;
    size_t n_patterns, patterns_capacity;

    const char *calibration;
    int32_t n_chunks, chunk_size;
    uint64_t target_size;
};

/* Ends the program after a mistake. */
void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
