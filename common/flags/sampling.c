#include "flags/sampling.h"

#include <assert.h>

#include "flags/value.h"

static bool add_bias(void *options, const char *text) { return sampling_options_add_bias(options, text); }

static bool add_breaker(void *options, const char *text) { return sampling_options_add_dry_breaker(options, text); }

#define FIELD(name) FLAG_FIELD(struct sampling_options, name)
static const struct flag rows[] = {
    {"-s --seed", "N", "the random seed; -1 draws one", FIELD(seed)},
    {"--temp --temperature", "X", "0 takes the likeliest token; higher is more varied", FIELD(temperature)},
    {"--top-k", "N", "keep the N likeliest tokens; 0 keeps all", FIELD(top_k), .env = "LLAMA_ARG_TOP_K"},
    {"--top-p", "X", "keep the likeliest tokens up to this total probability", FIELD(top_p), FLAG_RANGE(0, 1)},
    {"--min-p", "X", "drop tokens below this share of the likeliest", FIELD(min_p), FLAG_RANGE(0, 1)},
    {"--top-nsigma --top-n-sigma", "X", "keep logits within X standard deviations of the best; -1 is off",
     FIELD(top_n_sigma)},
    {"--typical --typical-p", "X", "keep the most typical tokens up to this total probability", FIELD(typical_p),
     FLAG_RANGE(0, 1)},
    {"--xtc-probability", "X", "how often to exclude the top choices", FIELD(xtc_probability), FLAG_RANGE(0, 1)},
    {"--xtc-threshold", "X", "the probability that makes a token a top choice", FIELD(xtc_threshold), FLAG_RANGE(0, 1)},
    {"--dynatemp-range", "X", "vary the temperature this far with the entropy", FIELD(dynatemp_range),
     FLAG_AT_LEAST(0)},
    {"--dynatemp-exp", "X", "the exponent of that variation", FIELD(dynatemp_exponent)},
    {"--repeat-last-n", "N", "how far the three penalties look back; -1 is the whole context", FIELD(repeat_last_n),
     FLAG_AT_LEAST(-1)},
    {"--repeat-penalty", "X", "scale down the logits of tokens already seen; 1 is off", FIELD(repeat_penalty)},
    {"--presence-penalty", "X", "subtract this from the logit of a token already seen", FIELD(presence_penalty)},
    {"--frequency-penalty", "X", "subtract this for each time it was seen", FIELD(frequency_penalty)},
    {"--dry-multiplier", "X", "DRY's penalty for extending a repeated passage; 0 is off", FIELD(dry_multiplier)},
    {"--dry-base", "X", "how fast that grows with the passage's length", FIELD(dry_base)},
    {"--dry-allowed-length", "N", "the length from which it applies", FIELD(dry_allowed_length), FLAG_AT_LEAST(0)},
    {"--dry-penalty-last-n", "N", "how far DRY looks back; -1 is the whole context", FIELD(dry_penalty_last_n),
     FLAG_AT_LEAST(-1)},
    {"--dry-sequence-breaker", "TEXT", "ends a passage; may repeat, and replaces the default ones; 'none' leaves none",
     .apply = add_breaker},
    {"--mirostat", "N", "steer toward a fixed surprise with Mirostat 1 or 2; 0 is off", FIELD(mirostat),
     FLAG_RANGE(0, 2)},
    {"--mirostat-ent", "X", "Mirostat's target surprise, in bits", FIELD(mirostat_tau)},
    {"--mirostat-lr", "X", "Mirostat's learning rate", FIELD(mirostat_eta)},
    {"--adaptive-target", "X", "adaptive-p favours tokens near this probability; negative is off",
     FIELD(adaptive_target)},
    {"--adaptive-decay", "X", "how slowly adaptive-p forgets", FIELD(adaptive_decay)},
    {"--samplers", "A;B;...", "the samplers to apply, in order", FIELD(samplers)},
    {"--sampler-seq --sampling-seq", "LETTERS", "the same, with a letter per sampler", FIELD(sampler_seq)},
    {"-l --logit-bias", "TOKEN+X", "add to a token's logit, as in 15043+1 or 2-inf; may repeat", .apply = add_bias},
    {"--ignore-eos", NULL, "never sample a token that ends generation", FIELD(ignore_eos)},
    {"--cfg-scale", "X", "guide away from the negative prompt; 1 is off", FIELD(guidance_scale)},
    {"--grammar", "GBNF", "constrain the text by a grammar", FIELD(grammar)},
    {"--grammar-file", "FILE", "the same, from a file", FIELD(grammar_file)},
    {"-j --json-schema", "SCHEMA", "constrain the text to JSON that this schema accepts", FIELD(json_schema)},
    {"-jf --json-schema-file", "FILE", "the same, from a file", FIELD(json_schema_file)},
};
static_assert(GGML_COUNTOF(rows) <= SAMPLING_MAX_FLAGS, "sampling_flags.given needs an entry per row");

#define AT(name) offsetof(struct sampling_options, name)
static const size_t recommended_fields[] = {
    [LLAMA_MODEL_META_KEY_SAMPLING_SEQUENCE] = AT(samplers),
    [LLAMA_MODEL_META_KEY_SAMPLING_TOP_K] = AT(top_k),
    [LLAMA_MODEL_META_KEY_SAMPLING_TOP_P] = AT(top_p),
    [LLAMA_MODEL_META_KEY_SAMPLING_MIN_P] = AT(min_p),
    [LLAMA_MODEL_META_KEY_SAMPLING_XTC_PROBABILITY] = AT(xtc_probability),
    [LLAMA_MODEL_META_KEY_SAMPLING_XTC_THRESHOLD] = AT(xtc_threshold),
    [LLAMA_MODEL_META_KEY_SAMPLING_TEMP] = AT(temperature),
    [LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_LAST_N] = AT(repeat_last_n),
    [LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_REPEAT] = AT(repeat_penalty),
    [LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT] = AT(mirostat),
    [LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_TAU] = AT(mirostat_tau),
    [LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_ETA] = AT(mirostat_eta),
};

struct flag_group sampling_flags_group(struct sampling_flags *flags) {
    return (struct flag_group){"Sampling", rows, GGML_COUNTOF(rows), &flags->options, flags->given};
}

void sampling_flags_apply_recommendations(struct sampling_flags *flags, const struct llama_model *model) {
    for (size_t key = 0; key < GGML_COUNTOF(recommended_fields); key++) {
        size_t row = 0;
        while (rows[row].offset != recommended_fields[key]) row++;
        const char *name = llama_model_meta_key_str((enum llama_model_meta_key)key);
        char number[sizeof flags->recommended_samplers];
        char *value = rows[row].kind == FLAG_STRING ? flags->recommended_samplers : number;
        if (flags->given[row] || llama_model_meta_val_str(model, name, value, sizeof number) <= 0) continue;
        if (flag_set(&rows[row], &flags->options, value)) {
            ggml_log_line(GGML_LOG_LEVEL_INFO, "following the model's %s = %s", name, value);
        } else {
            ggml_log_line(GGML_LOG_LEVEL_WARN, "ignoring the model's %s: %s", name, ggml_last_error()->message);
        }
    }
}
