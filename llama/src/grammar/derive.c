#include "grammar/derive.h"

struct pass {
    struct terms *terms;
    bool by_byte;
    uint32_t symbol;
    struct byte_span alike;
    terminal_visitor *visit;
    void *context;
    unsigned depth;
};

static term_id derive(struct pass *pass, term_id id);

static bool matches_byte(struct pass *pass, const struct term *term) {
    struct byte_span *alike = &pass->alike;
    if (pass->symbol < term->min) {
        alike->high = GGML_MIN(alike->high, term->min - 1);
        return false;
    }
    if (pass->symbol > term->max) {
        alike->low = GGML_MAX(alike->low, term->max + 1);
        return false;
    }
    *alike = (struct byte_span){GGML_MAX(alike->low, term->min), GGML_MIN(alike->high, term->max)};
    return true;
}

static bool matches_token(struct pass *pass, const struct term *term) {
    if (pass->visit) pass->visit(pass->context, term);
    return !pass->visit && (term->min == pass->symbol) == (term->kind == KIND_TOKEN);
}

static term_id derive_choice(struct pass *pass, term_id list) {
    struct terms *terms = pass->terms;
    const size_t first_option = terms->n_options;
    for (; terms->all[list].kind == KIND_CHOICE; list = terms->all[list].rest)
        terms_add_option(terms, derive(pass, terms->all[list].first));
    terms_add_option(terms, derive(pass, list));
    return term_choice(terms, first_option);
}

static term_id derive_anew(struct pass *pass, term_id id) {
    struct terms *terms = pass->terms;
    const struct term term = terms->all[id];
    switch (term.kind) {
    case KIND_BYTES: return pass->by_byte && matches_byte(pass, &term) ? TERM_EMPTY : TERM_NOTHING;
    case KIND_TOKEN:
    case KIND_OTHER_TOKEN: return !pass->by_byte && matches_token(pass, &term) ? TERM_EMPTY : TERM_NOTHING;
    case KIND_RULE: return derive(pass, terms->rules[term.min]);
    case KIND_CHOICE: return derive_choice(pass, id);
    case KIND_SEQUENCE: {
        /* In this order the new option is the latest term, which joins a long choice at no cost. */
        const term_id beyond = terms->all[term.first].nullable ? derive(pass, term.rest) : TERM_NOTHING;
        return term_either(terms, term_sequence(terms, derive(pass, term.first), term.rest), beyond);
    }
    case KIND_REPEAT: {
        const term_id body = derive(pass, term.first);
        if (body == TERM_NOTHING) return TERM_NOTHING;
        const uint32_t max = term.max - (term.max != REPEAT_UNBOUNDED);
        return term_sequence(terms, body, term_repeat(terms, term.first, term.min - (term.min != 0), max));
    }
    default: return TERM_NOTHING;
    }
}

static term_id derive(struct pass *pass, term_id id) {
    struct terms *terms = pass->terms;
    if (terms->all[id].derived_at == terms->pass) return terms->all[id].derivative;
    if (pass->depth == MAX_TERM_DEPTH && !terms->failed) {
        ggml_set_error(GGML_ERROR_LIMIT, "the grammar's open alternatives nest over %d deep", MAX_TERM_DEPTH);
        terms->failed = true;
    }
    if (terms->failed) return TERM_NOTHING;
    pass->depth++;
    const term_id derivative = derive_anew(pass, id);
    pass->depth--;
    terms->all[id].derived_at = terms->pass;
    return terms->all[id].derivative = derivative;
}

/* Turns (a b) c into a (b c), so that the next pass need not descend through every open rule. Doing that below the top
 * would undo the sharing between alternatives, and could multiply them. */
static term_id expose_start(struct terms *terms, term_id id) {
    while (terms->all[id].kind == KIND_SEQUENCE && terms->all[terms->all[id].first].kind == KIND_SEQUENCE) {
        const struct term outer = terms->all[id], inner = terms->all[outer.first];
        id = term_sequence(terms, inner.first, term_sequence(terms, inner.rest, outer.rest));
    }
    return id;
}

static term_id run(struct pass *pass, term_id term) {
    pass->terms->pass++;
    return expose_start(pass->terms, derive(pass, term));
}

term_id derive_by_byte(struct terms *terms, term_id term, uint8_t byte, struct byte_span *alike) {
    struct pass pass = {.terms = terms, .by_byte = true, .symbol = byte, .alike = {0, UINT8_MAX}};
    const term_id derivative = run(&pass, term);
    *alike = pass.alike;
    return derivative;
}

term_id derive_by_token(struct terms *terms, term_id term, llama_token token) {
    return run(&(struct pass){.terms = terms, .symbol = (uint32_t)token}, term);
}

void visit_token_terminals(struct terms *terms, term_id term, terminal_visitor *visit, void *context) {
    run(&(struct pass){.terms = terms, .visit = visit, .context = context}, term);
}
