#include "recovery.h"

#include <unistd.h>

#include "flags/tool.h"
#include "server.h"

enum { DRAIN_POLL_US = 10000 };

/* The old model goes first, since the other workers may have no room for both. */
static bool reload(struct server *server) {
    tool_note("Every worker is back; loading the model again");
    engine_stop(server->engine);
    while (server->recovery.n_users > 0) usleep(DRAIN_POLL_US);
    const struct adapter_scales scales = server->adapters.defaults;
    server_unload(server);
    const bool ok = server_load(server);
    server->adapters.defaults = scales;
    return ok;
}

static bool mend(struct server *server) {
    struct recovery *recovery = &server->recovery;
    uint64_t n_returns = 0;
    if (!ggml_backend_rpc_check_workers(&n_returns)) return false;
    if (n_returns == recovery->n_returns) return true;
    if (recovery->is_stopping) return ggml_set_error(GGML_ERROR_CANCELLED, "the server is shutting down");
    if (!reload(server)) return false;
    recovery->n_returns = n_returns;
    return true;
}

static void check(struct server *server) {
    struct recovery *recovery = &server->recovery;
    const bool was_serving = recovery->refusal.kind == GGML_ERROR_NONE;
    recovery->refusal = mend(server) ? (struct ggml_error){0} : *ggml_last_error();
    recovery->n_checks++;
    if (was_serving && recovery->refusal.kind != GGML_ERROR_NONE)
        ggml_log_line(GGML_LOG_LEVEL_WARN, "cannot serve: %s", recovery->refusal.message);
}

/* A check can take a whole timeout, so the requests that waited for it share its result. */
bool recovery_enter(struct server *server) {
    struct recovery *recovery = &server->recovery;
    const unsigned n_earlier_checks = recovery->n_checks;
    pthread_mutex_lock(&recovery->door);
    if (server->options->model.machine.remote.endpoints.count > 0 && recovery->n_checks == n_earlier_checks)
        check(server);
    const bool is_open = recovery->refusal.kind == GGML_ERROR_NONE ||
                         ggml_set_error(recovery->refusal.kind, "%s", recovery->refusal.message);
    recovery->n_users += is_open;
    pthread_mutex_unlock(&recovery->door);
    return is_open;
}

void recovery_leave(void *server) { ((struct server *)server)->recovery.n_users--; }

void recovery_stop(struct server *server) {
    pthread_mutex_lock(&server->recovery.door);
    server->recovery.is_stopping = true;
    engine_stop(server->engine);
    pthread_mutex_unlock(&server->recovery.door);
}
