/* HTTP, on libmicrohttpd. Each connection has a thread, so a handler may block. */
#pragma once

#include "options.h"

enum { HTTP_MAX_BODY = 32 << 20, HTTP_MAX_CONNECTIONS = 1000, HTTP_MAX_HEADERS = 8 };

struct http_request {
    struct MHD_Connection *connection;
    const char *method, *path;
    int socket;
    struct text body;
    bool is_too_large; /* then the body is empty */
};

/* A body that is made while it is sent. */
struct http_stream {
    bool (*next)(void *state, struct text *out); /* appends a part; returns false with the last */
    void (*close)(void *state);                  /* called once, while the socket is still open */
    void *state;
};

struct http_response {
    int status;
    struct {
        const char *name, *value;
    } headers[HTTP_MAX_HEADERS];
    size_t n_headers;
    struct text body;
    struct http_stream stream;     /* optional: continues the body */
    void (*on_end)(void *context); /* optional: called last, with the handler's context */
};

/* These return NULL for a missing one. The value lives as long as the request. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_parameter(const struct http_request *request, const char *name);

void http_add_header(struct http_response *response, const char *name, const char *value);

typedef void (*http_handler)(void *context, const struct http_request *request, struct http_response *response);

struct http_server;

/* Takes the port. Clients wait until http_start. */
struct http_server *http_listen(const struct http_options *options);
bool http_start(struct http_server *server, http_handler handler, void *context);
const char *http_url(const struct http_server *server);

/* Stops accepting connections. */
void http_drain(struct http_server *server);

/* Whether any request has been read and not yet answered in full. */
bool http_is_busy(const struct http_server *server);

/* Closes every connection, and waits for the handlers. */
void http_free(struct http_server *server);
