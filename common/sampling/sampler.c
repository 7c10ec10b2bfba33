#include "sampling/sampler.h"

#include "sampling/chain.h"
#include "sampling/constraint.h"
#include "sampling/guidance.h"

#include <stdlib.h>

struct sampler {
    /* A constraint is the first member, so that the others cut and renormalise among the allowed tokens. */
    struct llama_sampler *chain;
    bool constrained;
    int32_t n_vocab;
    float guidance_scale;
    float *guided_logits;
    const llama_token_data_array *candidates;
};

static bool build_chain(struct sampler *sampler, const struct llama_vocab *vocab, int32_t n_ctx,
                        const struct sampling_options *options) {
    sampler->chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    if (!sampler->chain) return false;
    if (sampler->constrained) {
        llama_sampler_chain_add(sampler->chain, constraint_create(vocab, options));
        if (llama_sampler_chain_n(sampler->chain) == 0) return false;
    }
    return chain_add_samplers(sampler->chain, vocab, n_ctx, options);
}

struct sampler *sampler_create(const struct llama_vocab *vocab, int32_t n_ctx, const struct sampling_options *options) {
    struct sampler *sampler = sampling_options_check(options) ? ggml_heap_alloc(1, sizeof *sampler) : NULL;
    if (!sampler) return NULL;
    sampler->constrained = constraint_count(options) > 0;
    sampler->n_vocab = llama_vocab_n_tokens(vocab);
    sampler->guidance_scale = options->guidance_scale;
    if (build_chain(sampler, vocab, n_ctx, options)) return sampler;
    sampler_free(sampler);
    return NULL;
}

void sampler_free(struct sampler *sampler) {
    if (!sampler) return;
    llama_sampler_free(sampler->chain);
    free(sampler->guided_logits);
    free(sampler);
}

llama_token sampler_sample(struct sampler *sampler, const float *logits, const float *guidance_logits) {
    sampler->candidates = NULL;
    if (logits && guidance_logits && sampler->guidance_scale != 1) {
        if (!sampler->guided_logits) sampler->guided_logits = ggml_heap_alloc((size_t)sampler->n_vocab, sizeof(float));
        if (!sampler->guided_logits) return LLAMA_TOKEN_NULL;
        guidance_mix(logits, guidance_logits, sampler->guidance_scale, sampler->guided_logits,
                     (size_t)sampler->n_vocab);
        logits = sampler->guided_logits;
    }
    sampler->candidates = llama_sampler_chain_draw(sampler->chain, logits, sampler->n_vocab);
    return sampler->candidates ? sampler->candidates->data[sampler->candidates->selected].id : LLAMA_TOKEN_NULL;
}

void sampler_accept(struct sampler *sampler, llama_token token) { llama_sampler_accept(sampler->chain, token); }

void sampler_accept_prompt(struct sampler *sampler, const llama_token *tokens, size_t count) {
    for (int member = sampler->constrained ? 1 : 0; member < llama_sampler_chain_n(sampler->chain); member++) {
        for (size_t i = 0; i < count; i++)
            llama_sampler_accept(llama_sampler_chain_get(sampler->chain, member), tokens[i]);
    }
}

uint32_t sampler_seed(const struct sampler *sampler) { return llama_sampler_get_seed(sampler->chain); }

const llama_token_data_array *sampler_candidates(const struct sampler *sampler) { return sampler->candidates; }
