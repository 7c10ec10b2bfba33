#include "remote/driver/courier.h"

#include <stdlib.h>

enum { CAPACITY = 256 };

#define MARK N_REQUEST_KINDS /* as the kind of an errand */

/* Errands are counted from the start, and a mark is the count up to and including itself. */
struct courier {
    struct link *link;
    pthread_t thread;
    struct ggml_error outcome; /* since the last mark; only the thread and the link touch it */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t released, progressed;
    struct errand errands[CAPACITY];
    uint64_t n_added, n_released, n_done, last_mark;
    bool is_stopping;
    struct ggml_error failure;          /* the first that was not reported */
    uint64_t first_failed, last_failed; /* marks; 0 for none */
};

/* Only a mark can fail: it stands for the errands before it. */
static bool run(struct courier *courier, const struct errand *errand) {
    if (errand->kind == MARK) return link_finish(courier->link, &courier->outcome);
    struct message message = {errand->kind, .handle = errand->handle};
    struct awaited awaited = {.outcome = &courier->outcome};
    if (errand->kind != REQUEST_COMPUTE) message.head = BYTES_OF(errand->range);
    if (errand->kind == REQUEST_READ) awaited = (struct awaited){errand->data, errand->range.size, &courier->outcome};
    if (errand->kind == REQUEST_WRITE) message.tail = (struct bytes){errand->data, errand->range.size};
    link_start(courier->link, message, awaited);
    return true;
}

static void *work(void *data) {
    struct courier *courier = data;
    pthread_mutex_lock(&courier->mutex);
    while (courier->n_done < courier->n_released || !courier->is_stopping) {
        if (courier->n_done == courier->n_released) {
            pthread_cond_wait(&courier->released, &courier->mutex);
            continue;
        }
        const struct errand *errand = &courier->errands[courier->n_done % CAPACITY];
        pthread_mutex_unlock(&courier->mutex);
        const bool succeeded = run(courier, errand);
        pthread_mutex_lock(&courier->mutex);
        courier->n_done++;
        if (!succeeded && !courier->first_failed) {
            courier->failure = *ggml_last_error();
            courier->first_failed = courier->n_done;
        }
        if (!succeeded) courier->last_failed = courier->n_done;
        if (errand->kind == MARK || courier->n_done == courier->n_released)
            pthread_cond_broadcast(&courier->progressed);
    }
    pthread_mutex_unlock(&courier->mutex);
    return NULL;
}

static void release(struct courier *courier) {
    courier->n_released = courier->n_added;
    pthread_cond_signal(&courier->released);
}

static void add(struct courier *courier, struct errand errand) {
    while (courier->n_added - courier->n_done == CAPACITY) {
        release(courier);
        pthread_cond_wait(&courier->progressed, &courier->mutex);
    }
    courier->errands[courier->n_added++ % CAPACITY] = errand;
}

void courier_add(struct courier *courier, struct errand errand) {
    pthread_mutex_lock(&courier->mutex);
    add(courier, errand);
    pthread_mutex_unlock(&courier->mutex);
}

uint64_t courier_mark(struct courier *courier) {
    pthread_mutex_lock(&courier->mutex);
    if (courier->last_mark < courier->n_added) {
        add(courier, (struct errand){.kind = MARK});
        courier->last_mark = courier->n_added;
        release(courier);
    }
    const uint64_t mark = courier->last_mark;
    pthread_mutex_unlock(&courier->mutex);
    return mark;
}

bool courier_wait(struct courier *courier, uint64_t mark) {
    pthread_mutex_lock(&courier->mutex);
    while (courier->n_done < mark) pthread_cond_wait(&courier->progressed, &courier->mutex);
    const bool has_failed = courier->first_failed && courier->first_failed <= mark;
    if (has_failed) {
        ggml_set_error(courier->failure.kind, "%s", courier->failure.message);
        courier->first_failed = courier->last_failed > mark ? mark + 1 : 0;
    }
    pthread_mutex_unlock(&courier->mutex);
    return !has_failed;
}

/* The counts start as after one mark, since marks are above 0. */
struct courier *courier_new(struct link *link) {
    struct courier *courier = ggml_heap_alloc(1, sizeof *courier);
    if (!courier) return NULL;
    *courier = (struct courier){.link = link,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .released = PTHREAD_COND_INITIALIZER,
                                .progressed = PTHREAD_COND_INITIALIZER};
    courier->n_added = courier->n_released = courier->n_done = courier->last_mark = 1;
    if (pthread_create(&courier->thread, NULL, work, courier) == 0) return courier;
    free(courier);
    ggml_set_error(GGML_ERROR_NO_MEMORY, "cannot start a thread");
    return NULL;
}

void courier_free(struct courier *courier) {
    if (!courier) return;
    courier_mark(courier);
    pthread_mutex_lock(&courier->mutex);
    courier->is_stopping = true;
    release(courier);
    pthread_mutex_unlock(&courier->mutex);
    pthread_join(courier->thread, NULL);
    free(courier);
}
