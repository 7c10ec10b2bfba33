#include "sampling/builtin.h"
#include "sampling/candidates.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

struct chain {
    struct llama_sampler **members;
    size_t n_members, members_capacity;
    struct ggml_error broken; /* why a member is missing; no reset mends that */

    bool timed;
    struct llama_perf_sampler_data perf;

    /* Scratch space, kept between draws. */
    float *row;
    size_t row_capacity;
    llama_token_data *storage;
    size_t storage_capacity;
    llama_token_data_array candidates;
};

static double clock_ms(const struct chain *chain) {
    struct timespec now = {0};
    if (chain->timed) clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static bool is_whole(const struct chain *chain) {
    return chain->broken.kind == GGML_ERROR_NONE || ggml_set_error(chain->broken.kind, "%s", chain->broken.message);
}

static bool apply_members(struct chain *chain, size_t first, llama_token_data_array *candidates) {
    for (size_t i = first; i < chain->n_members; i++) {
        if (!sampler_try_apply(chain->members[i], candidates)) return false;
    }
    return true;
}

static bool chain_apply(void *state, llama_token_data_array *candidates) {
    struct chain *chain = state;
    const double start = clock_ms(chain);
    const bool ok = is_whole(chain) && apply_members(chain, 0, candidates);
    chain->perf.t_sample_ms += clock_ms(chain) - start;
    return ok;
}

static bool chain_accept(void *state, llama_token token) {
    struct chain *chain = state;
    const double start = clock_ms(chain);
    for (size_t i = 0; i < chain->n_members; i++) llama_sampler_accept(chain->members[i], token);
    chain->perf.t_sample_ms += clock_ms(chain) - start;
    chain->perf.n_sample += chain->perf.n_sample < INT32_MAX;
    return true;
}

static void chain_reset(void *state) {
    struct chain *chain = state;
    for (size_t i = 0; i < chain->n_members; i++) llama_sampler_reset(chain->members[i]);
}

static bool append_member(struct chain *chain, struct llama_sampler *member) {
    if (!member || !GGML_RESERVE(chain->members, chain->members_capacity, chain->n_members + 1)) {
        llama_sampler_free(member);
        return false;
    }
    chain->members[chain->n_members++] = member;
    return true;
}

static bool chain_copy(void *copy_state, const void *state) {
    struct chain *copy = copy_state;
    const struct chain *chain = state;
    copy->broken = chain->broken;
    copy->timed = chain->timed;
    for (size_t i = 0; i < chain->n_members; i++) {
        if (!append_member(copy, llama_sampler_clone(chain->members[i]))) return false;
    }
    return true;
}

static void chain_release(void *state) {
    struct chain *chain = state;
    for (size_t i = 0; i < chain->n_members; i++) llama_sampler_free(chain->members[i]);
    free(chain->members);
    free(chain->row);
    free(chain->storage);
}

static const struct sampler_kind chain_kind = {
    .name = "chain",
    .state_size = sizeof(struct chain),
    .apply = chain_apply,
    .accept = chain_accept,
    .reset = chain_reset,
    .copy = chain_copy,
    .release = chain_release,
};

static struct chain *chain_of(const struct llama_sampler *sampler) {
    struct builtin *builtin = builtin_of(sampler);
    return builtin && builtin->kind == &chain_kind ? (struct chain *)builtin->state : NULL;
}

static struct chain *require_chain(const struct llama_sampler *sampler) {
    struct chain *chain = chain_of(sampler);
    if (!chain) ggml_set_error(GGML_ERROR_INVALID, "the sampler '%s' is not a chain", llama_sampler_name(sampler));
    return chain;
}

struct llama_sampler_chain_params llama_sampler_chain_default_params(void) {
    return (struct llama_sampler_chain_params){.no_perf = true};
}

struct llama_sampler *llama_sampler_chain_init(struct llama_sampler_chain_params params) {
    return builtin_create(&chain_kind, &(struct chain){.timed = !params.no_perf}, false);
}

void llama_sampler_chain_add(struct llama_sampler *chain, struct llama_sampler *smpl) {
    struct chain *self = require_chain(chain);
    if (!self) {
        llama_sampler_free(smpl);
    } else if (!append_member(self, smpl) && self->broken.kind == GGML_ERROR_NONE) {
        if (ggml_last_error()->kind == GGML_ERROR_NONE) ggml_set_error(GGML_ERROR_INVALID, "NULL was added to a chain");
        self->broken = *ggml_last_error();
    }
}

struct llama_sampler *llama_sampler_chain_get(struct llama_sampler *chain, int32_t i) {
    const struct chain *self = chain_of(chain);
    if (self && i == -1) return chain;
    return self && (size_t)i < self->n_members ? self->members[i] : NULL;
}

int llama_sampler_chain_n(const struct llama_sampler *chain) {
    const struct chain *self = chain_of(chain);
    return self ? (int)self->n_members : 0;
}

struct llama_sampler *llama_sampler_chain_remove(struct llama_sampler *chain, int32_t i) {
    struct chain *self = chain_of(chain);
    if (!self || (size_t)i >= self->n_members) return NULL;
    struct llama_sampler *member = self->members[i];
    self->n_members--;
    for (size_t at = (size_t)i; at < self->n_members; at++) self->members[at] = self->members[at + 1];
    return member;
}

/* Runs a member that works on a row. The caller's row is copied at the first change. */
static bool change_row(struct chain *chain, struct builtin *member, const float **logits, size_t n_vocab) {
    if (!*logits || !GGML_RESERVE(chain->row, chain->row_capacity, n_vocab)) return false;
    if (member->kind->mask_row) {
        if (!member->kind->mask_row(member->state, *logits, chain->row, n_vocab)) return false;
    } else {
        const struct logit_edits *edits = member->kind->edits(member->state);
        if (!edits || edits->size == 0) return edits != NULL;
        if (*logits != chain->row) memcpy(chain->row, *logits, n_vocab * sizeof(float));
        logit_edits_apply_to_row(edits, chain->row, n_vocab);
    }
    *logits = chain->row;
    return true;
}

/* Stays with the plain row for as long as the members allow it, and only then lists candidates. */
static bool run_on_row(struct chain *chain, const float *logits, size_t n_vocab) {
    llama_token_data_array *candidates = &chain->candidates;
    size_t next = 0;
    struct builtin *member = NULL;
    for (; next < chain->n_members; next++) {
        member = builtin_of(chain->members[next]);
        if (!member) break;
        if (!builtin_check(member)) return false;
        if (member->neutral) continue;
        if (!member->kind->edits && !member->kind->mask_row) break;
        if (!change_row(chain, member, &logits, n_vocab)) return false;
    }
    if (member && !member->neutral && member->kind->cut_row) {
        member->kind->cut_row(member->state, logits, n_vocab, candidates);
        next++;
    } else {
        /* A user's sampler may index the list by token. */
        bool has_user_sampler = false;
        for (size_t i = next; i < chain->n_members; i++) {
            has_user_sampler |= !builtin_of(chain->members[i]) || chain_of(chain->members[i]);
        }
        candidates_from_row(candidates, logits, n_vocab, !has_user_sampler);
    }
    return apply_members(chain, next, candidates);
}

const llama_token_data_array *llama_sampler_chain_draw(struct llama_sampler *chain, const float *logits,
                                                       int32_t n_vocab) {
    struct chain *self = require_chain(chain);
    if (!self || !is_whole(self)) return NULL;
    if (!logits || n_vocab <= 0) {
        ggml_set_error(GGML_ERROR_INVALID, "there are no logits to sample from");
        return NULL;
    }
    if (!GGML_RESERVE(self->storage, self->storage_capacity, n_vocab)) return NULL;
    self->candidates.data = self->storage;

    const double start = clock_ms(self);
    const bool ok = run_on_row(self, logits, (size_t)n_vocab);
    self->perf.t_sample_ms += clock_ms(self) - start;
    return ok && candidates_check_selected(&self->candidates) ? &self->candidates : NULL;
}

struct llama_perf_sampler_data llama_perf_sampler(const struct llama_sampler *chain) {
    const struct chain *self = require_chain(chain);
    return self ? self->perf : (struct llama_perf_sampler_data){0};
}

void llama_perf_sampler_print(const struct llama_sampler *chain) {
    const struct llama_perf_sampler_data perf = llama_perf_sampler(chain);
    ggml_log_line(GGML_LOG_LEVEL_INFO, "sampling: %.2f ms for %d tokens", perf.t_sample_ms, perf.n_sample);
}

void llama_perf_sampler_reset(struct llama_sampler *chain) {
    struct chain *self = require_chain(chain);
    if (self) self->perf = (struct llama_perf_sampler_data){0};
}
