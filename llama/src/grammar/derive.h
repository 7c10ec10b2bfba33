/* Derivatives: what remains of a term after one byte or one token. A pass visits each term once and results are shared,
 * so the cost is polynomial however ambiguous the grammar is. */
#pragma once

#include "grammar/terms.h"

/* Which bytes have the same derivative as the one asked for: those from `low` to `high`. */
struct byte_span {
    uint32_t low, high;
};

term_id derive_by_byte(struct terms *terms, term_id term, uint8_t byte, struct byte_span *alike);

/* Only token terminals match. */
term_id derive_by_token(struct terms *terms, term_id term, llama_token token);

/* Calls `visit` for each token terminal that `term` can start with. */
typedef void terminal_visitor(void *context, const struct term *terminal);
void visit_token_terminals(struct terms *terms, term_id term, terminal_visitor *visit, void *context);
