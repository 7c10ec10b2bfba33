#include "schema/regex.h"

#include "schema/regex_class.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GROUP_DEPTH = 128, UNBOUNDED = INT32_MAX, NO_PART = 0 };

enum part_kind { PART_STEP, PART_SEQUENCE, PART_CHOICE, PART_REPEAT };

/* A list of children runs from the last to the first, as the automaton is built. */
struct part {
    enum part_kind kind;
    uint32_t last_child, previous;
    enum nfa_kind step;
    uint32_t set, min, max;
};

struct parser {
    struct nfa *nfa;
    const char *at;
    struct part *parts; /* from index 1 */
    size_t n_parts, capacity;
};

static uint32_t fail(struct parser *parser, enum ggml_error_kind kind, const char *reason) {
    if (!parser->nfa->failed) ggml_set_error(kind, "%s", reason);
    parser->nfa->failed = true;
    return NO_PART;
}

static uint32_t add_part(struct parser *parser, struct part part) {
    parser->nfa->failed = parser->nfa->failed || !GGML_RESERVE(parser->parts, parser->capacity, parser->n_parts + 2);
    if (parser->nfa->failed) return NO_PART;
    parser->parts[++parser->n_parts] = part;
    return parser->n_parts;
}

static uint32_t append(struct parser *parser, uint32_t last, uint32_t part) {
    if (part != NO_PART) parser->parts[part].previous = last;
    return part;
}

static bool take(struct parser *parser, const char *text) {
    if (strncmp(parser->at, text, strlen(text)) != 0) return false;
    parser->at += strlen(text);
    return true;
}

static uint32_t read_choice(struct parser *parser, unsigned depth);

static uint32_t read_group(struct parser *parser, unsigned depth) {
    if (depth == MAX_GROUP_DEPTH) return fail(parser, GGML_ERROR_LIMIT, "groups nest over 128 deep");
    if (!take(parser, "?:") && take(parser, "?")) {
        const bool named = (take(parser, "<") || take(parser, "P<")) && !strchr("=!", *parser->at);
        if (!named) return fail(parser, GGML_ERROR_UNSUPPORTED, "look-around and flags are not supported");
        parser->at += strcspn(parser->at, ">");
        take(parser, ">");
    }
    const uint32_t group = read_choice(parser, depth + 1);
    return take(parser, ")") ? group : fail(parser, GGML_ERROR_INVALID, "a ( is never closed");
}

static uint32_t read_atom(struct parser *parser, unsigned depth) {
    if (take(parser, "(")) return read_group(parser, depth);
    if (take(parser, "^")) return add_part(parser, (struct part){.step = NFA_AT_START});
    if (take(parser, "$")) return add_part(parser, (struct part){.step = NFA_AT_END});
    if (strchr("*+?", *parser->at)) return fail(parser, GGML_ERROR_INVALID, "a quantifier has nothing to repeat");
    struct charset set = {0};
    parser->nfa->failed |= !regex_read_class(&parser->at, &set);
    return add_part(parser, (struct part){.step = NFA_CHARACTER, .set = nfa_add_set(parser->nfa, set)});
}

static uint32_t read_count(char **at) {
    const unsigned long count = strtoul(*at, at, 10);
    return GGML_MIN(count, MAX_NFA_NODES);
}

/* A brace that starts no count is an ordinary character. */
static bool take_quantifier(struct parser *parser, struct part *repeat) {
    const char mark = *parser->at;
    if (take(parser, "*") || take(parser, "+") || take(parser, "?")) {
        repeat->min = mark == '+';
        repeat->max = mark == '?' ? 1 : UNBOUNDED;
        return true;
    }
    if (mark != '{' || !isdigit((uint8_t)parser->at[1])) return false;
    char *at = (char *)parser->at + 1;
    repeat->min = repeat->max = read_count(&at);
    if (*at == ',') repeat->max = isdigit((uint8_t) * ++at) ? read_count(&at) : UNBOUNDED;
    if (*at != '}') return false;
    parser->at = at + 1;
    return true;
}

static uint32_t read_item(struct parser *parser, unsigned depth) {
    struct part repeat = {.kind = PART_REPEAT, .last_child = read_atom(parser, depth)};
    if (parser->nfa->failed || !take_quantifier(parser, &repeat)) return repeat.last_child;
    take(parser, "?"); /* laziness changes which match is found, not whether one is */
    if (repeat.max < repeat.min) return fail(parser, GGML_ERROR_INVALID, "an upper count is below the lower");
    return add_part(parser, repeat);
}

static uint32_t read_choice(struct parser *parser, unsigned depth) {
    uint32_t option = NO_PART;
    do {
        uint32_t item = NO_PART;
        while (!parser->nfa->failed && !strchr("|)", *parser->at))
            item = append(parser, item, read_item(parser, depth));
        option = append(parser, option, add_part(parser, (struct part){.kind = PART_SEQUENCE, .last_child = item}));
    } while (!parser->nfa->failed && take(parser, "|"));
    return add_part(parser, (struct part){.kind = PART_CHOICE, .last_child = option});
}

static uint32_t build(const struct parser *parser, uint32_t index, uint32_t next);

static uint32_t build_repeat(const struct parser *parser, const struct part *part, uint32_t next) {
    struct nfa *nfa = parser->nfa;
    uint32_t node = next;
    if (part->max == UNBOUNDED) {
        node = nfa_add_node(nfa, NFA_FORK, next, 0);
        const uint32_t body = build(parser, part->last_child, node);
        if (!nfa->failed) nfa->nodes[node].other = body;
    }
    for (uint32_t i = part->min; part->max != UNBOUNDED && i < part->max && !nfa->failed; i++)
        node = nfa_add_node(nfa, NFA_FORK, next, build(parser, part->last_child, node));
    for (uint32_t i = 0; i < part->min && !nfa->failed; i++) node = build(parser, part->last_child, node);
    return node;
}

/* Every part adds a node, so the limit on nodes also bounds the time. */
static uint32_t build(const struct parser *parser, uint32_t index, uint32_t next) {
    struct nfa *nfa = parser->nfa;
    const struct part *part = &parser->parts[index];
    if (part->kind == PART_STEP) return nfa_add_node(nfa, part->step, next, part->set);
    uint32_t node = part->kind == PART_REPEAT ? build_repeat(parser, part, next) : next;
    for (uint32_t child = part->last_child; part->kind != PART_REPEAT && child; child = parser->parts[child].previous) {
        const bool is_further_option = part->kind == PART_CHOICE && child != part->last_child;
        node = is_further_option ? nfa_add_node(nfa, NFA_FORK, node, build(parser, child, next))
                                 : build(parser, child, node);
    }
    return node == next ? nfa_add_node(nfa, NFA_FORK, next, next) : node;
}

bool nfa_add_regex(struct nfa *nfa, const char *pattern, enum nfa_kind verdict) {
    struct parser parser = {.nfa = nfa, .at = pattern};
    const uint32_t whole = read_choice(&parser, 0);
    if (*parser.at) fail(&parser, GGML_ERROR_INVALID, "a ) closes nothing");
    if (whole != NO_PART && !nfa->failed) {
        const uint32_t end = nfa_add_anything(nfa, nfa_add_node(nfa, verdict, 0, 0));
        nfa_add_start(nfa, nfa_add_anything(nfa, build(&parser, whole, end)));
    }
    free(parser.parts);
    return !nfa->failed;
}
