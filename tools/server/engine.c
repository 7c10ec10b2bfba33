#include "engine.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "generation/kept.h"

/* A long queue would cost every step a system call for each client in it. */
enum { QUEUE_CHECK_INTERVAL_US = 100000 };

struct reply {
    struct generation *generation; /* NULL once it has ended */
    struct generation_output posted, collected;
};

struct order {
    struct engine *engine;
    struct order *next;
    struct reply *replies;
    size_t count, n_unfinished;
    int socket;
    int64_t next_check_us; /* of the socket, while no reply runs */
    pthread_cond_t news;
    bool has_grown, has_ended_reply; /* since the last wait */
    bool waits_for_tokens, is_abandoned;
};

/* The generator belongs to whoever has the turn. The mutex guards the rest, and is never held during a step. */
struct engine {
    struct llama_context *ctx;
    struct generator *generator;
    size_t capacity, max_unfinished;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t turn_ended, work_arrived;
    uint64_t next_turn, current_turn;
    struct order *orders; /* the unfinished ones */
    struct engine_stats stats;
    bool is_stopping, has_thread;
};

struct generator *engine_take_turn(struct engine *engine) {
    pthread_mutex_lock(&engine->mutex);
    for (const uint64_t turn = engine->next_turn++; engine->current_turn != turn;) {
        pthread_cond_wait(&engine->turn_ended, &engine->mutex);
    }
    pthread_mutex_unlock(&engine->mutex);
    return engine->generator;
}

void engine_end_turn(struct engine *engine) {
    const size_t n_free_pages = llama_memory_n_free_pages(llama_get_memory(engine->ctx));
    pthread_mutex_lock(&engine->mutex);
    engine->stats.n_free_pages = n_free_pages;
    engine->current_turn++;
    pthread_cond_broadcast(&engine->turn_ended);
    pthread_mutex_unlock(&engine->mutex);
}

static void fail_output(struct generation_output *output, const struct ggml_error *error) {
    output->state = GENERATION_FAILED;
    output->error = *error;
}

/* Brings a copy up to date. Outputs only grow. */
static void copy_news(struct generation_output *to, const struct generation_output *from) {
    if (to->state != GENERATION_UNFINISHED) return;
    const struct generation_output old = *to;
    *to = *from;
    to->text = old.text;
    to->tokens = old.tokens;
    to->chances = old.chances;
    const size_t n_tokens = from->tokens.size - old.tokens.size, n_chances = from->chances.size - old.chances.size;
    if (!text_append(&to->text, text_string(&from->text) + old.text.size, from->text.size - old.text.size) ||
        !GGML_RESERVE(to->chances.data, to->chances.capacity, from->chances.size) ||
        (n_tokens && !tokens_append(&to->tokens, from->tokens.data + old.tokens.size, n_tokens))) {
        fail_output(to, ggml_last_error());
    } else if (n_chances) {
        memcpy(to->chances.data + old.chances.size, from->chances.data + old.chances.size,
               n_chances * sizeof *to->chances.data);
        to->chances.size = from->chances.size;
    }
}

static void free_output(struct generation_output *output) {
    text_free(&output->text);
    tokens_free(&output->tokens);
    free(output->chances.data);
}

static void release(struct order *order) {
    for (size_t i = 0; i < order->count; i++) {
        generation_free(order->replies[i].generation);
        free_output(&order->replies[i].posted);
        free_output(&order->replies[i].collected);
    }
    pthread_cond_destroy(&order->news);
    free(order->replies);
    free(order);
}

static void count_finished(struct engine_stats *stats, const struct generation_output *output) {
    if (!output->tokens.size) return;
    stats->n_evaluated += output->n_prompt - output->n_reused;
    stats->n_reused += output->n_reused;
    stats->n_generated += output->tokens.size;
    stats->prompt_us += output->prompt_us;
    stats->reply_us += output->reply_us;
}

static void post_reply(struct order *order, struct reply *reply, const struct ggml_error *failure) {
    struct engine_stats *stats = &order->engine->stats;
    const size_t n_posted = reply->posted.tokens.size;
    copy_news(&reply->posted, generation_output(reply->generation));
    if (failure && reply->posted.has_started && reply->posted.state == GENERATION_UNFINISHED) {
        fail_output(&reply->posted, failure);
    }
    order->has_grown |= reply->posted.tokens.size > n_posted;
    order->has_ended_reply |= reply->posted.state != GENERATION_UNFINISHED;
    if (reply->posted.state == GENERATION_UNFINISHED) {
        stats->is_busy[reply->posted.slot] |= reply->posted.has_started;
        ++*(reply->posted.has_started ? &stats->n_running : &stats->n_waiting);
        return;
    }
    count_finished(stats, &reply->posted);
    generation_free(reply->generation);
    reply->generation = NULL;
    order->n_unfinished--;
}

/* A thread that wakes takes a core from the step, so it wakes only for what it needs. */
static bool has_news(const struct order *order) {
    return order->has_ended_reply || (order->has_grown && order->waits_for_tokens);
}

static bool is_running(const struct order *order) {
    for (size_t i = 0; i < order->count; i++) {
        const struct generation *generation = order->replies[i].generation;
        if (generation && generation_output(generation)->has_started) return true;
    }
    return false;
}

static bool is_unwanted(struct order *order, int64_t now_us) {
    if (order->engine->is_stopping || order->is_abandoned) return true;
    if (now_us < order->next_check_us && !is_running(order)) return false;
    order->next_check_us = now_us + QUEUE_CHECK_INTERVAL_US;
    return poll(&(struct pollfd){.fd = order->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

/* Needs the turn and the mutex. `failure` is that of a step, which ends the replies that took part. */
static void post_news(struct engine *engine, const struct ggml_error *failure) {
    engine->stats.n_running = engine->stats.n_waiting = 0;
    memset(engine->stats.is_busy, 0, sizeof engine->stats.is_busy);
    const int64_t now_us = ggml_time_us();
    for (struct order **link = &engine->orders, *order; (order = *link);) {
        const bool cancels = is_unwanted(order, now_us);
        for (struct reply *reply = order->replies; reply < order->replies + order->count; reply++) {
            if (reply->generation && cancels) generation_cancel(reply->generation);
            if (reply->generation) post_reply(order, reply, failure);
        }
        if (has_news(order)) pthread_cond_signal(&order->news);
        if (order->n_unfinished) {
            link = &order->next;
            continue;
        }
        *link = order->next;
        if (order->is_abandoned) release(order);
    }
}

/* Needs the turn. */
static void step(struct engine *engine) {
    const bool ok = generator_step(engine->generator);
    const struct ggml_error failure = *ggml_last_error();
    pthread_mutex_lock(&engine->mutex);
    engine->stats.n_steps++;
    post_news(engine, ok ? NULL : &failure);
    pthread_mutex_unlock(&engine->mutex);
}

void engine_drain(struct engine *engine) {
    while (generator_is_busy(engine->generator)) step(engine);
    step(engine); /* posts the replies that ended as they were submitted */
    generator_forget(engine->generator);
}

static bool wait_for_work(struct engine *engine) {
    pthread_mutex_lock(&engine->mutex);
    while (!engine->orders && !engine->is_stopping) pthread_cond_wait(&engine->work_arrived, &engine->mutex);
    const bool has_work = engine->orders;
    pthread_mutex_unlock(&engine->mutex);
    return has_work;
}

static void *work(void *engine) {
    while (wait_for_work(engine)) {
        engine_take_turn(engine);
        step(engine);
        engine_end_turn(engine);
    }
    return NULL;
}

struct engine *engine_create(struct llama_context *ctx, const struct generator_options *options,
                             size_t max_unfinished) {
    struct engine *engine = ggml_heap_alloc(1, sizeof *engine);
    if (!engine) return NULL;
    const size_t n_pages = llama_memory_n_pages(llama_get_memory(ctx));
    *engine = (struct engine){
        .ctx = ctx,
        .generator = generator_create(ctx, options),
        .max_unfinished = max_unfinished,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .turn_ended = PTHREAD_COND_INITIALIZER,
        .work_arrived = PTHREAD_COND_INITIALIZER,
        .stats = {.n_pages = n_pages, .n_free_pages = n_pages},
    };
    if (engine->generator) {
        engine->capacity = generator_capacity(engine->generator);
        engine->has_thread = pthread_create(&engine->thread, NULL, work, engine) == 0 ||
                             ggml_set_error(GGML_ERROR_NO_MEMORY, "cannot start a thread");
    }
    if (engine->has_thread) return engine;
    engine_free(engine);
    return NULL;
}

void engine_stop(struct engine *engine) {
    if (!engine) return;
    pthread_mutex_lock(&engine->mutex);
    engine->is_stopping = true;
    pthread_cond_signal(&engine->work_arrived);
    pthread_mutex_unlock(&engine->mutex);
}

void engine_free(struct engine *engine) {
    if (!engine) return;
    engine_stop(engine);
    if (engine->has_thread) pthread_join(engine->thread, NULL);
    generator_free(engine->generator);
    free(engine);
}

size_t engine_capacity(const struct engine *engine) { return engine->capacity; }

struct engine_stats engine_stats(struct engine *engine) {
    pthread_mutex_lock(&engine->mutex);
    const struct engine_stats stats = engine->stats;
    pthread_mutex_unlock(&engine->mutex);
    return stats;
}

static bool has_room(struct engine *engine, size_t count) {
    const struct engine_stats stats = engine_stats(engine);
    if (count > engine->max_unfinished) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the request asks for %zu replies, but the queue holds %zu", count,
                              engine->max_unfinished);
    }
    return stats.n_running + stats.n_waiting + count <= engine->max_unfinished ||
           ggml_set_error(GGML_ERROR_CANCELLED, "the server is busy: %zu replies are waiting", stats.n_waiting);
}

static bool enlist(struct engine *engine, struct order *order) {
    pthread_mutex_lock(&engine->mutex);
    const bool is_open = !engine->is_stopping;
    if (is_open) {
        order->next = engine->orders;
        engine->orders = order;
        engine->stats.n_waiting += order->count;
        pthread_cond_signal(&engine->work_arrived);
    }
    pthread_mutex_unlock(&engine->mutex);
    return is_open || ggml_set_error(GGML_ERROR_CANCELLED, "the server is shutting down");
}

struct order *engine_submit(struct engine *engine, const struct generation_request *requests, size_t count,
                            int socket) {
    struct order *order = has_room(engine, count) ? ggml_heap_alloc(1, sizeof *order) : NULL;
    if (!order) return NULL;
    *order = (struct order){.engine = engine,
                            .replies = ggml_heap_alloc(count, sizeof *order->replies),
                            .n_unfinished = count,
                            .socket = socket,
                            .news = PTHREAD_COND_INITIALIZER};
    for (; order->replies && order->count < count; order->count++) {
        order->replies[order->count].generation = generator_submit(engine->generator, &requests[order->count]);
        if (!order->replies[order->count].generation) break;
    }
    if (order->count == count && enlist(engine, order)) return order;
    release(order);
    return NULL;
}

void order_wait(struct order *order, bool for_tokens) {
    pthread_mutex_lock(&order->engine->mutex);
    order->waits_for_tokens = for_tokens;
    while (!has_news(order)) pthread_cond_wait(&order->news, &order->engine->mutex);
    order->has_grown = order->has_ended_reply = false;
    for (size_t i = 0; i < order->count; i++) copy_news(&order->replies[i].collected, &order->replies[i].posted);
    pthread_mutex_unlock(&order->engine->mutex);
}

const struct generation_output *order_output(const struct order *order, size_t index) {
    return &order->replies[index].collected;
}

void order_free(struct order *order) {
    if (!order) return;
    pthread_mutex_t *mutex = &order->engine->mutex;
    pthread_mutex_lock(mutex);
    order->is_abandoned = true;
    if (!order->n_unfinished) release(order);
    pthread_mutex_unlock(mutex);
}
