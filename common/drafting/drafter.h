/* Guesses how a text goes on, so that one step can check several tokens. A guess never changes what is sampled. */
#pragma once

#include "drafting/options.h"
#include "util/tokens.h"

/* One text's current guess, and how its earlier ones fared. Zero-initialise it. */
struct draft {
    llama_token tokens[MAX_DRAFT];
    size_t size;
    bool from_model;

    size_t lookup_doubt;      /* how much longer than usual a match must be */
    size_t model_length;      /* that it has earned, beyond the first few */
    size_t pause, next_pause; /* steps without the model */
};

struct drafter;

/* Loads the draft model, if one is named, for the sequences of `target`. */
struct drafter *drafter_create(const struct draft_options *options, struct llama_context *target);
void drafter_free(struct drafter *drafter);

/* Fills `draft` with up to `limit` tokens, or none. `n_rivals` texts are drafted for in this step, this one included.
 */
void drafter_propose(struct drafter *drafter, const struct tokens *text, size_t limit, size_t n_rivals,
                     struct draft *draft);

/* Reports how many of its tokens were right, and empties it. */
void draft_settle(struct draft *draft, size_t n_accepted);
