#include "embedding/flags.h"

static const struct flag_choice poolings[] = {
    {"none", LLAMA_POOLING_TYPE_NONE}, {"mean", LLAMA_POOLING_TYPE_MEAN}, {"cls", LLAMA_POOLING_TYPE_CLS},
    {"last", LLAMA_POOLING_TYPE_LAST}, {"rank", LLAMA_POOLING_TYPE_RANK}, {NULL, 0},
};

static const struct flag_choice attentions[] = {
    {"causal", LLAMA_ATTENTION_TYPE_CAUSAL},
    {"non-causal", LLAMA_ATTENTION_TYPE_NON_CAUSAL},
    {NULL, 0},
};

#define FIELD(name) FLAG_FIELD(struct llama_context_params, name)
static const struct flag flags[] = {
    {"--pooling", "KIND", "how a text's tokens become one embedding (default: the model's)", FIELD(pooling_type),
     .choices = poolings, .env = "LLAMA_ARG_POOLING"},
    {"--attention", "KIND", "whether tokens see later ones (default: the model's)", FIELD(attention_type),
     .choices = attentions},
};

struct flag_group embedding_flags(struct llama_context_params *params) {
    return (struct flag_group)FLAG_GROUP(NULL, flags, params);
}
