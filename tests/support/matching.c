#include "support/matching.h"

#include <math.h>

const struct llama_vocab *tiny_vocab(void) {
    static struct llama_model *model;
    if (!model) model = tiny_model_load(&(struct tiny_model){0});
    return llama_model_get_vocab(model);
}

bool sampler_allows(struct llama_sampler *sampler, llama_token token) {
    llama_token_data candidate = {token, 0, 0};
    llama_token_data_array candidates = {&candidate, 1, -1, false};
    llama_sampler_apply(sampler, &candidates);
    assert_ok(candidates.size == 1);
    return isfinite(candidate.logit);
}

bool sampler_takes(struct llama_sampler *sampler, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        const llama_token token = TINY_FIRST_BYTE + (uint8_t)text[i];
        if (!sampler_allows(sampler, token)) return false;
        llama_sampler_accept(sampler, token);
    }
    return true;
}

bool grammar_matches(struct llama_sampler *sampler, const char *text, size_t size) {
    llama_sampler_reset(sampler);
    return sampler_takes(sampler, text, size) && sampler_allows(sampler, TINY_EOS);
}
