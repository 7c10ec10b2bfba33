/* One request as a route sees it, and the ways to answer. */
#pragma once

#include "server.h"
#include "util/json.h"

enum error_style { ERRORS_OPENAI, ERRORS_ANTHROPIC };

struct call {
    struct server *server;
    const struct http_request *request;
    struct http_response *response;
    json_t *body;          /* of a POST */
    int error_status;      /* 0 derives it from the kind of error */
    json_t *error_details; /* optional: further members of the error */
};

/* A route that fails returns false and leaves the cause in ggml_last_error(). */
typedef bool (*route_handler)(struct call *call);

/* Takes over `value`, which may be the NULL of a failure. */
bool call_reply(struct call *call, json_t *value);

/* Records an error that has a status of its own, and returns false. */
#define CALL_REFUSE(call, status, ...)                                                                                 \
    ((call)->error_status = (status), ggml_set_error(GGML_ERROR_INVALID, __VA_ARGS__))

/* The latest error as a body. Sets `*status` if it is 0. */
json_t *describe_error(enum error_style style, int *status, json_t *details);

/* Appends a server-sent event, and takes over `data`. `name` may be NULL. */
bool append_event(struct text *out, const char *name, json_t *data);
