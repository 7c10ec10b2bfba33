/* What the built-in samplers share: each is a table of functions over a plain struct of state. */
#pragma once

#include "sampling/edits.h"

/* Of `apply` and `edits` a kind has exactly one; all other functions are optional. */
struct sampler_kind {
    const char *name;
    size_t state_size;
    bool seeded; /* the state starts with a struct rng */

    bool (*apply)(void *state, llama_token_data_array *candidates);
    const struct logit_edits *(*edits)(void *state);

    /* Short cuts for a chain that still holds a row of logits. `mask_row` may work in place. `cut_row` lists the
     * survivors in `candidates`, which has room for the row. */
    bool (*mask_row)(void *state, const float *logits, float *masked, size_t n_vocab);
    void (*cut_row)(void *state, const float *logits, size_t n_vocab, llama_token_data_array *candidates);

    bool (*accept)(void *state, llama_token token);
    void (*reset)(void *state);

    /* Fills the zeroed `copy`, which is released on failure. The default copies the bytes. */
    bool (*copy)(void *copy, const void *state);
    void (*release)(void *state);
};

struct builtin {
    const struct sampler_kind *kind;
    bool neutral;              /* its parameters change nothing, so it never runs */
    struct ggml_error failure; /* of a call that could not report it */
    _Alignas(max_align_t) unsigned char state[];
};

/* Takes over what `state` owns, and releases that on failure. A NULL state is zeroed; a neutral one owns nothing. */
struct llama_sampler *builtin_create(const struct sampler_kind *kind, void *state, bool neutral);

/* NULL for a user's sampler, and for NULL. */
struct builtin *builtin_of(const struct llama_sampler *sampler);

/* Fails with the sampler's pending failure, if it has one. */
bool builtin_check(const struct builtin *builtin);

/* llama_sampler_apply, with a result. */
bool sampler_try_apply(struct llama_sampler *sampler, llama_token_data_array *candidates);
