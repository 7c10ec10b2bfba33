/* Streams over sockets. An endpoint is "host:port", or "[address]:port" for IPv6. */
#pragma once

#include "remote/transport/stream.h"

#include <netdb.h>

enum { MAX_ENDPOINT = NI_MAXHOST + NI_MAXSERV + 3 };

/* Takes over a connected socket, even if it fails. */
struct stream *tcp_wrap(int socket, int timeout_s);

struct stream *tcp_connect(const char *endpoint, int timeout_s);

/* Returns a listening socket and writes its endpoint to `bound`, or returns -1. Without `has_key` it refuses an address
 * that other machines can reach. */
int tcp_listen(const char *endpoint, bool has_key, char bound[MAX_ENDPOINT]);

/* Waits for the next connection. */
struct stream *tcp_accept(int listener, int timeout_s, char peer[MAX_ENDPOINT]);
