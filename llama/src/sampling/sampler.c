#include "sampling/builtin.h"

#include "sampling/rng.h"

#include <stdlib.h>

struct llama_sampler *llama_sampler_init(struct llama_sampler_i *iface, llama_sampler_context_t ctx) {
    if (!iface || !iface->apply) {
        ggml_set_error(GGML_ERROR_INVALID, "a sampler needs an apply function");
        return NULL;
    }
    struct llama_sampler *sampler = ggml_heap_alloc(1, sizeof *sampler);
    if (sampler) *sampler = (struct llama_sampler){iface, ctx};
    return sampler;
}

const char *llama_sampler_name(const struct llama_sampler *smpl) {
    return smpl && smpl->iface->name ? smpl->iface->name(smpl) : "(unnamed)";
}

void llama_sampler_apply(struct llama_sampler *smpl, llama_token_data_array *cur_p) {
    if (smpl && cur_p) sampler_try_apply(smpl, cur_p);
}

void llama_sampler_accept(struct llama_sampler *smpl, llama_token token) {
    if (smpl && smpl->iface->accept) smpl->iface->accept(smpl, token);
}

void llama_sampler_reset(struct llama_sampler *smpl) {
    if (smpl && smpl->iface->reset) smpl->iface->reset(smpl);
}

struct llama_sampler *llama_sampler_clone(const struct llama_sampler *smpl) {
    if (smpl && smpl->iface->clone) return smpl->iface->clone(smpl);
    if (smpl && !smpl->ctx) return llama_sampler_init(smpl->iface, NULL);
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "the sampler '%s' has no clone function", llama_sampler_name(smpl));
    return NULL;
}

void llama_sampler_free(struct llama_sampler *smpl) {
    if (smpl && smpl->iface->free) smpl->iface->free(smpl);
    free(smpl);
}

uint32_t llama_sampler_get_seed(const struct llama_sampler *smpl) {
    const struct builtin *builtin = builtin_of(smpl);
    const struct rng *rng = builtin && builtin->kind->seeded ? (const void *)builtin->state : NULL;
    if (rng) return rng->seed;

    uint32_t seed = LLAMA_DEFAULT_SEED;
    for (int i = llama_sampler_chain_n(smpl) - 1; i >= 0 && seed == LLAMA_DEFAULT_SEED; i--) {
        seed = llama_sampler_get_seed(llama_sampler_chain_get((struct llama_sampler *)smpl, i));
    }
    return seed;
}
