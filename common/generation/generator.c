#include "generation/generator.h"

#include <stdlib.h>

#include "util/batch.h"

enum { DECODE_NO_ROOM = 1 };

/* The prompt tokens of a step in which replies run: enough for full speed, and few enough that they do not stall. */
enum { CHUNK_BESIDE_REPLIES = 64 };

struct generator *generator_create(struct llama_context *ctx, const struct generator_options *options) {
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
        .drafter = drafter_create(&options->draft, ctx),
    };
    size_t archive_limit = options->cache_ram < 0 ? SIZE_MAX : (size_t)options->cache_ram << 20;
    if (llama_model_has_encoder(model) && llama_model_has_decoder(model)) {
        const llama_token start = llama_model_decoder_start_token(model);
        generator->workplace.source_capacity = generator->n_batch;
        generator->workplace.start_token =
            start != LLAMA_TOKEN_NULL ? start : llama_vocab_pad(generator->workplace.vocab);
        archive_limit = 0;
    }
    if (generator->batch.token && generator->drafter && slots_init(&generator->workplace.slots, ctx, archive_limit))
        return generator;
    generator_free(generator);
    return NULL;
}

void generator_free(struct generator *generator) {
    if (!generator) return;
    slots_free(&generator->workplace.slots);
    drafter_free(generator->drafter);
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

/* Whether an older job is about to evaluate a page or more that this one could then share. */
static bool gains_by_waiting(const struct workplace *workplace, const struct generation *job) {
    for (const struct generation *older = workplace->queue; older != job && !job->no_reuse; older = older->next) {
        const struct lane *lane = &older->lanes[LANE_MAIN];
        if (lane->slot->held.size + GGML_PAGE_SLOTS <= count_common_start(&lane->tokens, &job->lanes[LANE_MAIN].tokens))
            return true;
    }
    return false;
}

/* Starts waiting jobs in order of arrival, so the running ones are always the front of the queue. */
static void admit(struct workplace *workplace) {
    size_t n_pages = 0;
    for (struct generation *job = workplace->queue; job; job = job->next) {
        n_pages += job_pages(job);
        if (job_is_running(job)) continue;
        if (n_pages > workplace->n_pages || workplace->slots.n_busy + job->n_lanes > workplace->slots.count) return;
        if (gains_by_waiting(workplace, job) || (job->pinned && job->pinned->busy)) return;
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

static bool add_draft(struct generator *generator, struct generation *job) {
    struct slot *slot = job->lanes[LANE_MAIN].slot;
    job->draft.size = GGML_MIN(job->draft.size, room(generator));
    for (size_t i = 0; i < job->draft.size; i++) {
        batch_add(&generator->batch, job->draft.tokens[i], (llama_pos)slot->held.size, slot->id, true);
        if (!tokens_push(&slot->held, job->draft.tokens[i])) return false;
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
    return add_draft(generator, job);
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
    size_t budget = llama_n_ubatch(generator->ctx);
    if (generator->batch.n_tokens) budget = GGML_MIN(budget, CHUNK_BESIDE_REPLIES);
    for (struct generation *job = queue; job && job_is_running(job); job = job->next) {
        if (job->lanes[LANE_MAIN].output_index < 0 && !add_prompt_chunk(generator, job, &budget)) return false;
    }
    return true;
}

static void propose_drafts(struct generator *generator) {
    const size_t n_busy = generator->workplace.slots.n_busy, share = generator->n_batch / GGML_MAX(n_busy, 1);
    for (struct generation *job = generator->workplace.queue; job && job_is_running(job); job = job->next) {
        const size_t limit = GGML_MIN(job_draft_limit(job), share - (share > 0));
        drafter_propose(generator->drafter, &job->lanes[LANE_MAIN].tokens, limit, n_busy, &job->draft);
    }
}

static bool drop_drafts(struct workplace *workplace) {
    bool dropped = false;
    for (struct generation *job = workplace->queue; job; job = job->next) {
        dropped |= job->draft.size > 0;
        job->draft.size = 0;
    }
    return dropped;
}

/* Gives up what is only kept for reuse, then drafts, and then the newest job. The oldest always fits alone. */
static bool make_room(struct workplace *workplace) {
    if (slots_evict(&workplace->slots) || drop_drafts(workplace)) return true;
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

static bool encode_sources(struct generator *generator) {
    for (struct generation *job = generator->workplace.queue; job && job_is_running(job); job = job->next) {
        for (struct lane *lane = job->lanes; lane < job->lanes + job->n_lanes; lane++) {
            if (!lane->source.size || lane->is_encoded) continue;
            generator->batch.n_tokens = 0;
            for (size_t i = 0; i < lane->source.size; i++)
                batch_add(&generator->batch, lane->source.data[i], (llama_pos)i, lane->slot->id, false);
            lane->is_encoded = llama_encode(generator->ctx, generator->batch) == 0;
            if (!lane->is_encoded) return false;
        }
    }
    return true;
}

bool generator_step(struct generator *generator) {
    if (!generator_is_busy(generator)) return true;
    admit(&generator->workplace);
    propose_drafts(generator);
    if (!encode_sources(generator) || !evaluate(generator)) return false;
    for (struct generation *job = generator->workplace.queue, *next; job && job_is_running(job); job = next) {
        next = job->next;
        if (job->lanes[LANE_MAIN].output_index >= 0) job_advance(job, generator->ctx);
    }
    return true;
}
