/* DRY: penalises the tokens that would extend a repetition of earlier text, exponentially in its length. */
#include "sampling/builtin.h"
#include "sampling/history.h"
#include "vocab/vocab.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BREAKER_SIZE = 256 };

struct dry_settings {
    const struct llama_vocab *vocab;
    float multiplier, base;
    size_t allowed_length;
    size_t breakers_size;
};

/* The end of the text since the last breaker, in which one that spans tokens may have begun. */
struct dry_run {
    size_t n_tokens;
    char tail[MAX_BREAKER_SIZE];
    size_t tail_size;
};

struct dry {
    struct dry_settings settings;
    char *breakers; /* one after another, each with its NUL */
    struct history history;
    struct dry_run run;

    size_t *matches;
    size_t matches_capacity;
    struct logit_edits edits;
};

/* Whether a breaker ends in `text` after its first `n_old` bytes. */
static bool has_breaker(const struct dry *dry, const char *text, size_t size, size_t n_old) {
    for (size_t at = 0; at < dry->settings.breakers_size;) {
        const size_t length = strlen(dry->breakers + at), skip = n_old >= length ? n_old - length + 1 : 0;
        if (length && memmem(text + skip, size - skip, dry->breakers + at, length)) return true;
        at += length + 1;
    }
    return false;
}

static bool dry_accept(void *state, llama_token token) {
    struct dry *dry = state;
    struct dry_run *run = &dry->run;
    if (token < 0 || token >= llama_vocab_n_tokens(dry->settings.vocab)) {
        return ggml_set_error(GGML_ERROR_INVALID, "DRY: token %d is outside the vocabulary", token);
    }
    const struct vocab_bytes piece = vocab_token_bytes(dry->settings.vocab, token);
    const size_t n_new = GGML_MIN(piece.size, MAX_BREAKER_SIZE), n_joined = run->tail_size + n_new;
    char joined[2 * MAX_BREAKER_SIZE];
    memcpy(joined, run->tail, run->tail_size);
    memcpy(joined + run->tail_size, piece.data, n_new);
    const bool breaks =
        has_breaker(dry, joined, n_joined, run->tail_size) || has_breaker(dry, piece.data, piece.size, 0);
    run->n_tokens = breaks ? 0 : run->n_tokens + 1;

    run->tail_size = GGML_MIN(n_joined, MAX_BREAKER_SIZE);
    const char *end = piece.size > n_new ? piece.data + piece.size : joined + n_joined;
    memcpy(run->tail, end - run->tail_size, run->tail_size);
    return history_push(&dry->history, token);
}

/* matches[shift] becomes the length of the common suffix of the tokens and the tokens without their last `shift`.
 * This is the Z algorithm run backwards, so one repeated token costs linear time too. */
static void match_suffixes(const llama_token *tokens, size_t count, size_t *matches) {
    const llama_token *last = tokens + count - 1;
    size_t box_start = 0, box_end = 0;
    for (size_t shift = 1; shift < count; shift++) {
        size_t length = shift < box_end ? GGML_MIN(matches[shift - box_start], box_end - shift) : 0;
        while (shift + length < count && *(last - length) == *(last - shift - length)) length++;
        matches[shift] = length;
        if (shift + length > box_end) {
            box_start = shift;
            box_end = shift + length;
        }
    }
}

static const struct logit_edits *dry_edits(void *state) {
    struct dry *dry = state;
    const struct dry_settings *settings = &dry->settings;
    const size_t count = dry->history.size;
    dry->edits.size = 0;
    if (count < 2 || dry->run.n_tokens < settings->allowed_length) return &dry->edits;
    if (!GGML_RESERVE(dry->matches, dry->matches_capacity, count)) return NULL;

    const llama_token *tokens = history_tokens(&dry->history);
    match_suffixes(tokens, count, dry->matches);
    for (size_t shift = 1; shift < count; shift++) {
        const size_t length = GGML_MIN(dry->matches[shift], dry->run.n_tokens);
        if (length < settings->allowed_length) continue;
        const llama_token follower = tokens[count - shift];
        const struct vocab_bytes piece = vocab_token_bytes(settings->vocab, follower);
        if (has_breaker(dry, piece.data, piece.size, 0)) continue;

        struct logit_edit *edit = logit_edits_at(&dry->edits, follower);
        if (!edit) return NULL;
        /* The penalty stays finite, so that a token which a grammar demands can still be drawn. */
        const double penalty = settings->multiplier * pow(settings->base, (double)(length - settings->allowed_length));
        const float offset = (float)-fmax(fmin(penalty, sqrtf(FLT_MAX)), -sqrtf(FLT_MAX));
        if (fabsf(offset) > fabsf(edit->offset)) edit->offset = offset;
    }
    return &dry->edits;
}

static void dry_reset(void *state) {
    struct dry *dry = state;
    dry->history.size = dry->run.n_tokens = dry->run.tail_size = 0;
}

static bool dry_copy(void *copy_state, const void *state) {
    struct dry *copy = copy_state;
    const struct dry *dry = state;
    copy->settings = dry->settings;
    copy->run = dry->run;
    copy->breakers = ggml_heap_copy(dry->breakers, dry->settings.breakers_size);
    return copy->breakers && history_copy(&copy->history, &dry->history);
}

static void dry_release(void *state) {
    struct dry *dry = state;
    free(dry->breakers);
    free(dry->history.buffer);
    free(dry->matches);
    free(dry->edits.items);
}

static bool store_breakers(struct dry *dry, const char **breakers, size_t count) {
    size_t capacity = 0, *used = &dry->settings.breakers_size;
    for (size_t i = 0; breakers && i < count; i++) {
        const size_t size = breakers[i] ? strlen(breakers[i]) : 0;
        if (size == 0) continue;
        if (size > MAX_BREAKER_SIZE) {
            return ggml_set_error(GGML_ERROR_LIMIT, "DRY: a breaker is longer than %d bytes", MAX_BREAKER_SIZE);
        }
        if (!GGML_RESERVE(dry->breakers, capacity, *used + size + 1)) return false;
        memcpy(dry->breakers + *used, breakers[i], size + 1);
        *used += size + 1;
    }
    return true;
}

struct llama_sampler *llama_sampler_init_dry(const struct llama_vocab *vocab, int32_t n_ctx_train, float dry_multiplier,
                                             float dry_base, int32_t dry_allowed_length, int32_t dry_penalty_last_n,
                                             const char **seq_breakers, size_t num_breakers) {
    static const struct sampler_kind kind = {.name = "dry",
                                             .state_size = sizeof(struct dry),
                                             .edits = dry_edits,
                                             .accept = dry_accept,
                                             .reset = dry_reset,
                                             .copy = dry_copy,
                                             .release = dry_release};
    const int32_t window = dry_penalty_last_n < 0 ? n_ctx_train : dry_penalty_last_n;
    if (dry_multiplier == 0 || !(dry_base >= 1) || window <= 0) return builtin_create(&kind, NULL, true);
    if (!vocab) {
        ggml_set_error(GGML_ERROR_INVALID, "DRY needs a vocabulary");
        return NULL;
    }
    struct dry dry = {.settings = {vocab, dry_multiplier, dry_base, (size_t)GGML_MAX(dry_allowed_length, 1), 0},
                      .history.limit = (size_t)window};
    if (store_breakers(&dry, seq_breakers, num_breakers)) return builtin_create(&kind, &dry, false);
    dry_release(&dry);
    return NULL;
}
