#include "remote/worker/requests.h"

#include <stdlib.h>
#include <string.h>

void *session_room(struct session *session, size_t size) {
    if (!GGML_RESERVE(session->reply, session->reply_capacity, sizeof(struct header) + size)) return NULL;
    return session->reply + sizeof(struct header);
}

bool session_reply(struct session *session, struct bytes body) {
    void *room = session_room(session, body.size);
    if (room) memcpy(room, body.data, session->body_size = body.size);
    return room;
}

static bool handle_offer(struct session *session, const struct request *request) {
    GGML_UNUSED(request);
    return session_reply(session, BYTES_OF(session->worker->offer));
}

static bool handle_memory(struct session *session, const struct request *request) {
    ggml_backend_dev_t device = worker_device(session->worker, request->choice);
    if (!device) return false;
    const struct device_memory memory = worker_device_memory(session->worker, device);
    return session_reply(session, BYTES_OF(memory));
}

#define ANY_SIZE SIZE_MAX

/* clang-format off */
static const struct request_form {
    request_handler *handle;
    size_t head_size, tail_size;
} forms[N_REQUEST_KINDS] = {
    [REQUEST_OFFER]         = {handle_offer,         0,                            0},
    [REQUEST_MEMORY]        = {handle_memory,        sizeof(struct device_choice), 0},
    [REQUEST_ALLOC_SIZE]    = {handle_alloc_size,    sizeof(struct size_question), 0},
    [REQUEST_SUPPORTS]      = {handle_supports,      sizeof(struct device_choice), ANY_SIZE},
    [REQUEST_NEW_BUFFER]    = {handle_new_buffer,    sizeof(struct new_buffer),    0},
    [REQUEST_FREE_BUFFER]   = {handle_free_buffer,   0,                            0},
    [REQUEST_CLEAR]         = {handle_clear,         0,                            1},
    [REQUEST_FILL]          = {handle_fill,          sizeof(struct byte_range),    1},
    [REQUEST_WRITE]         = {handle_write,         sizeof(struct byte_range),    ANY_SIZE},
    [REQUEST_WRITE_CACHING] = {handle_write_caching, sizeof(struct byte_range),    ANY_SIZE},
    [REQUEST_WRITE_CACHED]  = {handle_write_cached,  sizeof(struct byte_range),    DIGEST_SIZE},
    [REQUEST_READ]          = {handle_read,          sizeof(struct byte_range),    0},
    [REQUEST_COPY]          = {handle_copy,          sizeof(struct copy),          0},
    [REQUEST_NEW_PLAN]      = {handle_new_plan,      sizeof(struct device_choice), ANY_SIZE},
    [REQUEST_FREE_PLAN]     = {handle_free_plan,     0,                            0},
    [REQUEST_COMPUTE]       = {handle_compute,       0,                            0},
};
/* clang-format on */

/* Returns NULL if the message is not a well-formed request. */
static const struct request_form *parse(struct bytes message, struct request *request) {
    struct header header = {.kind = N_REQUEST_KINDS};
    if (message.size >= sizeof header) memcpy(&header, message.data, sizeof header);
    const struct request_form *form = header.kind < N_REQUEST_KINDS ? &forms[header.kind] : NULL;
    if (!form || header.body_size != message.size - sizeof header || header.body_size < form->head_size ||
        (form->tail_size != ANY_SIZE && header.body_size != form->head_size + form->tail_size)) {
        ggml_set_error(GGML_ERROR_INVALID, "a message of %zu bytes is no request of kind %u", message.size,
                       header.kind);
        return NULL;
    }
    const char *body = (const char *)message.data + sizeof header;
    *request = (struct request){header.handle, .tail = {body + form->head_size, header.body_size - form->head_size}};
    memcpy(&request->copy, body, form->head_size); /* the union's largest member */
    return form;
}

static struct bytes finish_reply(struct session *session, enum message_kind kind) {
    const struct header header = {kind, session->body_size, 0};
    memcpy(session->reply, &header, sizeof header);
    return (struct bytes){session->reply, sizeof header + session->body_size};
}

/* A session has room for a failure from its start. */
static struct bytes reply_with_error(struct session *session, enum message_kind kind, const struct ggml_error *error) {
    struct failure failure = {.kind = error->kind};
    snprintf(failure.message, sizeof failure.message, "%s", error->message);
    session_reply(session, BYTES_OF(failure));
    return finish_reply(session, kind);
}

struct bytes session_handle(struct session *session, struct bytes message) {
    struct request request;
    const struct request_form *form = parse(message, &request);
    const bool expects_reply = form && request_has_reply(form - forms);
    session->body_size = 0;
    if (session->breakage.kind == GGML_ERROR_NONE && !(form && form->handle(session, &request))) {
        if (expects_reply) return reply_with_error(session, REPLY_FAILED, ggml_last_error());
        session->breakage = *ggml_last_error();
    }
    if (form && !expects_reply) return (struct bytes){0};
    if (session->breakage.kind != GGML_ERROR_NONE) return reply_with_error(session, REPLY_BROKEN, &session->breakage);
    return finish_reply(session, REPLY_DONE);
}

struct session *session_new(struct worker *worker) {
    struct session *session = ggml_heap_copy(&(struct session){.worker = worker}, sizeof *session);
    if (session && session_room(session, sizeof(struct failure))) return session;
    free(session);
    return NULL;
}

void session_free(struct session *session) {
    if (!session) return;
    plans_free_using(session, NULL);
    buffers_free_all(session);
    for (size_t i = 0; i < MAX_DEVICES; i++) ggml_backend_free(session->backends[i]);
    free(session->reply);
    free(session);
}
