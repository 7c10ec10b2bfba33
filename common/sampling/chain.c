#include "sampling/chain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIROSTAT_FITTED_TOKENS = 100 };

enum step { PENALTIES, DRY, TOP_N_SIGMA, TOP_K, TYPICAL, TOP_P, MIN_P, XTC, TEMPERATURE, INFILL, ADAPTIVE_P, N_STEPS };

static const struct {
    char letter;
    const char *names[3]; /* a hyphen may stand for an underscore */
} steps[N_STEPS] = {
    [PENALTIES] = {'e', {"penalties"}},
    [DRY] = {'d', {"dry"}},
    [TOP_N_SIGMA] = {'s', {"top_n_sigma"}},
    [TOP_K] = {'k', {"top_k"}},
    [TYPICAL] = {'y', {"typ_p", "typical", "typical_p"}},
    [TOP_P] = {'p', {"top_p", "nucleus"}},
    [MIN_P] = {'m', {"min_p"}},
    [XTC] = {'x', {"xtc"}},
    [TEMPERATURE] = {'t', {"temperature", "temp"}},
    [INFILL] = {'i', {"infill"}},
    [ADAPTIVE_P] = {'a', {"adaptive_p"}},
};

struct builder {
    struct llama_sampler *chain;
    const struct llama_vocab *vocab;
    int32_t n_ctx;
    const struct sampling_options *options;
};

static bool add(struct builder *builder, struct llama_sampler *sampler) {
    const int before = llama_sampler_chain_n(builder->chain);
    llama_sampler_chain_add(builder->chain, sampler);
    return llama_sampler_chain_n(builder->chain) > before;
}

static struct llama_sampler *create_dry(const struct builder *builder) {
    static const char *default_breakers[] = {"\n", ":", "\"", "*"};
    const struct sampling_options *options = builder->options;
    const char **breakers = options->n_dry_breakers ? (const char **)options->dry_breakers : default_breakers;
    size_t count = options->n_dry_breakers ? options->n_dry_breakers : GGML_COUNTOF(default_breakers);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(breakers[i], "none") == 0) count = 0;
    }
    return llama_sampler_init_dry(builder->vocab, builder->n_ctx, options->dry_multiplier, options->dry_base,
                                  options->dry_allowed_length, options->dry_penalty_last_n, breakers, count);
}

static bool add_step(struct builder *builder, enum step step) {
    const struct sampling_options *o = builder->options;
    const size_t min_keep = (size_t)o->min_keep;
    const int32_t window = o->repeat_last_n < 0 && builder->n_ctx > 0 ? builder->n_ctx : o->repeat_last_n;
    switch (step) {
    case PENALTIES:
        return add(builder,
                   llama_sampler_init_penalties(window, o->repeat_penalty, o->frequency_penalty, o->presence_penalty));
    case DRY: return add(builder, create_dry(builder));
    case TOP_N_SIGMA: return add(builder, llama_sampler_init_top_n_sigma(o->top_n_sigma));
    case TOP_K: return add(builder, llama_sampler_init_top_k(o->top_k));
    case TYPICAL: return add(builder, llama_sampler_init_typical(o->typical_p, min_keep));
    case TOP_P: return add(builder, llama_sampler_init_top_p(o->top_p, min_keep));
    case MIN_P: return add(builder, llama_sampler_init_min_p(o->min_p, min_keep));
    case XTC: return add(builder, llama_sampler_init_xtc(o->xtc_probability, o->xtc_threshold, min_keep, o->seed));
    case TEMPERATURE:
        return add(builder, llama_sampler_init_temp_ext(o->temperature, o->dynatemp_range, o->dynatemp_exponent));
    case INFILL: return add(builder, llama_sampler_init_infill(builder->vocab));
    default: return true; /* adaptive-p selects, so it comes last wherever it is named */
    }
}

static bool is_name(const char *name, const char *text, size_t length) {
    if (!name || strlen(name) != length) return false;
    for (size_t i = 0; i < length; i++) {
        if (name[i] != (text[i] == '-' ? '_' : text[i])) return false;
    }
    return true;
}

static bool add_step_by_name(struct builder *builder, const char *text, size_t length) {
    for (enum step step = 0; step < N_STEPS; step++) {
        for (size_t i = 0; i < GGML_COUNTOF(steps[step].names); i++) {
            if (is_name(steps[step].names[i], text, length)) return add_step(builder, step);
        }
    }
    return ggml_set_error(GGML_ERROR_INVALID,
                          "unknown sampler '%.*s': expected penalties, dry, top_n_sigma, top_k, typ_p, top_p, min_p, "
                          "xtc, temperature, infill or adaptive_p",
                          (int)length, text);
}

static bool add_step_by_letter(struct builder *builder, char letter) {
    for (enum step step = 0; step < N_STEPS; step++) {
        if (steps[step].letter == letter) return add_step(builder, step);
    }
    return ggml_set_error(GGML_ERROR_INVALID, "unknown sampler letter '%c': expected one of edskypmxtia", letter);
}

static bool add_ordered_steps(struct builder *builder) {
    static const char separators[] = ";, ";
    const struct sampling_options *options = builder->options;
    for (const char *letter = options->sampler_seq; letter && *letter; letter++) {
        if (!add_step_by_letter(builder, *letter)) return false;
    }
    for (const char *name = options->sampler_seq ? NULL : options->samplers; name && *name;) {
        const size_t length = strcspn(name, separators);
        if (length && !add_step_by_name(builder, name, length)) return false;
        name += length + strspn(name + length, separators);
    }
    return true;
}

static bool add_end_ban(struct builder *builder) {
    const int32_t n_vocab = llama_vocab_n_tokens(builder->vocab);
    llama_logit_bias *bans = ggml_heap_alloc((size_t)n_vocab, sizeof *bans);
    if (!bans) return false;
    int32_t n_bans = 0;
    for (llama_token token = 0; token < n_vocab; token++) {
        if (llama_vocab_is_eog(builder->vocab, token)) bans[n_bans++] = (llama_logit_bias){token, -INFINITY};
    }
    const bool ok = add(builder, llama_sampler_init_logit_bias(n_vocab, n_bans, bans));
    free(bans);
    return ok;
}

/* Mirostat does its own truncation, so only penalties and the temperature come before it. */
static bool add_mirostat(struct builder *builder) {
    const struct sampling_options *o = builder->options;
    if (!add_step(builder, PENALTIES) || !add_step(builder, DRY) || !add_step(builder, TEMPERATURE)) return false;
    if (o->mirostat == 2)
        return add(builder, llama_sampler_init_mirostat_v2(o->seed, o->mirostat_tau, o->mirostat_eta));
    return add(builder, llama_sampler_init_mirostat(llama_vocab_n_tokens(builder->vocab), o->seed, o->mirostat_tau,
                                                    o->mirostat_eta, MIROSTAT_FITTED_TOKENS));
}

bool chain_add_samplers(struct llama_sampler *chain, const struct llama_vocab *vocab, int32_t n_ctx,
                        const struct sampling_options *options) {
    struct builder builder = {chain, vocab, n_ctx, options};
    const int32_t n_vocab = llama_vocab_n_tokens(vocab);
    if (!add(&builder, llama_sampler_init_logit_bias(n_vocab, (int32_t)options->n_biases, options->biases)))
        return false;
    if (options->ignore_eos && !add_end_ban(&builder)) return false;
    if (options->mirostat) return add_mirostat(&builder);
    return add_ordered_steps(&builder) &&
           add(&builder,
               llama_sampler_init_adaptive_p(options->adaptive_target, options->adaptive_decay, options->seed));
}
