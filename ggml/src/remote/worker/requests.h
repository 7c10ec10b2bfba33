/* A session's insides, and the handlers of its requests. */
#pragma once

#include "remote/worker/session.h"

#include <sys/queue.h>

enum { MAX_BUFFERS = 4096, MAX_PLANS = 4096 }; /* of one driver */

struct held_buffer {
    uint64_t handle;
    ggml_backend_buffer_t buffer;
    size_t charge;
    LIST_ENTRY(held_buffer) link;
};

struct session {
    struct worker *worker;
    ggml_backend_t backends[MAX_DEVICES]; /* started when first needed */
    LIST_HEAD(, held_buffer) buffers;
    LIST_HEAD(, held_plan) plans;
    size_t n_buffers, n_plans;
    struct ggml_error breakage; /* of a request that has no reply */
    char *reply;                /* a header and a body */
    size_t body_size, reply_capacity;
};

struct request {
    uint64_t handle;
    union {
        struct device_choice choice;
        struct size_question size_question;
        struct new_buffer new_buffer;
        struct byte_range range;
        struct copy copy;
    };
    struct bytes tail; /* what follows that struct in the body; it has no alignment */
};

/* It may leave the body of a reply in the session. */
typedef bool request_handler(struct session *session, const struct request *request);

/* Room for the body of a reply, or NULL. A handler may also use it for bytes that it does not send. */
void *session_room(struct session *session, size_t size);

bool session_reply(struct session *session, struct bytes body);

request_handler handle_alloc_size, handle_new_buffer, handle_free_buffer, handle_clear, handle_fill, handle_write,
    handle_write_caching, handle_write_cached, handle_read, handle_copy;
request_handler handle_supports, handle_new_plan, handle_free_plan, handle_compute;

/* Gives a tensor the memory at `offset` of a buffer, if it fits there. */
bool buffers_place(const struct session *session, struct ggml_tensor *tensor, uint64_t handle, uint64_t offset);
void buffers_free_all(struct session *session);

/* Frees the plans that use `buffer`, or all of them if it is NULL. */
void plans_free_using(struct session *session, ggml_backend_buffer_t buffer);
