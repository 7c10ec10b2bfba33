#include "generation/job.h"

#include <stdlib.h>
#include <string.h>

#include "sampling/sampler.h"

size_t job_pages(const struct generation *job) {
    size_t n_pages = 0;
    for (size_t i = 0; i < job->n_lanes; i++) n_pages += GGML_CEIL_DIV(job->lanes[i].tokens.size, GGML_PAGE_SLOTS);
    return n_pages;
}

static struct lane *longest_lane(struct generation *job) {
    return &job->lanes[job->lanes[LANE_GUIDANCE].tokens.size > job->lanes[LANE_MAIN].tokens.size];
}

static bool fits(struct generation *job) {
    return longest_lane(job)->tokens.size <= job->workplace->capacity && job_pages(job) <= job->workplace->n_pages;
}

static bool add_lane(struct generation *job, const struct tokens *prompt, int32_t n_keep, const char *name) {
    const struct llama_vocab *vocab = job->workplace->vocab;
    if (!prompt->size) return ggml_set_error(GGML_ERROR_INVALID, "the %s is empty", name);
    const size_t source_capacity = job->workplace->source_capacity;
    if (source_capacity && prompt->size > source_capacity) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the %s has %zu tokens, but an encoder takes one batch of %zu", name,
                              prompt->size, source_capacity);
    }
    if (prompt->size > job->workplace->capacity) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the %s has %zu tokens, but the context holds %zu", name, prompt->size,
                              job->workplace->capacity);
    }
    for (size_t i = 0; i < prompt->size; i++) {
        if (prompt->data[i] >= 0 && prompt->data[i] < llama_vocab_n_tokens(vocab)) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "the %s has the token %d, which the vocabulary lacks", name,
                              prompt->data[i]);
    }
    struct lane *lane = &job->lanes[job->n_lanes++];
    if (source_capacity) {
        lane->n_keep = 1;
        return tokens_append(&lane->source, prompt->data, prompt->size) &&
               tokens_push(&lane->tokens, job->workplace->start_token);
    }
    const size_t n_bos = prompt->data[0] == llama_vocab_bos(vocab);
    lane->n_keep = n_keep < 0 ? prompt->size : GGML_MIN(n_bos + n_keep, prompt->size);
    return tokens_append(&lane->tokens, prompt->data, prompt->size);
}

static bool add_guidance(struct generation *job, const struct generation_request *request) {
    const struct workplace *workplace = job->workplace;
    if (workplace->slots.count < MAX_LANES) {
        return ggml_set_error(GGML_ERROR_INVALID, "guidance needs a context with two sequences");
    }
    return add_lane(job, request->negative_prompt, request->n_keep, "negative prompt") &&
           (fits(job) ||
            ggml_set_error(GGML_ERROR_LIMIT, "the two prompts need a context of %zu tokens, but it holds %zu",
                           job_pages(job) * GGML_PAGE_SLOTS, workplace->n_pages * GGML_PAGE_SLOTS));
}

static void release(struct generation *job) {
    for (size_t i = 0; i < MAX_LANES; i++) {
        tokens_free(&job->lanes[i].tokens);
        tokens_free(&job->lanes[i].source);
    }
    sampler_free(job->sampler);
    text_free(&job->piece);
    text_free(&job->characters);
    stops_free(&job->stops);
    text_free(&job->output.text);
    tokens_free(&job->output.tokens);
    free(job->output.chances.data);
    free(job);
}

struct generation *job_create(struct workplace *workplace, const struct generation_request *request) {
    struct generation *job = ggml_heap_alloc(1, sizeof *job);
    if (!job) return NULL;
    *job = (struct generation){
        .workplace = workplace,
        .max_tokens = request->max_tokens,
        .chances_per_token = request->chances_per_token,
        .no_reuse = request->no_reuse,
        .pinned = request->is_pinned ? &workplace->slots.all[request->slot] : NULL,
        .special = request->special,
        .context_shift = request->context_shift,
        .output = {.n_prompt = request->prompt->size},
    };
    if (add_lane(job, request->prompt, request->n_keep, "prompt") &&
        (!request->negative_prompt || add_guidance(job, request)) &&
        stops_init(&job->stops, request->stops, request->n_stops)) {
        job->sampler = sampler_create(workplace->vocab, (int32_t)workplace->capacity, request->sampling);
    }
    if (!job->sampler) {
        release(job);
        return NULL;
    }
    job->output.seed = sampler_seed(job->sampler);
    sampler_accept_prompt(job->sampler, request->prompt->data, request->prompt->size);
    if (job->max_tokens == 0) job->output.state = GENERATION_MAX_TOKENS;
    return job;
}

void job_start(struct generation *job) {
    for (struct lane *lane = job->lanes; lane < job->lanes + job->n_lanes; lane++) {
        /* The same reply has other keys and values after another source. */
        lane->is_encoded = false;
        const struct tokens *wanted = job->no_reuse || lane->source.size ? &(struct tokens){0} : &lane->tokens;
        lane->slot = slots_acquire_at(&job->workplace->slots, lane == job->lanes ? job->pinned : NULL, wanted);
    }
    job->output.slot = (size_t)job->lanes[LANE_MAIN].slot->id;
    if (job->started_us) return;
    job->no_reuse = false;
    job->started_us = llama_time_us();
    job->output.has_started = true;
    job->output.n_reused = job->lanes[LANE_MAIN].slot->held.size;
}

void job_pause(struct generation *job) {
    for (struct lane *lane = job->lanes; lane < job->lanes + job->n_lanes; lane++) {
        if (lane->slot) slots_release(&job->workplace->slots, lane->slot);
        lane->slot = NULL;
    }
}

static bool emit_characters(struct generation *job) {
    const bool ok = stops_feed(&job->stops, job->characters.data, job->characters.size, &job->output.text);
    text_truncate(&job->characters, 0);
    return ok;
}

static bool emit_token(struct generation *job, llama_token token) {
    text_truncate(&job->piece, 0);
    return text_append_piece(&job->piece, job->workplace->vocab, token, job->special) &&
           utf8_stream_push(&job->utf8, text_string(&job->piece), job->piece.size, &job->characters) &&
           emit_characters(job);
}

static void finish(struct generation *job, enum generation_state state) {
    struct generation_output *output = &job->output;
    const bool flushed = utf8_stream_finish(&job->utf8, &job->characters) && emit_characters(job) &&
                         stops_finish(&job->stops, &output->text);
    output->state = flushed ? state : GENERATION_FAILED;
    output->stop_index = job->stops.found_index;
    if (output->state == GENERATION_FAILED) output->error = *ggml_last_error();

    job_pause(job);
    struct generation **link = &job->workplace->queue;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
}

/* Forgets the older half of what is not kept. The rest is evaluated again at its new positions, which is exact for
 * every model and cache type, and costs little beside generating as many tokens. */
static void shift(struct generation *job, struct lane *lane) {
    struct tokens *tokens = &lane->tokens;
    const size_t kept = GGML_MIN(lane->n_keep, tokens->size * 3 / 4), dropped = (tokens->size - kept) / 2;
    tokens->size -= dropped;
    memmove(tokens->data + kept, tokens->data + kept + dropped, (tokens->size - kept) * sizeof *tokens->data);
    slots_truncate(&job->workplace->slots, lane->slot, kept);
}

static enum generation_state take_token(struct generation *job, llama_token token) {
    if (token == LLAMA_TOKEN_NULL || !tokens_push(&job->output.tokens, token)) return GENERATION_FAILED;
    if (llama_vocab_is_eog(job->workplace->vocab, token)) return GENERATION_ENDED;
    sampler_accept(job->sampler, token);
    if (!emit_token(job, token)) return GENERATION_FAILED;
    if (job->stops.found) return GENERATION_STOPPED;
    if (job->output.tokens.size == (size_t)job->max_tokens) return GENERATION_MAX_TOKENS;

    for (size_t i = 0; i < job->n_lanes; i++) {
        if (!tokens_push(&job->lanes[i].tokens, token)) return GENERATION_FAILED;
    }
    enum { MIN_SHIFTED = 8 };
    while (!fits(job)) {
        if (!job->context_shift || longest_lane(job)->tokens.size < MIN_SHIFTED) return GENERATION_CONTEXT_FULL;
        shift(job, longest_lane(job));
    }
    return GENERATION_UNFINISHED;
}

static llama_token sample(struct generation *job, const float *logits, const float *guidance_logits) {
    const llama_token token = sampler_sample(job->sampler, logits, guidance_logits);
    if (token == LLAMA_TOKEN_NULL || !job->chances_per_token) return token;
    const size_t n_vocab = llama_vocab_n_tokens(job->workplace->vocab);
    const bool ok = chances_add_row(&job->output.chances, logits, n_vocab, token, job->chances_per_token - 1);
    return ok ? token : LLAMA_TOKEN_NULL;
}

size_t job_draft_limit(const struct generation *job) {
    const struct lane *lane = &job->lanes[LANE_MAIN];
    if (job->n_lanes > 1 || lane->slot->held.size + 1 != lane->tokens.size) return 0;
    return GGML_MIN(job->workplace->capacity - lane->tokens.size,
                    (size_t)job->max_tokens - job->output.tokens.size - 1);
}

/* Each row of logits is the one that a step of its own would give, so the sampler sees no difference. */
static enum generation_state take_tokens(struct generation *job, struct llama_context *ctx) {
    const struct lane *lane = &job->lanes[LANE_MAIN];
    const float *guidance = job->n_lanes > 1 ? llama_get_logits_ith(ctx, job->lanes[LANE_GUIDANCE].output_index) : NULL;
    enum generation_state state;
    size_t n_accepted = 0;
    for (;; n_accepted++) {
        const llama_token token =
            sample(job, llama_get_logits_ith(ctx, lane->output_index + (int32_t)n_accepted), guidance);
        state = take_token(job, token);
        /* The slot is longer than the text only while a draft remains and no shift has cut it. */
        if (state != GENERATION_UNFINISHED || lane->slot->held.size < lane->tokens.size ||
            token != job->draft.tokens[n_accepted])
            break;
    }
    job->output.n_drafted += job->draft.size;
    job->output.n_draft_accepted += n_accepted;
    draft_settle(&job->draft, n_accepted);
    slots_truncate(&job->workplace->slots, lane->slot, lane->tokens.size - (state == GENERATION_UNFINISHED));
    return state;
}

void job_advance(struct generation *job, struct llama_context *ctx) {
    struct generation_output *output = &job->output;
    const bool first = output->tokens.size == 0;
    const enum generation_state state = take_tokens(job, ctx);
    const int64_t elapsed = llama_time_us() - job->started_us;
    if (first) output->prompt_us = elapsed;
    output->reply_us = elapsed - output->prompt_us;
    if (state != GENERATION_UNFINISHED) finish(job, state);
}

const struct generation_output *generation_output(const struct generation *generation) { return &generation->output; }

void generation_cancel(struct generation *generation) {
    if (generation->output.state != GENERATION_UNFINISHED) return;
    generation->utf8 = (struct utf8_stream){0}; /* half a character is no fault of the model's */
    finish(generation, GENERATION_CANCELLED);
}

void generation_free(struct generation *generation) {
    if (!generation) return;
    generation_cancel(generation);
    release(generation);
}
