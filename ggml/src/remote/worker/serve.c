#include "remote/worker/serve.h"

#include "remote/worker/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A compute may take minutes. Heartbeats let the driver tell it from a stall. */
struct heart {
    struct stream *stream; /* the heart's while is_busy */
    pthread_mutex_t mutex;
    pthread_cond_t stop;
    bool is_busy, is_stopped;
};

static void *beat(void *data) {
    struct heart *heart = data;
    pthread_mutex_lock(&heart->mutex);
    while (!heart->is_stopped) {
        if (heart->is_busy) stream_send(heart->stream, &(struct header){.kind = REPLY_BUSY}, sizeof(struct header));
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        const long nanoseconds = now.tv_nsec + HEARTBEAT_MS * 1000000L;
        const struct timespec next = {now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_clockwait(&heart->stop, &heart->mutex, CLOCK_MONOTONIC, &next);
    }
    pthread_mutex_unlock(&heart->mutex);
    return NULL;
}

static void set_flag(struct heart *heart, bool *flag, bool value) {
    pthread_mutex_lock(&heart->mutex);
    *flag = value;
    pthread_mutex_unlock(&heart->mutex);
}

struct inbox {
    char *data;
    size_t size, capacity;
};

static bool receive_message(struct stream *stream, struct inbox *inbox) {
    struct header header;
    if (!stream_receive(stream, &header, sizeof header)) return false;
    if (header.body_size > MAX_BODY)
        return ggml_set_error(GGML_ERROR_LIMIT, "a message of %u bytes is over the limit", header.body_size);
    inbox->size = sizeof header + header.body_size;
    if (!GGML_RESERVE(inbox->data, inbox->capacity, inbox->size)) return false;
    memcpy(inbox->data, &header, sizeof header);
    return stream_receive(stream, inbox->data + sizeof header, header.body_size);
}

static void answer_messages(struct session *session, struct heart *heart) {
    struct inbox inbox = {0};
    while (receive_message(heart->stream, &inbox)) {
        set_flag(heart, &heart->is_busy, true);
        const struct bytes reply = session_handle(session, (struct bytes){inbox.data, inbox.size});
        set_flag(heart, &heart->is_busy, false);
        if (!stream_send(heart->stream, reply.data, reply.size)) break;
    }
    free(inbox.data);
}

void serve_driver(struct worker *worker, struct stream *stream) {
    struct heart heart = {stream, .mutex = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};
    struct session *session = session_new(worker);
    pthread_t thread;
    stream->timeout_s = 0; /* a driver may idle */
    if (session && (pthread_create(&thread, NULL, beat, &heart) == 0 ||
                    ggml_set_error(GGML_ERROR_NO_MEMORY, "cannot start a thread"))) {
        answer_messages(session, &heart);
        set_flag(&heart, &heart.is_stopped, true);
        pthread_cond_signal(&heart.stop);
        pthread_join(thread, NULL);
    }
    session_free(session);
}
