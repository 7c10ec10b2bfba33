#include "remote/driver/link.h"

#include <string.h>

/* A worker does not listen while it computes or replies, and a sender that waits for room hears neither heartbeats nor
 * replies. So no more than this, which every transport takes at once, follows a request whose reply is still unread. */
enum { MAX_AHEAD = 2048 };

void link_init(struct link *link, const char *name) {
    *link = (struct link){.name = name, .mutex = PTHREAD_MUTEX_INITIALIZER, .next_handle = 1};
}

static bool unlock(struct link *link, bool result) {
    pthread_mutex_unlock(&link->mutex);
    return result;
}

static bool report_loss(const struct link *link) { return ggml_set_error(GGML_ERROR_IO, "%s", link->loss.message); }

static bool lose(struct link *link) {
    ggml_set_error(GGML_ERROR_IO, "worker %s: %s", link->name, ggml_last_error()->message);
    link->loss = *ggml_last_error();
    stream_close(link->stream);
    link->stream = NULL;
    return report_loss(link);
}

bool link_drop(struct link *link) {
    pthread_mutex_lock(&link->mutex);
    return unlock(link, lose(link));
}

bool link_check(struct link *link) {
    if (pthread_mutex_trylock(&link->mutex) != 0) return true; /* whoever is using it will notice */
    return unlock(link, link->stream ? link->stream->vtable->check(link->stream) || lose(link) : report_loss(link));
}

uint64_t link_new_handle(struct link *link) {
    pthread_mutex_lock(&link->mutex);
    const uint64_t handle = link->next_handle++;
    pthread_mutex_unlock(&link->mutex);
    return handle;
}

struct ggml_rpc_traffic link_traffic(struct link *link) {
    pthread_mutex_lock(&link->mutex);
    const struct ggml_rpc_traffic traffic = link->traffic;
    pthread_mutex_unlock(&link->mutex);
    return traffic;
}

static bool receive(struct link *link, void *data, size_t size) {
    link->traffic.bytes_received += size;
    return stream_receive(link->stream, data, size) || lose(link);
}

static bool receive_failure(struct link *link, enum message_kind kind) {
    struct failure failure;
    if (!receive(link, &failure, sizeof failure)) return false;
    const bool is_known = failure.kind > GGML_ERROR_NONE && failure.kind < GGML_ERROR_CANCELLED;
    ggml_set_error(is_known ? failure.kind : GGML_ERROR_IO, "%.*s", (int)sizeof failure.message, failure.message);
    return kind == REPLY_BROKEN ? lose(link) : ggml_prefix_error("worker %s", link->name);
}

static bool receive_reply(struct link *link, void *body, size_t size) {
    if (!link->stream) return report_loss(link);
    struct header header = {.kind = REPLY_BUSY};
    while (header.kind == REPLY_BUSY && header.body_size == 0) {
        if (!receive(link, &header, sizeof header)) return false;
    }
    if (header.kind == REPLY_DONE && header.body_size == size) return receive(link, body, size);
    if ((header.kind == REPLY_FAILED || header.kind == REPLY_BROKEN) && header.body_size == sizeof(struct failure))
        return receive_failure(link, header.kind);
    ggml_set_error(GGML_ERROR_IO, "a reply of kind %u with %u bytes is malformed", header.kind, header.body_size);
    return lose(link);
}

static bool transmit(struct link *link, const void *data, size_t size) {
    link->traffic.bytes_sent += size;
    return stream_send(link->stream, data, size) || lose(link);
}

static bool flush(struct link *link) {
    const size_t size = link->n_queued;
    link->n_queued = 0;
    return transmit(link, link->outbox, size);
}

static void record_failure(struct ggml_error *outcome) {
    if (outcome->kind == GGML_ERROR_NONE) *outcome = *ggml_last_error();
}

static void exchange(struct link *link) {
    if (link->stream) flush(link);
    link->traffic.round_trips += link->n_awaited > 0;
    for (const struct awaited *next = link->awaited; next < link->awaited + link->n_awaited; next++) {
        if (!receive_reply(link, next->body, next->size)) record_failure(next->outcome);
    }
    link->n_awaited = link->n_ahead = 0;
}

void link_attach(struct link *link, struct stream *stream) {
    pthread_mutex_lock(&link->mutex);
    exchange(link); /* fails what was awaited from the lost stream */
    link->stream = stream;
    link->first_handle = link->next_handle;
    link->n_queued = 0;
    pthread_mutex_unlock(&link->mutex);
}

static bool queue(struct link *link, struct bytes part) {
    if (part.size > OUTBOX_SIZE - link->n_queued) return flush(link) && transmit(link, part.data, part.size);
    if (part.size) memcpy(link->outbox + link->n_queued, part.data, part.size);
    link->n_queued += part.size;
    return true;
}

static bool queue_message(struct link *link, struct message message) {
    const size_t size = message.head.size + message.tail.size;
    if (size > MAX_BODY) return ggml_set_error(GGML_ERROR_LIMIT, "a message of %zu bytes is over the limit", size);
    if (link->n_awaited > 0) link->n_ahead += sizeof(struct header) + size;
    if (link->n_ahead > MAX_AHEAD || link->n_awaited == MAX_AWAITED) exchange(link);
    if (!link->stream || (message.handle && message.handle < link->first_handle)) return report_loss(link);
    const struct header header = {message.kind, size, message.handle};
    return queue(link, BYTES_OF(header)) && queue(link, message.head) && queue(link, message.tail);
}

bool link_post(struct link *link, struct message message) {
    pthread_mutex_lock(&link->mutex);
    return unlock(link, queue_message(link, message));
}

void link_release(struct link *link, enum message_kind kind, uint64_t handle) {
    const struct ggml_error earlier = *ggml_last_error();
    pthread_mutex_lock(&link->mutex);
    if (queue_message(link, (struct message){.kind = kind, .handle = handle})) exchange(link);
    pthread_mutex_unlock(&link->mutex);
    ggml_set_error(earlier.kind, "%s", earlier.message);
}

void link_start(struct link *link, struct message message, struct awaited awaited) {
    pthread_mutex_lock(&link->mutex);
    if (!queue_message(link, message)) {
        record_failure(awaited.outcome);
    } else if (request_has_reply(message.kind)) {
        link->awaited[link->n_awaited++] = awaited;
    }
    pthread_mutex_unlock(&link->mutex);
}

bool link_finish(struct link *link, struct ggml_error *outcome) {
    pthread_mutex_lock(&link->mutex);
    exchange(link);
    pthread_mutex_unlock(&link->mutex);
    const bool succeeded = outcome->kind == GGML_ERROR_NONE || ggml_set_error(outcome->kind, "%s", outcome->message);
    outcome->kind = GGML_ERROR_NONE;
    return succeeded;
}

bool link_ask(struct link *link, struct message message, void *reply, size_t size) {
    struct ggml_error outcome = {0};
    link_start(link, message, (struct awaited){reply, size, &outcome});
    return link_finish(link, &outcome);
}
