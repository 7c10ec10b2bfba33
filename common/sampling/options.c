#include "sampling/options.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

struct sampling_options sampling_options_default(void) {
    return (struct sampling_options){
        .seed = LLAMA_DEFAULT_SEED,
        .samplers = "penalties;dry;top_n_sigma;top_k;typ_p;top_p;min_p;xtc;temperature",
        .temperature = 0.8F,
        .dynatemp_exponent = 1,
        .top_k = 40,
        .top_p = 0.95F,
        .min_p = 0.05F,
        .typical_p = 1,
        .top_n_sigma = -1,
        .xtc_threshold = 0.1F,
        .repeat_last_n = 64,
        .repeat_penalty = 1,
        .dry_base = 1.75F,
        .dry_allowed_length = 2,
        .dry_penalty_last_n = -1,
        .mirostat_tau = 5,
        .mirostat_eta = 0.1F,
        .adaptive_target = -1,
        .adaptive_decay = 0.9F,
        .guidance_scale = 1,
    };
}

void sampling_options_free(struct sampling_options *options) {
    free(options->biases);
    options->biases = NULL;
    options->n_biases = options->biases_capacity = 0;
}

bool sampling_options_add_bias(struct sampling_options *options, const char *text) {
    char *sign, *end;
    const long long token = strtoll(text, &sign, 10);
    const float bias = strtof(sign, &end);
    const bool has_token = isdigit((unsigned char)text[0]) && token <= INT32_MAX;
    const bool has_bias = (*sign == '+' || *sign == '-') && !*end && !isnan(bias);
    if (!has_token || !has_bias) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected TOKEN+BIAS or TOKEN-BIAS, found '%s'", text);
    }
    if (!GGML_RESERVE(options->biases, options->biases_capacity, options->n_biases + 1)) return false;
    options->biases[options->n_biases++] = (llama_logit_bias){(llama_token)token, bias};
    return true;
}

bool sampling_options_add_dry_breaker(struct sampling_options *options, const char *breaker) {
    if (options->n_dry_breakers == SAMPLING_MAX_DRY_BREAKERS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "more than %d DRY sequence breakers", SAMPLING_MAX_DRY_BREAKERS);
    }
    options->dry_breakers[options->n_dry_breakers++] = breaker;
    return true;
}

bool sampling_options_check(const struct sampling_options *options) {
    const struct {
        const char *name;
        double value, low, high;
    } ranges[] = {
        {"min-keep", options->min_keep, 0, FLT_MAX},
        {"temp", options->temperature, -FLT_MAX, FLT_MAX},
        {"dynatemp-range", options->dynatemp_range, 0, FLT_MAX},
        {"dynatemp-exp", options->dynatemp_exponent, 0, FLT_MAX},
        {"top-p", options->top_p, 0, 1},
        {"min-p", options->min_p, 0, 1},
        {"typical", options->typical_p, 0, 1},
        {"top-n-sigma", options->top_n_sigma, -FLT_MAX, FLT_MAX},
        {"xtc-probability", options->xtc_probability, 0, 1},
        {"xtc-threshold", options->xtc_threshold, 0, 1},
        {"repeat-last-n", options->repeat_last_n, -1, FLT_MAX},
        {"dry-multiplier", options->dry_multiplier, 0, FLT_MAX},
        {"dry-base", options->dry_base, 1, FLT_MAX},
        {"dry-allowed-length", options->dry_allowed_length, 0, FLT_MAX},
        {"dry-penalty-last-n", options->dry_penalty_last_n, -1, FLT_MAX},
        {"mirostat", options->mirostat, 0, 2},
        {"mirostat-ent", options->mirostat_tau, 0, FLT_MAX},
        {"mirostat-lr", options->mirostat_eta, 0, FLT_MAX},
        {"adaptive-target", options->adaptive_target, -FLT_MAX, 1},
        {"adaptive-decay", options->adaptive_decay, 0, 0.99F},
        {"cfg-scale", options->guidance_scale, -FLT_MAX, FLT_MAX},
    };
    for (size_t i = 0; i < GGML_COUNTOF(ranges); i++) {
        const char *name = ranges[i].name;
        const double value = ranges[i].value, low = ranges[i].low, high = ranges[i].high;
        if (!isfinite(value)) return ggml_set_error(GGML_ERROR_INVALID, "%s must be finite, found %g", name, value);
        if (value < low)
            return ggml_set_error(GGML_ERROR_INVALID, "%s must be at least %g, found %g", name, low, value);
        if (value > high)
            return ggml_set_error(GGML_ERROR_INVALID, "%s must be at most %g, found %g", name, high, value);
    }
    return true;
}
