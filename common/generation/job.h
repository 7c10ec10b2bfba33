/* One request's progress: what it needs evaluated, and what becomes of its logits. generator.c schedules these. */
#pragma once

#include "drafting/drafter.h"
#include "generation/generation.h"
#include "generation/slots.h"
#include "generation/stops.h"
#include "util/utf8_stream.h"

/* What generations share. */
struct workplace {
    const struct llama_vocab *vocab;
    struct slots slots;
    size_t capacity; /* of one sequence */
    size_t n_pages;
    size_t source_capacity;   /* of an encoder-decoder's prompt; otherwise 0 */
    llama_token start_token;  /* of its reply */
    struct generation *queue; /* the unfinished ones, oldest first */
};

/* A prompt and the reply so far. The slot, while it has one, holds a start of these tokens. */
struct lane {
    struct tokens tokens;
    struct tokens source; /* an encoder-decoder's prompt; `tokens` then begin with the start token */
    bool is_encoded;      /* the slot has that source */
    size_t n_keep;
    struct slot *slot;
    int32_t output_index; /* of its logits in the current batch, or -1 */
};

enum { LANE_MAIN, LANE_GUIDANCE, MAX_LANES };

struct generation {
    struct workplace *workplace;
    struct generation *next;
    struct lane lanes[MAX_LANES];
    size_t n_lanes;

    struct sampler *sampler;
    int32_t max_tokens;
    size_t chances_per_token;
    bool special, context_shift, no_reuse;
    struct slot *pinned;           /* optional: where its main lane must run */
    struct draft draft;            /* follows the main lane's last token in the current batch */
    struct text piece, characters; /* scratch */
    struct utf8_stream utf8;
    struct stops stops;

    int64_t started_us; /* 0 until it first runs */
    struct generation_output output;
};

struct generation *job_create(struct workplace *workplace, const struct generation_request *request);

static inline bool job_is_running(const struct generation *job) { return job->lanes[LANE_MAIN].slot; }

/* The pages that its tokens fill, if none is shared. */
size_t job_pages(const struct generation *job);

/* Takes a slot per lane, and gives them back. A paused job resumes by evaluating what its slots lost. */
void job_start(struct generation *job);
void job_pause(struct generation *job);

/* How many tokens a draft may have now. */
size_t job_draft_limit(const struct generation *job);

/* Samples from the batch just decoded, for as long as that confirms the draft. A job that this finishes leaves the
 * queue. */
void job_advance(struct generation *job, struct llama_context *ctx);
