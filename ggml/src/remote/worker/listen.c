#include "remote/greeting.h"
#include "remote/transport/tcp.h"
#include "remote/worker/serve.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_DRIVERS = 64, GREETING_TIMEOUT_S = 10, ACCEPT_RETRY_US = 100000 };

struct listener {
    struct worker worker;
    const char *key;
    atomic_int n_drivers;
};

struct visit {
    struct listener *listener;
    struct stream *stream;
    char peer[MAX_ENDPOINT];
};

static void *attend(void *data) {
    struct visit *visit = data;
    struct stream *stream = greet(visit->stream, visit->listener->key, SIDE_WORKER);
    if (stream) {
        ggml_log_line(GGML_LOG_LEVEL_INFO, "driver %s came", visit->peer);
        serve_driver(&visit->listener->worker, stream);
        ggml_log_line(GGML_LOG_LEVEL_INFO, "driver %s left: %s", visit->peer, ggml_last_error()->message);
    } else {
        ggml_log_line(GGML_LOG_LEVEL_WARN, "refused %s: %s", visit->peer, ggml_last_error()->message);
    }
    stream_close(stream);
    visit->listener->n_drivers--;
    free(visit);
    return NULL;
}

static bool admit_next(struct listener *listener, int socket) {
    struct visit *visit = ggml_heap_alloc(1, sizeof *visit);
    if (!visit) return false;
    visit->listener = listener;
    visit->stream = tcp_accept(socket, GREETING_TIMEOUT_S, visit->peer);
    pthread_t thread;
    const bool has_room = listener->n_drivers++ < MAX_DRIVERS;
    if (visit->stream && has_room && pthread_create(&thread, NULL, attend, visit) == 0) {
        pthread_detach(thread);
        return true;
    }
    if (visit->stream) ggml_set_error(GGML_ERROR_LIMIT, "there is no room for %s", visit->peer);
    listener->n_drivers--;
    stream_close(visit->stream);
    free(visit);
    return false;
}

bool serve_tcp(const char *endpoint, const char *key, const struct ggml_rpc_worker_params *params) {
    struct listener listener = {.key = key};
    char bound[MAX_ENDPOINT];
    if (!choose_key(&listener.key) || !worker_init(&listener.worker, params)) return false;
    const int socket = tcp_listen(endpoint, listener.key, bound);
    if (socket < 0) return ggml_prefix_error("cannot listen on %s", endpoint);
    if (params->on_listening) params->on_listening(bound, params->user_data);
    for (;;) {
        if (admit_next(&listener, socket)) continue;
        ggml_log_line(GGML_LOG_LEVEL_WARN, "cannot take a driver: %s", ggml_last_error()->message);
        usleep(ACCEPT_RETRY_US);
    }
}
