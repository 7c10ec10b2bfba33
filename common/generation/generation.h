/* The generation engine: any number of requests share one context, and each gets the text that it would get alone.
 * A front end submits requests, calls generator_step while it is busy, and reads each generation's growing output.
 * One thread at a time may use a generator and its generations. */
#pragma once

#include "generation/chances.h"
#include "generation/options.h"
#include "sampling/options.h"
#include "util/tokens.h"

/* Nothing in it need outlive generator_submit. */
struct generation_request {
    const struct tokens *prompt;
    const struct tokens *negative_prompt; /* optional: for classifier-free guidance, which takes a second sequence */
    const struct sampling_options *sampling;
    const char *const *stops; /* the text ends before the first of these to be completed */
    size_t n_stops;
    int32_t max_tokens; /* negative means no limit */
    bool special;       /* spell out control tokens, other than the one that ends generation */
    bool context_shift; /* when the context is full, forget the older half of it and carry on */
    bool no_reuse;      /* evaluate the whole prompt, whatever is kept */
    bool is_pinned;     /* run in `slot`, which must exist, and wait for it if need be */
    size_t slot;
    int32_t n_keep;           /* the prompt tokens that a shift keeps; negative means all */
    size_t chances_per_token; /* 0 records none; otherwise the sampled token and that many less one of the likeliest */
};

enum generation_state {
    GENERATION_UNFINISHED,
    GENERATION_ENDED, /* by the model */
    GENERATION_STOPPED,
    GENERATION_MAX_TOKENS,
    GENERATION_CONTEXT_FULL,
    GENERATION_CANCELLED,
    GENERATION_FAILED,
};

struct generation_output {
    enum generation_state state;
    struct text text;        /* valid UTF-8 that only grows; what may be the start of a stop string is held back */
    struct tokens tokens;    /* all that were sampled */
    struct chances chances;  /* a row for each of them, if asked for */
    size_t stop_index;       /* which stop string, if GENERATION_STOPPED */
    struct ggml_error error; /* if GENERATION_FAILED */

    bool has_started;
    uint32_t seed;
    size_t n_prompt;
    size_t n_reused; /* prompt tokens that the memory already held */
    size_t n_drafted, n_draft_accepted;
    size_t slot;                 /* where it ran last: see kept.h */
    int64_t prompt_us, reply_us; /* until the first token, and from then on */
};

struct generator;
struct generation;

/* Takes over the memory of `ctx`, which must outlive it. The context's n_seq_max caps the running sequences. */
struct generator *generator_create(struct llama_context *ctx, const struct generator_options *options);

/* Free its generations first. */
void generator_free(struct generator *generator);

/* The most tokens that one sequence can hold. */
size_t generator_capacity(const struct generator *generator);

/* Queues a request. Returns NULL for a prompt that is empty or too long, or for bad sampling options. */
struct generation *generator_submit(struct generator *generator, const struct generation_request *request);

bool generator_is_busy(const struct generator *generator);

/* Evaluates one batch: a token and a draft of each running reply, and a chunk of waiting prompts. When memory runs
 * short, the newest generations wait. If evaluating fails or is aborted, every generation stays able to continue. */
bool generator_step(struct generator *generator);

const struct generation_output *generation_output(const struct generation *generation);

/* Ends an unfinished generation at once. What it evaluated stays for later requests to reuse. */
void generation_cancel(struct generation *generation);

/* Cancels it if need be. */
void generation_free(struct generation *generation);
