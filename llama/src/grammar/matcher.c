#include "grammar/matcher.h"

#include "grammar/derive.h"
#include "grammar/gbnf.h"
#include "grammar/plain_text.h"

#include <stdlib.h>
#include <string.h>

static bool start(struct grammar_matcher *matcher) {
    const struct terms *terms = &matcher->automaton.terms;
    for (size_t id = 0; id < terms->n_permanent; id++)
        matcher->has_token_terminals |= terms->all[id].kind == KIND_TOKEN || terms->all[id].kind == KIND_OTHER_TOKEN;
    matcher->tries = vocab_piece_tries(matcher->vocab);
    if (matcher->tries) matcher->path = ggml_heap_alloc(matcher->tries->longest + 1, sizeof *matcher->path);
    return matcher->path && automaton_start(&matcher->automaton);
}

bool grammar_matcher_init(struct grammar_matcher *matcher, const struct llama_vocab *vocab, const char *gbnf,
                          const char *root_name) {
    struct terms *terms = &matcher->automaton.terms;
    if (!terms_init(terms) || !gbnf_parse(terms, vocab, gbnf, root_name, &matcher->root)) return false;
    matcher->vocab = vocab;
    matcher->remaining = matcher->root;
    return start(matcher);
}

bool grammar_matcher_copy(struct grammar_matcher *copy, const struct grammar_matcher *matcher) {
    *copy = (struct grammar_matcher){.vocab = matcher->vocab, .root = matcher->root, .remaining = matcher->remaining};
    return terms_copy(&copy->automaton.terms, &matcher->automaton.terms) && start(copy);
}

void grammar_matcher_free(struct grammar_matcher *matcher) {
    automaton_free(&matcher->automaton);
    free(matcher->path);
}

static void allow_by_walking(struct grammar_matcher *matcher, const struct piece_trie *trie, state_id state,
                             uint64_t *mask) {
    state_id *path = matcher->path;
    path[0] = state;
    for (size_t i = 0; i < trie->n_nodes;) {
        const struct piece_node node = trie->nodes[i];
        const state_id next = automaton_step(&matcher->automaton, path[node.depth], node.byte);
        if (next == STATE_DEAD) {
            i = node.after_subtree;
            continue;
        }
        path[node.depth + 1] = next;
        token_set_add(mask, node.token);
        i++;
    }
}

struct terminal_mask {
    const struct piece_tries *tries;
    uint64_t *mask;
};

static void allow_terminal(void *context, const struct term *terminal) {
    const struct terminal_mask *target = context;
    if (terminal->kind == KIND_TOKEN) {
        token_set_add(target->mask, terminal->min);
        return;
    }
    for (size_t i = 0; i < target->tries->n_words; i++) {
        const uint64_t excepted = i == terminal->min / 64 ? UINT64_C(1) << terminal->min % 64 : 0;
        target->mask[i] |= target->tries->continuing[i] & ~excepted;
    }
}

static void fill_mask(struct grammar_matcher *matcher, state_id state, uint64_t *mask) {
    const struct piece_tries *tries = matcher->tries;
    struct terms *terms = &matcher->automaton.terms;
    const int reach = plain_text_reach(&matcher->automaton, state);
    if (reach == REACH_UNEVEN) {
        allow_by_walking(matcher, &tries->plain, state, mask);
    } else {
        memcpy(mask, tries->plain_up_to + reach * tries->n_words, tries->n_words * sizeof *mask);
    }
    allow_by_walking(matcher, &tries->other, state, mask);
    if (matcher->has_token_terminals)
        visit_token_terminals(terms, matcher->remaining, allow_terminal, &(struct terminal_mask){tries, mask});
    for (size_t i = 0; terms->all[matcher->remaining].nullable && i < tries->n_words; i++) mask[i] |= tries->ending[i];
}

static bool check_some_allowed(const uint64_t *mask, size_t n_words) {
    for (size_t i = 0; i < n_words; i++) {
        if (mask[i]) return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "no token of the vocabulary continues the grammar");
}

const uint64_t *grammar_matcher_mask(struct grammar_matcher *matcher) {
    struct automaton *automaton = &matcher->automaton;
    matcher->remaining = automaton_tidy(automaton, matcher->remaining);
    const state_id state = automaton_state(automaton, matcher->remaining);
    if (automaton->states[state].mask) return automaton->states[state].mask;

    const size_t n_words = matcher->tries->n_words;
    uint64_t *mask = ggml_heap_alloc(n_words + 1, sizeof *mask); /* the extra word takes the nodes without a token */
    if (mask) fill_mask(matcher, state, mask);
    if (!mask || automaton->terms.failed || !check_some_allowed(mask, n_words)) {
        free(mask);
        return NULL;
    }
    automaton->mask_bytes += n_words * sizeof *mask;
    return automaton->states[state].mask = mask;
}

static term_id after_bytes(struct grammar_matcher *matcher, struct vocab_bytes bytes, size_t n_skipped) {
    struct automaton *automaton = &matcher->automaton;
    state_id state = automaton_state(automaton, matcher->remaining);
    for (size_t i = n_skipped; i < bytes.size; i++) state = automaton_step(automaton, state, (uint8_t)bytes.data[i]);
    return automaton->states[state].term;
}

bool grammar_matcher_accept(struct grammar_matcher *matcher, llama_token token, size_t n_skipped) {
    struct terms *terms = &matcher->automaton.terms;
    matcher->remaining = automaton_tidy(&matcher->automaton, matcher->remaining);
    if (token_set_has(matcher->tries->ending, token) && terms->all[matcher->remaining].nullable) return true;

    const struct vocab_bytes bytes = vocab_token_bytes(matcher->vocab, token);
    term_id next = bytes.size ? after_bytes(matcher, bytes, n_skipped) : TERM_NOTHING;
    if (matcher->has_token_terminals && n_skipped == 0) {
        const term_id as_token = derive_by_token(terms, matcher->remaining, token);
        /* The mask lets a control token in only as a token, so that reading comes first. */
        const bool is_text = as_token == TERM_NOTHING || !llama_vocab_is_control(matcher->vocab, token);
        next = term_either(terms, as_token, is_text ? next : TERM_NOTHING);
    }
    if (terms->failed) return false;
    if (next == TERM_NOTHING) {
        return ggml_set_error(GGML_ERROR_INVALID, "the grammar does not allow the token %d ('%s') here", token,
                              llama_vocab_get_text(matcher->vocab, token));
    }
    matcher->remaining = next;
    return true;
}
