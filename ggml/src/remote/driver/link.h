/* A driver's exchange of messages with one worker. Any thread may call. Errors name the worker. */
#pragma once

#include "remote/protocol.h"
#include "remote/transport/stream.h"

#include <pthread.h>

enum { OUTBOX_SIZE = 16 << 10, MAX_AWAITED = 32 };

/* Where a reply goes. */
struct awaited {
    void *body;
    size_t size;                /* which it must have */
    struct ggml_error *outcome; /* takes a failure, unless it holds one already */
};

struct link {
    const char *name;
    pthread_mutex_t mutex;
    struct stream *stream;  /* NULL once it is lost */
    struct ggml_error loss; /* why it was last lost */
    uint64_t next_handle;
    uint64_t first_handle; /* lower ones went with an earlier connection */
    struct awaited awaited[MAX_AWAITED];
    size_t n_awaited;
    size_t n_ahead; /* bytes queued since the first awaited request */
    struct ggml_rpc_traffic traffic;
    size_t n_queued;
    char outbox[OUTBOX_SIZE]; /* small messages wait here for the next exchange */
};

struct message {
    enum message_kind kind;
    uint64_t handle;
    struct bytes head, tail;
};

/* The link starts without a stream. `name` must outlive it. */
void link_init(struct link *link, const char *name);

/* Gives a link that has no stream a new one, on which the old handles are refused. */
void link_attach(struct link *link, struct stream *stream);

/* Closes the stream, with the thread's last error as the cause. Returns false. */
bool link_drop(struct link *link);

/* Fails if the stream is lost. It never waits. */
bool link_check(struct link *link);

uint64_t link_new_handle(struct link *link);
struct ggml_rpc_traffic link_traffic(struct link *link);

/* Queues a request that has no reply. */
bool link_post(struct link *link, struct message message);

/* Frees a buffer or a plan at once. It leaves the last error alone, which may be why the caller is cleaning up. */
void link_release(struct link *link, enum message_kind kind, uint64_t handle);

/* Queues any request. Whichever call next waits for the worker reads its reply, if it has one. */
void link_start(struct link *link, struct message message, struct awaited awaited);

/* Sends what is queued and reads all replies, in one round trip. Reports and forgets the failure in `outcome`. */
bool link_finish(struct link *link, struct ggml_error *outcome);

/* Both at once. */
bool link_ask(struct link *link, struct message message, void *reply, size_t size);
