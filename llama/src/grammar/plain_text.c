#include "grammar/plain_text.h"

#include "vocab/piece_tries.h"

enum { REACH_DEAD = -1, REACH_UNSET = -3, MAX_VISITS = 4096, FIRST_TRAILING = 0x80, LAST_TRAILING = 0xBF };

/* The UTF-8 forms of plain characters. Only the second byte's range varies; later bytes take any trailing value. */
static const struct form {
    uint8_t size, first[2], second[2];
} forms[] = {
    {1, {' ', '"' - 1}, {0}},        {1, {'"' + 1, '\\' - 1}, {0}},   {1, {'\\' + 1, '~'}, {0}},
    {2, {0xC2, 0xDF}, {0x80, 0xBF}}, {3, {0xE0, 0xE0}, {0xA0, 0xBF}}, {3, {0xE1, 0xEC}, {0x80, 0xBF}},
    {3, {0xED, 0xED}, {0x80, 0x9F}}, {3, {0xEE, 0xEF}, {0x80, 0xBF}}, {4, {0xF0, 0xF0}, {0x90, 0xBF}},
    {4, {0xF1, 0xF3}, {0x80, 0xBF}}, {4, {0xF4, 0xF4}, {0x80, 0x8F}},
};

struct search {
    struct automaton *automaton;
    unsigned n_visits;
};

static int reach_of(struct search *search, state_id state, int horizon);

static int combine(int so_far, int reach) { return so_far == REACH_UNSET || so_far == reach ? reach : REACH_UNEVEN; }

/* The reach after any character of this form, from its byte `at` on. */
static int reach_after(struct search *search, state_id state, const struct form *form, size_t at, int horizon) {
    static const uint8_t trailing[] = {FIRST_TRAILING, LAST_TRAILING};
    if (at == form->size || state == STATE_DEAD) return reach_of(search, state, horizon);
    const uint8_t *range = at == 0 ? form->first : at == 1 ? form->second : trailing;
    const uint8_t *classes = search->automaton->byte_class;
    int reach = REACH_UNSET;
    state_id previous = STATE_UNKNOWN;
    for (unsigned byte = range[0]; byte <= range[1] && reach != REACH_UNEVEN; byte++) {
        if (byte > range[0] && classes[byte] == classes[byte - 1]) continue;
        const state_id next = automaton_step(search->automaton, state, byte);
        if (next != previous) reach = combine(reach, reach_after(search, next, form, at + 1, horizon));
        previous = next;
    }
    return reach;
}

static int reach_of(struct search *search, state_id state, int horizon) {
    if (state == STATE_DEAD) return REACH_DEAD;
    const struct state known = search->automaton->states[state];
    if (horizon == 0) return 0;
    if (known.reach < known.reach_horizon || horizon <= known.reach_horizon) return GGML_MIN(known.reach, horizon);
    if (++search->n_visits > MAX_VISITS) return REACH_UNEVEN;

    int reach = REACH_UNSET;
    for (size_t i = 0; i < GGML_COUNTOF(forms) && reach != REACH_UNEVEN; i++)
        reach = combine(reach, reach_after(search, state, &forms[i], 0, horizon - 1));
    reach += reach != REACH_UNEVEN;
    search->automaton->states[state].reach = (int8_t)reach;
    search->automaton->states[state].reach_horizon = (int8_t)horizon;
    return reach;
}

int plain_text_reach(struct automaton *automaton, state_id state) {
    const int reach = reach_of(&(struct search){automaton, 0}, state, MAX_PLAIN_LENGTH);
    return reach == REACH_DEAD ? 0 : reach;
}
