/* Runs the generator on a thread of its own, and passes its output to the threads that serve clients. */
#pragma once

#include "generation/generation.h"

struct engine;
struct order;

enum { MAX_SLOTS = 256 };

struct engine_stats {
    bool is_busy[MAX_SLOTS];
    size_t n_running, n_waiting;
    size_t n_pages, n_free_pages;
    uint64_t n_steps, n_evaluated, n_reused, n_generated; /* the last three count finished replies */
    int64_t prompt_us, reply_us;
};

/* `max_unfinished` bounds the replies that run or wait. `ctx` must outlive the engine. */
struct engine *engine_create(struct llama_context *ctx, const struct generator_options *options, size_t max_unfinished);

/* Cancels what is unfinished, now and from now on. */
void engine_stop(struct engine *engine);

/* Free its orders first. */
void engine_free(struct engine *engine);

size_t engine_capacity(const struct engine *engine);
struct engine_stats engine_stats(struct engine *engine);

/* Gives the caller the generator, between two steps and in order of arrival, until engine_end_turn. */
struct generator *engine_take_turn(struct engine *engine);
void engine_end_turn(struct engine *engine);

/* Within a turn: finishes every reply, and forgets what the memory holds. */
void engine_drain(struct engine *engine);

/* Within a turn: starts all requests or none. They are cancelled when the peer of `socket` hangs up.
 * A full queue is GGML_ERROR_CANCELLED. */
struct order *engine_submit(struct engine *engine, const struct generation_request *requests, size_t count, int socket);

/* Waits until a reply has ended or, if `for_tokens`, grown since the last call. Do not call it once all have ended. */
void order_wait(struct order *order, bool for_tokens);

/* As of the latest order_wait. */
const struct generation_output *order_output(const struct order *order, size_t index);

/* Cancels it if need be. */
void order_free(struct order *order);
