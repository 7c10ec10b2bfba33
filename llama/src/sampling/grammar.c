/* The sampler that keeps a text within a grammar. */
#include "grammar/matcher.h"
#include "grammar/triggers.h"
#include "sampling/builtin.h"

#include <math.h>

struct grammar {
    struct grammar_matcher matcher;
    struct triggers triggers;
    bool lazy, asleep;
};

static bool grammar_apply(void *state, llama_token_data_array *candidates) {
    struct grammar *grammar = state;
    if (grammar->asleep) return true;
    const uint64_t *mask = grammar_matcher_mask(&grammar->matcher);
    if (!mask) return false;
    const uint32_t n_vocab = (uint32_t)llama_vocab_n_tokens(grammar->matcher.vocab);
    for (llama_token_data *item = candidates->data; item < candidates->data + candidates->size; item++) {
        if ((uint32_t)item->id >= n_vocab || !token_set_has(mask, item->id)) item->logit = -INFINITY;
    }
    candidates->sorted = false;
    return true;
}

/* Nearly all of a word's tokens are allowed or nearly none, so it does the common thing and then mends the rest. */
static void mask_word(uint64_t allowed, const float *logits, float *masked) {
    if (allowed && __builtin_popcountll(allowed) > 32) {
        if (masked != logits) memcpy(masked, logits, 64 * sizeof *masked);
        for (uint64_t bits = ~allowed; bits; bits &= bits - 1) masked[__builtin_ctzll(bits)] = -INFINITY;
        return;
    }
    float kept[64];
    for (uint64_t bits = allowed; bits; bits &= bits - 1) kept[__builtin_ctzll(bits)] = logits[__builtin_ctzll(bits)];
    for (size_t i = 0; i < 64; i++) masked[i] = -INFINITY;
    for (uint64_t bits = allowed; bits; bits &= bits - 1) masked[__builtin_ctzll(bits)] = kept[__builtin_ctzll(bits)];
}

static bool grammar_mask_row(void *state, const float *logits, float *masked, size_t n_vocab) {
    struct grammar *grammar = state;
    if (grammar->asleep) {
        memmove(masked, logits, n_vocab * sizeof *masked);
        return true;
    }
    const uint64_t *mask = grammar_matcher_mask(&grammar->matcher);
    if (!mask) return false;
    const size_t n_known = GGML_MIN(n_vocab, (size_t)llama_vocab_n_tokens(grammar->matcher.vocab));
    size_t at = 0;
    for (; at + 64 <= n_known; at += 64) mask_word(mask[at / 64], logits + at, masked + at);
    for (; at < n_vocab; at++) masked[at] = at < n_known && token_set_has(mask, at) ? logits[at] : -INFINITY;
    return true;
}

static bool grammar_accept(void *state, llama_token token) {
    struct grammar *grammar = state;
    if (!llama_vocab_get_text(grammar->matcher.vocab, token)) return false;
    if (!grammar->asleep) return grammar_matcher_accept(&grammar->matcher, token, 0);

    struct triggers *triggers = &grammar->triggers;
    struct awakening awakening;
    if (!triggers_watch(triggers, grammar->matcher.vocab, token, &awakening)) return false;
    grammar->asleep = awakening.count == 0;
    for (size_t i = triggers->n_seen - awakening.count; i < triggers->n_seen; i++, awakening.n_skipped = 0) {
        if (!grammar_matcher_accept(&grammar->matcher, triggers->seen[i], awakening.n_skipped)) return false;
    }
    return true;
}

static void grammar_reset(void *state) {
    struct grammar *grammar = state;
    grammar->matcher.remaining = grammar->matcher.root;
    grammar->asleep = grammar->lazy;
    triggers_reset(&grammar->triggers);
}

static bool grammar_copy(void *copy_state, const void *state) {
    struct grammar *copy = copy_state;
    const struct grammar *grammar = state;
    copy->lazy = grammar->lazy;
    copy->asleep = grammar->asleep;
    return grammar_matcher_copy(&copy->matcher, &grammar->matcher) &&
           triggers_copy(&copy->triggers, &grammar->triggers);
}

static void grammar_release(void *state) {
    struct grammar *grammar = state;
    grammar_matcher_free(&grammar->matcher);
    triggers_free(&grammar->triggers);
}

static struct llama_sampler *create(const struct llama_vocab *vocab, const char *gbnf, const char *root,
                                    const struct trigger_list *triggers) {
    static const struct sampler_kind kind = {.name = "grammar",
                                             .state_size = sizeof(struct grammar),
                                             .apply = grammar_apply,
                                             .mask_row = grammar_mask_row,
                                             .accept = grammar_accept,
                                             .reset = grammar_reset,
                                             .copy = grammar_copy,
                                             .release = grammar_release};
    if (!gbnf || !*gbnf) return builtin_create(&kind, NULL, true);
    if (!vocab || !root) {
        ggml_set_error(GGML_ERROR_INVALID, "a grammar needs a vocabulary and the name of its root rule");
        return NULL;
    }
    struct grammar grammar = {.lazy = triggers, .asleep = triggers};
    if (grammar_matcher_init(&grammar.matcher, vocab, gbnf, root) &&
        (!triggers || triggers_init(&grammar.triggers, triggers)))
        return builtin_create(&kind, &grammar, false);
    ggml_prefix_error("grammar");
    grammar_release(&grammar);
    return NULL;
}

struct llama_sampler *llama_sampler_init_grammar(const struct llama_vocab *vocab, const char *grammar_str,
                                                 const char *grammar_root) {
    return create(vocab, grammar_str, grammar_root, NULL);
}

struct llama_sampler *llama_sampler_init_grammar_lazy_patterns(const struct llama_vocab *vocab, const char *grammar_str,
                                                               const char *grammar_root, const char **trigger_patterns,
                                                               size_t num_trigger_patterns,
                                                               const llama_token *trigger_tokens,
                                                               size_t num_trigger_tokens) {
    const struct trigger_list list = {trigger_patterns, num_trigger_patterns, false, trigger_tokens,
                                      num_trigger_tokens};
    return create(vocab, grammar_str, grammar_root, &list);
}

struct llama_sampler *llama_sampler_init_grammar_lazy(const struct llama_vocab *vocab, const char *grammar_str,
                                                      const char *grammar_root, const char **trigger_words,
                                                      size_t num_trigger_words, const llama_token *trigger_tokens,
                                                      size_t num_trigger_tokens) {
    const struct trigger_list list = {trigger_words, num_trigger_words, true, trigger_tokens, num_trigger_tokens};
    return create(vocab, grammar_str, grammar_root, &list);
}
