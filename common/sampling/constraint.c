#include "sampling/constraint.h"

static bool is_set(const char *option) { return option && *option; }

int constraint_count(const struct sampling_options *options) {
    return is_set(options->grammar) + is_set(options->grammar_file) + is_set(options->json_schema) +
           is_set(options->json_schema_file);
}

struct llama_sampler *constraint_create(const struct llama_vocab *vocab, const struct sampling_options *options) {
    (void)vocab, (void)options;
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "grammars and schemas are not implemented");
    return NULL;
}
