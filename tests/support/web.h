/* Runs llama-server on a free loopback port, and talks to it. JSON in these tests is written with single quotes. */
#pragma once

#include "support/program.h"
#include "util/json.h"

struct web_server {
    pid_t process;
    int log; /* its stderr */
    char url[64];
};

struct web_server web_start(const char *const *argv);
#define SERVE(model, ...) web_start(ARGV("llama-server", "--port", "0", "-t", "1", "-m", model, __VA_ARGS__))

/* Interrupts it, and requires a clean exit. */
void web_stop(struct web_server *server);

/* Its parts live until the test program ends. */
struct web_reply {
    long status;
    const char *headers, *text;
    json_t *json; /* the body; of a stream, an array of its events */
};

/* A NULL body makes a GET. `header` is optional. Any thread may call this; it fails no test. */
struct web_reply web_send(const struct web_server *server, const char *path, const char *body, const char *header);

/* Requires status 200. */
json_t *web_post(const struct web_server *server, const char *path, const char *body);

/* Sends a POST and returns the open socket. */
int web_open(const struct web_server *server, const char *path, const char *body);

/* Reads from the socket until `part` has come. */
void web_read_until(int socket, const char *part);

double web_metric(const struct web_server *server, const char *name);
void web_await_metric(const struct web_server *server, const char *name, double value);

/* Follows a path such as "choices/0/text", where -1 is the last. NULL if it leads nowhere. */
json_t *json_at(const json_t *value, const char *path);
const char *string_at(const json_t *value, const char *path);
json_int_t integer_at(const json_t *value, const char *path);

/* The strings at `path` in each event, joined. */
const char *joined_at(const json_t *events, const char *path);

/* The value lives until the test program ends. */
json_t *web_parse(const char *single_quoted);
