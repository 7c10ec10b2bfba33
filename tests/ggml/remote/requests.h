/* Speaks to a session as a driver would, or as a driver should not. */
#pragma once

#include "remote/worker/session.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define NOTHING ((struct bytes){"", 0})

struct answer {
    uint32_t kind; /* 0 if there is no reply */
    struct bytes body;
};

/* A failure becomes the thread's error. The message has no spare byte, so that sanitizers see a read past it. */
static inline struct answer ask(struct session *session, uint32_t kind, uint64_t handle, struct bytes head,
                                struct bytes tail) {
    struct header header = {kind, head.size + tail.size, handle};
    char *message = malloc(sizeof header + header.body_size);
    memcpy(message, &header, sizeof header);
    memcpy(message + sizeof header, head.data, head.size);
    memcpy(message + sizeof header + head.size, tail.data, tail.size);
    const struct bytes reply = session_handle(session, (struct bytes){message, sizeof header + header.body_size});
    free(message);
    ggml_clear_error();
    if (reply.size == 0) return (struct answer){0};
    memcpy(&header, reply.data, sizeof header);
    assert_int_equal(reply.size, sizeof header + header.body_size);
    const struct answer answer = {header.kind, {(const char *)reply.data + sizeof header, header.body_size}};
    const struct failure *failure = answer.body.data;
    if (answer.kind != REPLY_DONE) ggml_set_error(failure->kind, "%s", failure->message);
    return answer;
}

static inline bool new_buffer(struct session *session, uint64_t handle, uint32_t type, uint64_t size) {
    const struct new_buffer wanted = {{0, type}, size};
    return ask(session, REQUEST_NEW_BUFFER, handle, BYTES_OF(wanted), NOTHING).kind == REPLY_DONE;
}

static inline bool new_plan(struct session *session, uint64_t handle, const struct wire_tensor *tensors, size_t count) {
    const struct device_choice choice = {0};
    const struct bytes list = {tensors, count * sizeof *tensors};
    return ask(session, REQUEST_NEW_PLAN, handle, BYTES_OF(choice), list).kind == REPLY_DONE;
}

static inline bool compute(struct session *session, uint64_t plan) {
    return ask(session, REQUEST_COMPUTE, plan, NOTHING, NOTHING).kind == REPLY_DONE;
}

static inline struct byte_range plain_bytes(uint64_t place, uint64_t size) {
    return (struct byte_range){{GGML_TYPE_I8, {(int64_t)size, 1, 1, 1}}, place, 0, size};
}

static inline void write_bytes_at(struct session *session, uint64_t buffer, uint64_t place, struct bytes content) {
    const struct byte_range range = plain_bytes(place, content.size);
    assert_int_equal(ask(session, REQUEST_WRITE, buffer, BYTES_OF(range), content).kind, 0);
}
