#include "http.h"

#include <assert.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"

enum { MAX_PEM_SIZE = 1 << 20, STREAM_BLOCK = 16 << 10 };

struct http_server {
    const struct http_options *options;
    int socket;
    struct text url, key, certificate;
    struct MHD_Daemon *daemon;
    http_handler handler;
    void *context;
    atomic_size_t n_active;
};

struct transaction {
    struct http_server *server;
    struct http_request request;
    struct http_response response;
    size_t n_sent; /* of response.body */
    bool is_active, has_ended;
};

const char *http_header(const struct http_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const struct http_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

void http_add_header(struct http_response *response, const char *name, const char *value) {
    assert(response->n_headers < HTTP_MAX_HEADERS);
    response->headers[response->n_headers].name = name;
    response->headers[response->n_headers++].value = value;
}

/* Time that the client spent waiting for us is not its idleness. A timeout of zero restarts the clock. */
static void restart_timeout(const struct transaction *transaction) {
    struct MHD_Connection *connection = transaction->request.connection;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)transaction->server->options->timeout);
}

static ssize_t read_stream(void *data, uint64_t position, char *buffer, size_t capacity) {
    (void)position;
    struct transaction *transaction = data;
    struct http_response *response = &transaction->response;
    while (transaction->n_sent == response->body.size) {
        if (transaction->has_ended) return MHD_CONTENT_READER_END_OF_STREAM;
        text_truncate(&response->body, transaction->n_sent = 0);
        transaction->has_ended = !response->stream.next(response->stream.state, &response->body);
        restart_timeout(transaction);
    }
    const size_t size = GGML_MIN(capacity, response->body.size - transaction->n_sent);
    memcpy(buffer, response->body.data + transaction->n_sent, size);
    transaction->n_sent += size;
    return (ssize_t)size;
}

static enum MHD_Result respond(struct transaction *transaction) {
    struct http_server *server = transaction->server;
    struct http_response *response = &transaction->response;
    transaction->is_active = true;
    server->n_active++;
    server->handler(server->context, &transaction->request, response);
    text_free(&transaction->request.body);
    restart_timeout(transaction);

    struct MHD_Response *queued =
        response->stream.next
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, transaction, NULL)
            : MHD_create_response_from_buffer(response->body.size, response->body.data, MHD_RESPMEM_PERSISTENT);
    if (!queued) return MHD_NO;
    for (size_t i = 0; i < response->n_headers; i++) {
        MHD_add_response_header(queued, response->headers[i].name, response->headers[i].value);
    }
    const enum MHD_Result result = MHD_queue_response(transaction->request.connection, response->status, queued);
    MHD_destroy_response(queued);
    return result;
}

/* A body that is too large is read to its end all the same: clients report a reset, not the status, otherwise. */
static bool receive(struct http_request *request, const char *bytes, size_t size) {
    request->is_too_large |= request->body.size + size > HTTP_MAX_BODY;
    if (request->is_too_large) text_free(&request->body);
    return request->is_too_large || text_append(&request->body, bytes, size);
}

static enum MHD_Result advance(void *server, struct MHD_Connection *connection, const char *path, const char *method,
                               const char *version, const char *bytes, size_t *size, void **state) {
    (void)version;
    struct transaction *transaction = *state;
    if (!transaction) {
        *state = transaction = ggml_heap_alloc(1, sizeof *transaction);
        if (!transaction) return MHD_NO;
        const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        transaction->server = server;
        transaction->request = (struct http_request){connection, method, path, .socket = socket};
        return MHD_YES;
    }
    if (!*size) return respond(transaction);
    const bool ok = receive(&transaction->request, bytes, *size);
    *size = 0;
    return ok ? MHD_YES : MHD_NO;
}

static void complete(void *unused, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode why) {
    (void)unused, (void)connection, (void)why;
    struct transaction *transaction = *state;
    if (!transaction) return;
    if (transaction->response.stream.close) transaction->response.stream.close(transaction->response.stream.state);
    if (transaction->response.on_end) transaction->response.on_end(transaction->server->context);
    if (transaction->is_active) transaction->server->n_active--;
    text_free(&transaction->request.body);
    text_free(&transaction->response.body);
    free(transaction);
    *state = NULL;
}

static bool bind_socket(struct http_server *server, const struct addrinfo *address) {
    const struct http_options *options = server->options;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    server->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->socket < 0 || setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(server->socket, address->ai_addr, address->ai_addrlen) != 0 || listen(server->socket, SOMAXCONN) != 0 ||
        getsockname(server->socket, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) != 0) {
        return ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
    }
    return text_printf(&server->url, strchr(options->host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                       options->key_file ? "https" : "http", options->host, port);
}

static bool open_port(struct http_server *server) {
    const struct http_options *options = server->options;
    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%d", options->port);
    struct addrinfo *addresses = NULL;
    const int status = getaddrinfo(options->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    const bool ok = status ? ggml_set_error(GGML_ERROR_IO, "%s", gai_strerror(status)) : bind_socket(server, addresses);
    if (addresses) freeaddrinfo(addresses);
    return ok || ggml_prefix_error("cannot listen on %s port %s", options->host, port);
}

static bool read_credentials(struct http_server *server) {
    const struct http_options *options = server->options;
    if (!options->key_file != !options->certificate_file) {
        return ggml_set_error(GGML_ERROR_INVALID, "HTTPS needs both --ssl-key-file and --ssl-cert-file");
    }
    return !options->key_file || (file_read_text(options->key_file, MAX_PEM_SIZE, &server->key) &&
                                  file_read_text(options->certificate_file, MAX_PEM_SIZE, &server->certificate));
}

struct http_server *http_listen(const struct http_options *options) {
    struct http_server *server = ggml_heap_alloc(1, sizeof *server);
    if (!server) return NULL;
    server->options = options;
    server->socket = -1;
    if (read_credentials(server) && open_port(server)) return server;
    http_free(server);
    return NULL;
}

bool http_start(struct http_server *server, http_handler handler, void *context) {
    const bool is_secure = server->options->key_file;
    const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, dup(server->socket), NULL},
        {MHD_OPTION_CONNECTION_LIMIT, HTTP_MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, server->options->timeout, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)complete, NULL},
        {is_secure ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, server->key.data},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate.data},
        {MHD_OPTION_END, 0, NULL},
    };
    server->handler = handler;
    server->context = context;
    server->daemon = MHD_start_daemon(flags | (is_secure ? MHD_USE_TLS : 0), 0, NULL, NULL, advance, server,
                                      MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    return server->daemon || ggml_set_error(GGML_ERROR_IO, "cannot start serving%s",
                                            is_secure ? ": the key and the certificate must be a pair, in PEM" : "");
}

const char *http_url(const struct http_server *server) { return server->url.data; }

void http_drain(struct http_server *server) {
    const int copy = MHD_quiesce_daemon(server->daemon);
    shutdown(server->socket, SHUT_RDWR);
    close(server->socket);
    server->socket = copy;
}

bool http_is_busy(const struct http_server *server) { return server->n_active > 0; }

void http_free(struct http_server *server) {
    if (!server) return;
    if (server->daemon) MHD_stop_daemon(server->daemon);
    if (server->socket >= 0) close(server->socket);
    text_free(&server->url);
    text_free(&server->key);
    text_free(&server->certificate);
    free(server);
}
