#include "remote/transport/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A peer that vanishes without a word is noticed after two minutes. */
enum { KEEPALIVE_IDLE_S = 60, KEEPALIVE_INTERVAL_S = 10, KEEPALIVE_PROBES = 6 };

enum { SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

struct tcp_stream {
    struct stream stream;
    int socket;
};

static int socket_of(struct stream *stream) { return ((struct tcp_stream *)stream)->socket; }

static bool report_errno(void) {
    return errno == EPIPE || errno == ECONNRESET ? stream_report_end()
                                                 : ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
}

static bool wait_for(struct stream *stream, short event) {
    struct pollfd wanted = {.fd = socket_of(stream), .events = event};
    const int n_ready = TEMP_FAILURE_RETRY(poll(&wanted, 1, stream->timeout_s ? stream->timeout_s * 1000 : -1));
    return n_ready > 0 || (n_ready == 0 ? stream_report_timeout(stream) : report_errno());
}

static bool send_all(struct stream *stream, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = send(socket_of(stream), (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && !(errno == EAGAIN ? wait_for(stream, POLLOUT) : report_errno())) return false;
        if (count > 0) done += count;
    }
    return true;
}

static bool receive_all(struct stream *stream, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = recv(socket_of(stream), (char *)data + done, size - done, 0);
        if (count == 0) return stream_report_end();
        if (count < 0 && !(errno == EAGAIN ? wait_for(stream, POLLIN) : report_errno())) return false;
        if (count > 0) done += count;
    }
    return true;
}

static bool check(struct stream *stream) {
    return poll(&(struct pollfd){.fd = socket_of(stream), .events = POLLRDHUP}, 1, 0) <= 0 || stream_report_end();
}

static void close_stream(struct stream *stream) {
    close(socket_of(stream));
    free(stream);
}

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

struct stream *tcp_wrap(int socket, int timeout_s) {
    static const struct stream_vtable vtable = {send_all, receive_all, check, close_stream};
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    struct stream *stream =
        ggml_heap_copy(&(struct tcp_stream){{&vtable, timeout_s}, socket}, sizeof(struct tcp_stream));
    if (!stream) close(socket);
    return stream;
}

static bool is_port(const char *text) {
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static struct addrinfo *resolve(const char *endpoint) {
    const char *colon = strrchr(endpoint, ':');
    if (!colon || colon == endpoint || colon - endpoint >= NI_MAXHOST || !is_port(colon + 1)) {
        ggml_set_error(GGML_ERROR_INVALID, "expected HOST:PORT, with a port up to 65535");
        return NULL;
    }
    const int n_brackets = endpoint[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - endpoint) - 2 * n_brackets, endpoint + n_brackets);
    struct addrinfo *addresses = NULL;
    const int status = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (status != 0) ggml_set_error(GGML_ERROR_IO, "%s", gai_strerror(status));
    return status == 0 ? addresses : NULL;
}

static bool finish_connecting(struct stream *stream) {
    int cause = 0;
    if (!wait_for(stream, POLLOUT)) return false;
    getsockopt(socket_of(stream), SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    errno = cause;
    return cause == 0 || report_errno();
}

static struct stream *connect_to(const struct addrinfo *address, int timeout_s) {
    const int opened = socket(address->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    struct stream *stream = opened >= 0 || report_errno() ? tcp_wrap(opened, timeout_s) : NULL;
    if (!stream || connect(opened, address->ai_addr, address->ai_addrlen) == 0) return stream;
    if (errno == EINPROGRESS ? finish_connecting(stream) : report_errno()) return stream;
    stream_close(stream);
    return NULL;
}

struct stream *tcp_connect(const char *endpoint, int timeout_s) {
    struct addrinfo *addresses = resolve(endpoint);
    struct stream *stream = NULL;
    for (const struct addrinfo *next = addresses; next && !stream; next = next->ai_next)
        stream = connect_to(next, timeout_s);
    if (addresses) freeaddrinfo(addresses);
    return stream;
}

static void name_endpoint(const struct sockaddr_storage *address, char endpoint[MAX_ENDPOINT]) {
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(endpoint, MAX_ENDPOINT, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

static bool is_loopback(const struct addrinfo *address) {
    const void *generic = address->ai_addr;
    if (address->ai_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)generic)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)generic)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int listen_at(const struct addrinfo *address, char bound[MAX_ENDPOINT]) {
    struct sockaddr_storage own;
    const int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener >= 0) set_option(listener, SOL_SOCKET, SO_REUSEADDR, true);
    if (listener >= 0 && bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0) {
        name_endpoint(&own, bound);
        return listener;
    }
    report_errno();
    if (listener >= 0) close(listener);
    return -1;
}

int tcp_listen(const char *endpoint, bool has_key, char bound[MAX_ENDPOINT]) {
    struct addrinfo *addresses = resolve(endpoint);
    if (!addresses) return -1;
    const bool is_safe = has_key || is_loopback(addresses) ||
                         ggml_set_error(GGML_ERROR_INVALID, "an address other than loopback requires a key");
    const int listener = is_safe ? listen_at(addresses, bound) : -1;
    freeaddrinfo(addresses);
    return listener;
}

struct stream *tcp_accept(int listener, int timeout_s, char peer[MAX_ENDPOINT]) {
    struct sockaddr_storage address;
    const int accepted = accept4(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}, SOCKET_FLAGS);
    if (accepted < 0) {
        report_errno();
        return NULL;
    }
    name_endpoint(&address, peer);
    return tcp_wrap(accepted, timeout_s);
}
