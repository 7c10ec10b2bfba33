/* A worker that is lost takes its part of the model along. Requests are refused until it is back, and the first one
 * after that loads the model again. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "ggml.h"

struct server;

struct recovery {
    pthread_mutex_t door; /* held while workers are checked and while the model loads; guards the next three */
    uint64_t n_returns;   /* of workers, when the model was loaded */
    bool is_stopping;
    struct ggml_error refusal; /* from the latest check */
    atomic_uint n_checks;
    atomic_size_t n_users; /* of the model */
};

/* Lets a request use the model until recovery_leave. Fails with the name of a worker that is away. */
bool recovery_enter(struct server *server);
void recovery_leave(void *server);

/* Stops the engine for good. */
void recovery_stop(struct server *server);
