#include "drafting/options.h"

#include <string.h>

#include "model/options.h"

static bool is_named(const char *text, size_t length, const char *name) {
    return strlen(name) == length && strncmp(text, name, length) == 0;
}

/* Every kind of n-gram drafting is our one lookup. */
static bool set_types(void *user_options, const char *text) {
    static const char *const lookups[] = {"ngram-simple", "ngram-map-k", "ngram-map-k4v", "ngram-mod", "ngram-cache"};
    struct draft_options *options = user_options;
    options->by_lookup = false;
    options->without_model = strcmp(text, "none") == 0;
    for (size_t length; !options->without_model && *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        bool is_lookup = false;
        for (size_t i = 0; i < GGML_COUNTOF(lookups); i++) is_lookup |= is_named(text, length, lookups[i]);
        options->by_lookup |= is_lookup;
        if (is_lookup || is_named(text, length, "draft-simple")) continue;
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "expected none, draft-simple or ngram-simple, found '%.*s'",
                              (int)length, text);
    }
    return true;
}

static bool set_layers(void *options, const char *text) {
    return placement_set_layers(&((struct draft_options *)options)->placement, text);
}

#define FIELD(name) FLAG_FIELD(struct draft_options, name)
static const struct flag flags[] = {
    {"--spec-type", "A,B", "none, ngram-simple (look in the text itself) or draft-simple (ask -md) (default: both)",
     .apply = set_types, .env = "LLAMA_ARG_SPEC_TYPE"},
    {"-md --model-draft --spec-draft-model", "PATH", "a small model with the same vocabulary", FIELD(model.path),
     .env = "LLAMA_ARG_SPEC_DRAFT_MODEL"},
    {"-hfd -hfrd --hf-repo-draft --spec-draft-hf", "OWNER/NAME[:QUANT]", "the same, from Hugging Face",
     FIELD(model.repo)},
    {"--spec-draft-n-max", "N", "most tokens in a draft", FIELD(n_max), FLAG_RANGE(0, MAX_DRAFT),
     .env = "LLAMA_ARG_SPEC_DRAFT_N_MAX"},
    {"--spec-draft-n-min", "N", "drop shorter drafts", FIELD(n_min), FLAG_RANGE(0, MAX_DRAFT)},
    {"--spec-draft-p-min --draft-p-min", "X", "the draft model stops when it is less sure", FIELD(p_min),
     FLAG_RANGE(0, 1)},
    {"-td --threads-draft --spec-draft-threads", "N", "its threads (default: as --threads)", FIELD(n_threads),
     FLAG_RANGE(-1, GGML_MAX_N_THREADS)},
    {"-ctkd --cache-type-k-draft --spec-draft-type-k", "TYPE", "how its keys are cached", FIELD(type_k),
     .choices = model_cache_types},
    {"-ctvd --cache-type-v-draft --spec-draft-type-v", "TYPE", "how its values are cached", FIELD(type_v),
     .choices = model_cache_types},
    {"-ngld --gpu-layers-draft --n-gpu-layers-draft --spec-draft-ngl", "N|auto|all", "its -ngl (default: auto)",
     .apply = set_layers, .env = "LLAMA_ARG_N_GPU_LAYERS_DRAFT"},
    {"-devd --device-draft --spec-draft-device", "NAME,...|none", "its devices (default: the main model's last)",
     FIELD(placement.devices)},
    {"-otd --override-tensor-draft --spec-draft-override-tensor", "PATTERN=DEVICE,...", "its -ot",
     FIELD(placement.tensor_overrides)},
    {"-cmoed --cpu-moe-draft --spec-draft-cpu-moe", NULL, "its --cpu-moe", FIELD(placement.experts_on_cpu)},
    {"--spec-default", NULL, "no effect: drafting is on already", FLAG_IGNORED},
};

struct draft_options draft_options_default(void) {
    return (struct draft_options){.by_lookup = true,
                                  .model = model_source_default(),
                                  .placement = placement_options_default(),
                                  .n_max = 16,
                                  .p_min = 0.75F,
                                  .type_k = GGML_TYPE_F16,
                                  .type_v = GGML_TYPE_F16};
}

struct flag_group draft_flags(struct draft_options *options) {
    return (struct flag_group)FLAG_GROUP("Drafting", flags, options);
}

void draft_options_fetch_like(struct draft_options *options, const struct model_source *main_model) {
    options->model.token = main_model->token;
    options->model.offline = main_model->offline;
    options->model.convert_type = main_model->convert_type;
}
