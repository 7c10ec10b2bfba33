/* Sampling from a context's output. */
#include "llama/context.h"
#include "llama/model.h"
#include "sampling/builtin.h"
#include "sampling/candidates.h"

#include <stdlib.h>

static llama_token draw_with_chain(struct llama_sampler *chain, const float *logits, int32_t n_vocab) {
    const llama_token_data_array *candidates = llama_sampler_chain_draw(chain, logits, n_vocab);
    return candidates ? candidates->data[candidates->selected].id : LLAMA_TOKEN_NULL;
}

static llama_token draw_alone(struct llama_sampler *sampler, const float *logits, int32_t n_vocab) {
    llama_token_data *storage = ggml_heap_alloc((size_t)n_vocab, sizeof *storage);
    if (!storage) return LLAMA_TOKEN_NULL;
    llama_token_data_array candidates = {.data = storage};
    candidates_from_row(&candidates, logits, (size_t)n_vocab, false);
    const bool ok = sampler_try_apply(sampler, &candidates) && candidates_check_selected(&candidates);
    const llama_token token = ok ? candidates.data[candidates.selected].id : LLAMA_TOKEN_NULL;
    free(storage);
    return token;
}

llama_token llama_sampler_sample(struct llama_sampler *smpl, struct llama_context *ctx, int32_t idx) {
    if (!smpl || !ctx) {
        ggml_set_error(GGML_ERROR_INVALID, "sampling needs a sampler and a context");
        return LLAMA_TOKEN_NULL;
    }
    const float *logits = llama_get_logits_ith(ctx, idx);
    if (!logits) return LLAMA_TOKEN_NULL;

    const int32_t n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(ctx)));
    const bool is_chain = llama_sampler_chain_get(smpl, -1) != NULL;
    const llama_token token = is_chain ? draw_with_chain(smpl, logits, n_vocab) : draw_alone(smpl, logits, n_vocab);
    if (token != LLAMA_TOKEN_NULL) llama_sampler_accept(smpl, token);
    return token;
}
