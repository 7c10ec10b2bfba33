#include "schema/dfa.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_WORK = 1 << 24 };

/* A state is the set of nodes that a text leads to. It lists only those that wait for a character or for the end. */
struct builder {
    struct dfa *dfa;
    const struct nfa *nfa;
    json_t *numbers; /* from a sorted set's bytes to its state, in order of discovery */
    uint32_t *reached, *pending, *marks, *members;
    size_t n_reached;
    uint32_t round;
    size_t work;
};

static int compare_numbers(const void *a, const void *b) {
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static bool cut_alphabet(struct dfa *dfa, const struct nfa *nfa) {
    static const uint32_t fixed[] = {0, HIGH_SURROGATES, AFTER_SURROGATES, LAST_CODE + 1};
    size_t count = GGML_COUNTOF(fixed);
    for (size_t i = 0; i < nfa->n_sets; i++) count += 2 * nfa->sets[i].count;
    uint32_t *cuts = dfa->cuts = ggml_heap_alloc(count, sizeof *cuts);
    if (!cuts) return false;
    memcpy(cuts, fixed, sizeof fixed);
    count = GGML_COUNTOF(fixed);
    for (size_t i = 0; i < nfa->n_sets; i++) {
        for (size_t j = 0; j < nfa->sets[i].count; j++) {
            cuts[count++] = nfa->sets[i].ranges[j].low;
            cuts[count++] = nfa->sets[i].ranges[j].high + 1;
        }
    }
    qsort(cuts, count, sizeof *cuts, compare_numbers);
    for (size_t i = 1; i < count; i++) {
        if (cuts[i] != cuts[dfa->n_symbols]) cuts[++dfa->n_symbols] = cuts[i];
    }
    return true;
}

static void start_round(struct builder *builder) {
    builder->round++;
    builder->n_reached = 0;
}

static void reach(struct builder *builder, uint32_t from, bool at_start, bool at_end) {
    size_t n_pending = 0;
    builder->pending[n_pending++] = from;
    while (n_pending) {
        const uint32_t index = builder->pending[--n_pending];
        if (builder->marks[index] == builder->round) continue;
        builder->marks[index] = builder->round;
        builder->work++;
        const struct nfa_node *node = &builder->nfa->nodes[index];
        if (node->kind == NFA_FORK) builder->pending[n_pending++] = node->other;
        if (node->kind == NFA_FORK || (node->kind == NFA_AT_START && at_start) ||
            (node->kind == NFA_AT_END && at_end)) {
            builder->pending[n_pending++] = node->next;
        } else if (node->kind != NFA_AT_START) {
            builder->reached[builder->n_reached++] = index;
        }
    }
}

/* The start is keyed apart from any later state with the same nodes, because ^ holds only there. */
static bool find_state(struct builder *builder, uint32_t *state) {
    struct dfa *dfa = builder->dfa;
    qsort(builder->reached, builder->n_reached, sizeof *builder->reached, compare_numbers);
    const char *key = (const char *)builder->reached;
    const size_t size = builder->n_reached * sizeof *builder->reached + (dfa->n_states == 0);
    const json_t *known = json_object_getn(builder->numbers, key, size);
    *state = known ? (uint32_t)json_integer_value(known) : dfa->n_states;
    if (++builder->work > MAX_WORK || *state == MAX_DFA_STATES)
        return ggml_set_error(GGML_ERROR_LIMIT, "its automaton is too large");
    if (known) return true;
    dfa->n_states++;
    return json_object_setn_new_nocheck(builder->numbers, key, size, json_integer(*state)) == 0 ||
           ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
}

static bool accepts(struct builder *builder, size_t n_members, bool at_start) {
    start_round(builder);
    for (size_t i = 0; i < n_members; i++) reach(builder, builder->members[i], at_start, true);
    size_t n_met = 0;
    for (size_t i = 0; i < builder->n_reached; i++) {
        const enum nfa_kind kind = builder->nfa->nodes[builder->reached[i]].kind;
        if (kind == NFA_FORBIDDEN) return false;
        n_met += kind == NFA_REQUIRED;
    }
    return n_met == builder->nfa->n_required;
}

static bool expand(struct builder *builder, size_t state, size_t n_members) {
    struct dfa *dfa = builder->dfa;
    if (!GGML_RESERVE(dfa->accepts, dfa->accepts_capacity, state + 1) ||
        !GGML_RESERVE(dfa->next, dfa->next_capacity, (state + 1) * dfa->n_symbols))
        return false;
    dfa->accepts[state] = accepts(builder, n_members, state == 0);
    for (size_t symbol = 0; symbol < dfa->n_symbols; symbol++) {
        start_round(builder);
        builder->work += n_members;
        for (size_t i = 0; i < n_members; i++) {
            const struct nfa_node *node = &builder->nfa->nodes[builder->members[i]];
            if (node->kind == NFA_CHARACTER && charset_has(&builder->nfa->sets[node->other], dfa->cuts[symbol]))
                reach(builder, node->next, false, false);
        }
        if (!find_state(builder, &dfa->next[state * dfa->n_symbols + symbol])) return false;
    }
    return true;
}

static bool explore(struct builder *builder) {
    uint32_t start;
    start_round(builder);
    for (size_t i = 0; i < builder->nfa->n_starts; i++) reach(builder, builder->nfa->starts[i], true, false);
    if (!find_state(builder, &start)) return false;
    size_t state = 0;
    for (void *at = json_object_iter(builder->numbers); at; at = json_object_iter_next(builder->numbers, at)) {
        const size_t n_members = json_object_iter_key_len(at) / sizeof *builder->members;
        memcpy(builder->members, json_object_iter_key(at), n_members * sizeof *builder->members);
        if (!expand(builder, state++, n_members)) return false;
    }
    return true;
}

bool dfa_build(struct dfa *dfa, const struct nfa *nfa) {
    const size_t n = nfa->n_nodes + 1;
    uint32_t *lists = ggml_heap_alloc(4 * n, sizeof *lists);
    if (!lists) return false;
    struct builder builder = {dfa, nfa, json_object(), lists, lists + n, lists + 2 * n, lists + 3 * n, 0, 0, 0};
    const bool ok = cut_alphabet(dfa, nfa) && explore(&builder);
    json_decref(builder.numbers);
    free(lists);
    return ok;
}

void dfa_free(struct dfa *dfa) {
    free(dfa->cuts);
    free(dfa->next);
    free(dfa->accepts);
}

bool dfa_accepts(const struct dfa *dfa, const char *text, size_t size) {
    uint32_t state = 0;
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t code;
        at += utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &code);
        size_t symbol = 0;
        while (dfa->cuts[symbol + 1] <= (uint32_t)code) symbol++;
        state = dfa->next[state * dfa->n_symbols + symbol];
    }
    return dfa->accepts[state];
}
