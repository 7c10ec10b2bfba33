/* A worker on the wire. */
#pragma once

#include "remote/transport/stream.h"
#include "remote/worker/worker.h"

/* Answers one driver, after the greeting, until it leaves; the error then says how. Frees all that the driver held. */
void serve_driver(struct worker *worker, struct stream *stream);

/* Serves each driver that connects on a thread of its own. It returns only if it cannot start. */
bool serve_tcp(const char *endpoint, const char *key, const struct ggml_rpc_worker_params *params);
