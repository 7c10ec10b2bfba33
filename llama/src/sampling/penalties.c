/* Repetition, frequency and presence penalties over a window of accepted tokens. */
#include "sampling/builtin.h"
#include "sampling/history.h"

#include <math.h>
#include <stdlib.h>

struct penalties {
    float repeat, frequency, presence;
    struct history history;
    struct logit_edits counts; /* each offset counts the token's occurrences in the window */
    struct logit_edits edits;
};

static bool penalties_accept(void *state, llama_token token) {
    struct penalties *penalties = state;
    struct history *history = &penalties->history;
    if (history->size == history->limit) {
        struct logit_edit *oldest = logit_edits_at(&penalties->counts, history_tokens(history)[0]);
        if (!oldest) return false;
        if (--oldest->offset <= 0) logit_edits_remove(&penalties->counts, oldest);
    }
    struct logit_edit *count = logit_edits_at(&penalties->counts, token);
    if (count) count->offset++;
    return count && history_push(history, token);
}

static const struct logit_edits *penalties_edits(void *state) {
    struct penalties *penalties = state;
    if (!logit_edits_copy(&penalties->edits, &penalties->counts)) return NULL;
    for (size_t i = 0; i < penalties->edits.size; i++) {
        struct logit_edit *edit = &penalties->edits.items[i];
        edit->penalty = penalties->repeat;
        edit->offset = -(edit->offset * penalties->frequency + penalties->presence);
    }
    return &penalties->edits;
}

static void penalties_reset(void *state) {
    struct penalties *penalties = state;
    penalties->history.size = penalties->counts.size = 0;
}

static bool penalties_copy(void *copy_state, const void *state) {
    struct penalties *copy = copy_state;
    const struct penalties *penalties = state;
    *copy = (struct penalties){
        .repeat = penalties->repeat, .frequency = penalties->frequency, .presence = penalties->presence};
    return history_copy(&copy->history, &penalties->history) && logit_edits_copy(&copy->counts, &penalties->counts);
}

static void penalties_release(void *state) {
    struct penalties *penalties = state;
    free(penalties->history.buffer);
    free(penalties->counts.items);
    free(penalties->edits.items);
}

struct llama_sampler *llama_sampler_init_penalties(int32_t penalty_last_n, float penalty_repeat, float penalty_freq,
                                                   float penalty_present) {
    static const struct sampler_kind kind = {.name = "penalties",
                                             .state_size = sizeof(struct penalties),
                                             .edits = penalties_edits,
                                             .accept = penalties_accept,
                                             .reset = penalties_reset,
                                             .copy = penalties_copy,
                                             .release = penalties_release};
    if (!(penalty_repeat > 0) || !isfinite(penalty_repeat + penalty_freq + penalty_present)) {
        ggml_set_error(GGML_ERROR_INVALID,
                       "penalties must be finite and the repeat penalty positive, found repeat %g, frequency %g, "
                       "presence %g",
                       penalty_repeat, penalty_freq, penalty_present);
        return NULL;
    }
    struct penalties penalties = {.repeat = penalty_repeat, .frequency = penalty_freq, .presence = penalty_present};
    penalties.history.limit = penalty_last_n < 0 ? SIZE_MAX : (size_t)penalty_last_n;
    const bool neutral = penalty_last_n == 0 || (penalty_repeat == 1 && penalty_freq == 0 && penalty_present == 0);
    return builtin_create(&kind, &penalties, neutral);
}
