/* The settings behind the sampling, grammar and schema flags. Strings are borrowed until sampler_create returns. */
#pragma once

#include "llama.h"

enum { SAMPLING_MAX_DRY_BREAKERS = 64 };

struct sampling_options {
    uint32_t seed;           /* --seed; LLAMA_DEFAULT_SEED draws a fresh one */
    const char *samplers;    /* --samplers: names separated by ';' */
    const char *sampler_seq; /* --sampler-seq: a letter per sampler; if set, it replaces `samplers` */
    int32_t min_keep;
    bool ignore_eos; /* --ignore-eos: excludes every token that ends generation */

    float temperature;       /* --temp */
    float dynatemp_range;    /* --dynatemp-range */
    float dynatemp_exponent; /* --dynatemp-exp */
    int32_t top_k;           /* --top-k */
    float top_p;             /* --top-p */
    float min_p;             /* --min-p */
    float typical_p;         /* --typical */
    float top_n_sigma;       /* --top-n-sigma */
    float xtc_probability;   /* --xtc-probability */
    float xtc_threshold;     /* --xtc-threshold */

    int32_t repeat_last_n;   /* --repeat-last-n */
    float repeat_penalty;    /* --repeat-penalty */
    float presence_penalty;  /* --presence-penalty */
    float frequency_penalty; /* --frequency-penalty */

    float dry_multiplier;       /* --dry-multiplier */
    float dry_base;             /* --dry-base */
    int32_t dry_allowed_length; /* --dry-allowed-length */
    int32_t dry_penalty_last_n; /* --dry-penalty-last-n */
    /* --dry-sequence-breaker, through sampling_options_add_dry_breaker; with none given, the defaults apply */
    const char *dry_breakers[SAMPLING_MAX_DRY_BREAKERS];
    size_t n_dry_breakers;

    int32_t mirostat;      /* --mirostat: 0, 1 or 2 */
    float mirostat_tau;    /* --mirostat-ent */
    float mirostat_eta;    /* --mirostat-lr */
    float adaptive_target; /* --adaptive-target */
    float adaptive_decay;  /* --adaptive-decay */

    /* --logit-bias, through sampling_options_add_bias; owned */
    llama_logit_bias *biases;
    size_t n_biases;
    size_t biases_capacity;

    float guidance_scale; /* --cfg-scale; 1 ignores the guidance logits */

    /* At most one of these four. */
    const char *grammar;          /* --grammar */
    const char *grammar_file;     /* --grammar-file */
    const char *json_schema;      /* --json-schema */
    const char *json_schema_file; /* --json-schema-file */

    /* With any trigger, the constraint is lazy: see llama_sampler_init_grammar_lazy_patterns. */
    const char **trigger_patterns;
    size_t n_trigger_patterns;
    const llama_token *trigger_tokens;
    size_t n_trigger_tokens;
};

struct sampling_options sampling_options_default(void);
void sampling_options_free(struct sampling_options *options);

/* Parses TOKEN+BIAS or TOKEN-BIAS, such as "15043+1.5" or "2-inf". */
bool sampling_options_add_bias(struct sampling_options *options, const char *text);

/* The breaker "none" removes all breakers, the default ones too. */
bool sampling_options_add_dry_breaker(struct sampling_options *options, const char *breaker);

/* Fails, naming the option, if a number is outside its range. */
bool sampling_options_check(const struct sampling_options *options);
