#include "sampling/builtin.h"

#include "sampling/rng.h"

#include <stdlib.h>
#include <string.h>

bool builtin_check(const struct builtin *builtin) {
    const struct ggml_error *failure = &builtin->failure;
    return failure->kind == GGML_ERROR_NONE || ggml_set_error(failure->kind, "%s", failure->message);
}

static bool run(struct builtin *builtin, llama_token_data_array *candidates) {
    if (!builtin_check(builtin)) return false;
    if (builtin->neutral || candidates->size == 0) return true;
    if (builtin->kind->apply) return builtin->kind->apply(builtin->state, candidates);

    const struct logit_edits *edits = builtin->kind->edits(builtin->state);
    if (edits) logit_edits_apply(edits, candidates);
    return edits != NULL;
}

bool sampler_try_apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    struct builtin *builtin = builtin_of(sampler);
    if (!builtin) {
        sampler->iface->apply(sampler, candidates);
        return true;
    }
    if (run(builtin, candidates)) return true;
    candidates->size = 0;
    candidates->selected = -1;
    return false;
}

static const char *builtin_name(const struct llama_sampler *sampler) {
    const struct builtin *builtin = sampler->ctx;
    return builtin->kind->name;
}

static void builtin_apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    sampler_try_apply(sampler, candidates);
}

static void builtin_accept(struct llama_sampler *sampler, llama_token token) {
    struct builtin *builtin = sampler->ctx;
    if (builtin->neutral || !builtin->kind->accept || !builtin_check(builtin)) return;
    if (!builtin->kind->accept(builtin->state, token)) builtin->failure = *ggml_last_error();
}

static void builtin_reset(struct llama_sampler *sampler) {
    struct builtin *builtin = sampler->ctx;
    builtin->failure.kind = GGML_ERROR_NONE;
    if (builtin->kind->seeded) rng_reset((struct rng *)builtin->state);
    if (builtin->kind->reset && !builtin->neutral) builtin->kind->reset(builtin->state);
}

static struct llama_sampler *builtin_clone(const struct llama_sampler *sampler) {
    struct builtin *builtin = sampler->ctx;
    const struct sampler_kind *kind = builtin->kind;
    const bool deep = kind->copy && !builtin->neutral;
    struct llama_sampler *clone = builtin_create(kind, deep ? NULL : builtin->state, builtin->neutral);
    if (!clone) return NULL;

    struct builtin *copy = clone->ctx;
    copy->failure = builtin->failure;
    if (!deep || kind->copy(copy->state, builtin->state)) return clone;
    llama_sampler_free(clone);
    return NULL;
}

static void builtin_free(struct llama_sampler *sampler) {
    struct builtin *builtin = sampler->ctx;
    if (builtin->kind->release) builtin->kind->release(builtin->state);
    free(builtin);
}

static struct llama_sampler_i builtin_interface = {
    .name = builtin_name,
    .accept = builtin_accept,
    .apply = builtin_apply,
    .reset = builtin_reset,
    .clone = builtin_clone,
    .free = builtin_free,
};

struct builtin *builtin_of(const struct llama_sampler *sampler) {
    return sampler && sampler->iface == &builtin_interface ? sampler->ctx : NULL;
}

struct llama_sampler *builtin_create(const struct sampler_kind *kind, void *state, bool neutral) {
    struct builtin *builtin = ggml_heap_alloc(1, sizeof *builtin + kind->state_size);
    struct llama_sampler *sampler = builtin ? llama_sampler_init(&builtin_interface, builtin) : NULL;
    if (!sampler) {
        if (state && kind->release) kind->release(state);
        free(builtin);
        return NULL;
    }
    builtin->kind = kind;
    builtin->neutral = neutral;
    if (state) memcpy(builtin->state, state, kind->state_size);
    return sampler;
}
