#include "generation/job.h"

#include <stdlib.h>

#include "util/batch.h"

enum { DECODE_NO_ROOM = 1 };

struct generator {
    struct llama_context *ctx;
    struct workplace workplace;
    struct llama_batch batch;
    size_t n_batch;
    size_t prompt_chunk; /* the prompt tokens of one step: few enough that running replies do not stall */
};

struct generator *generator_create(struct llama_context *ctx) {
    struct generator *generator = ggml_heap_alloc(1, sizeof *generator);
    if (!generator) return NULL;
    const struct llama_model *model = llama_get_model(ctx);
    llama_memory_t memory = llama_get_memory(ctx);
    /* Positions that cannot shift come from a table, which ends at the trained length. */
    const size_t n_positions = llama_memory_can_shift(memory) ? SIZE_MAX : (size_t)llama_model_n_ctx_train(model);
    *generator = (struct generator){
        .ctx = ctx,
        .workplace = {.vocab = llama_model_get_vocab(model),
                      .capacity = GGML_MIN(llama_n_ctx_seq(ctx), n_positions),
                      .n_pages = llama_memory_n_pages(memory)},
        .batch = llama_batch_init((int32_t)llama_n_batch(ctx), 0, 1),
        .n_batch = llama_n_batch(ctx),
        .prompt_chunk = llama_n_ubatch(ctx),
    };
    if (generator->batch.token && slots_init(&generator->workplace.slots, ctx)) return generator;
    generator_free(generator);
    return NULL;
}

void generator_free(struct generator *generator) {
    if (!generator) return;
    slots_free(&generator->workplace.slots);
    llama_batch_free(generator->batch);
    free(generator);
}

size_t generator_capacity(const struct generator *generator) { return generator->workplace.capacity; }

bool generator_is_busy(const struct generator *generator) { return generator->workplace.queue; }

struct generation *generator_submit(struct generator *generator, const struct generation_request *request) {
    if (request->negative_prompt && generator->n_batch < MAX_LANES) {
        ggml_set_error(GGML_ERROR_INVALID, "guidance needs a batch size of at least 2");
        return NULL;
    }
    struct generation *job = job_create(&generator->workplace, request);
    if (!job || job->output.state != GENERATION_UNFINISHED) return job;
    struct generation **end = &generator->workplace.queue;
    while (*end) end = &(*end)->next;
    return *end = job;
}

/* Starts waiting jobs in order of arrival, so the running ones are always the front of the queue. */
static void admit(struct workplace *workplace) {
    size_t n_pages = 0;
    for (struct generation *job = workplace->queue; job; job = job->next) {
        n_pages += job_pages(job);
        if (job_is_running(job)) continue;
        if (n_pages > workplace->n_pages || workplace->slots.n_busy + job->n_lanes > workplace->slots.count) return;
        job_start(job);
    }
}

static size_t unevaluated(const struct lane *lane) { return lane->tokens.size - lane->slot->held.size; }

static size_t room(const struct generator *generator) { return generator->n_batch - generator->batch.n_tokens; }

static bool add_tokens(struct generator *generator, struct lane *lane, size_t count) {
    struct tokens *held = &lane->slot->held;
    const size_t start = held->size;
    if (!tokens_append(held, lane->tokens.data + start, count)) return false;
    for (size_t at = start; at < held->size; at++) {
        const bool last = at + 1 == lane->tokens.size;
        const int32_t index = batch_add(&generator->batch, held->data[at], (llama_pos)at, lane->slot->id, last);
        if (last) lane->output_index = index;
    }
    return true;
}

/* The lanes' last tokens go in together or not at all, because sampling needs the logits of each. */
static bool add_last_tokens(struct generator *generator, struct generation *job) {
    for (size_t i = 0; i < job->n_lanes; i++) {
        if (unevaluated(&job->lanes[i]) != 1 || room(generator) < job->n_lanes) return true;
    }
    for (size_t i = 0; i < job->n_lanes; i++) {
        if (!add_tokens(generator, &job->lanes[i], 1)) return false;
    }
    return true;
}

static bool add_prompt_chunk(struct generator *generator, struct generation *job, size_t *budget) {
    for (struct lane *lane = job->lanes; lane < job->lanes + job->n_lanes; lane++) {
        if (unevaluated(lane) <= 1) continue;
        const size_t allowed = GGML_MIN(*budget, room(generator)), count = GGML_MIN(unevaluated(lane) - 1, allowed);
        if (count && !add_tokens(generator, lane, count)) return false;
        *budget -= count;
    }
    return add_last_tokens(generator, job);
}

static bool fill_batch(struct generator *generator) {
    struct generation *queue = generator->workplace.queue;
    generator->batch.n_tokens = 0;
    for (struct generation *job = queue; job && job_is_running(job); job = job->next) {
        job->lanes[LANE_MAIN].output_index = -1;
        if (!add_last_tokens(generator, job)) return false;
    }
    size_t budget = generator->prompt_chunk;
    for (struct generation *job = queue; job && job_is_running(job); job = job->next) {
        if (!add_prompt_chunk(generator, job, &budget)) return false;
    }
    return true;
}

/* Gives up what is only kept for reuse, and then the place of the newest job. The oldest always fits alone. */
static bool make_room(struct workplace *workplace) {
    if (slots_evict(&workplace->slots)) return true;
    struct generation *newest = workplace->queue;
    while (newest->next && job_is_running(newest->next)) newest = newest->next;
    if (newest == workplace->queue) return false;
    job_pause(newest);
    return true;
}

/* An aborted batch may have stored a lane's last token without giving its logits. */
static void recover(struct workplace *workplace) {
    slots_forget_unevaluated(&workplace->slots);
    for (struct generation *job = workplace->queue; job && job_is_running(job); job = job->next) {
        for (struct lane *lane = job->lanes; lane < job->lanes + job->n_lanes; lane++) {
            slots_truncate(&workplace->slots, lane->slot, lane->tokens.size - 1);
        }
    }
}

static bool evaluate(struct generator *generator) {
    for (;;) {
        const int32_t status = fill_batch(generator) ? llama_decode(generator->ctx, generator->batch) : -1;
        if (status == 0) return true;
        recover(&generator->workplace);
        if (status != DECODE_NO_ROOM || !make_room(&generator->workplace)) return false;
    }
}

static const float *logits_of(const struct generator *generator, const struct generation *job, size_t lane) {
    return lane < job->n_lanes ? llama_get_logits_ith(generator->ctx, job->lanes[lane].output_index) : NULL;
}

bool generator_step(struct generator *generator) {
    if (!generator_is_busy(generator)) return true;
    admit(&generator->workplace);
    if (!evaluate(generator)) return false;
    for (struct generation *job = generator->workplace.queue, *next; job && job_is_running(job); job = next) {
        next = job->next;
        if (job->lanes[LANE_MAIN].output_index < 0) continue;
        job_advance(job, logits_of(generator, job, LANE_MAIN), logits_of(generator, job, LANE_GUIDANCE));
    }
    return true;
}
