/* llama-server: a model behind the HTTP interfaces of OpenAI, Anthropic and llama.cpp. */
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "flags/tool.h"
#include "routes.h"

enum { DRAIN_POLL_US = 10000 };

static sem_t signals;

static void note_signal(int number) {
    (void)number;
    sem_post(&signals);
}

static void catch_signals(void) {
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sem_init(&signals, 0, 0);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* The first signal lets the open requests finish, and a second cancels them. */
static bool serve(struct http_server *http, struct server *server) {
    catch_signals();
    if (!http_start(http, routes_dispatch, server)) return false;
    tool_note("Listening on %s", http_url(http));
    while (sem_wait(&signals) != 0) continue;
    http_drain(http);
    if (http_is_busy(http)) tool_note("Finishing the open requests; interrupt again to cancel them");
    while (http_is_busy(http) && sem_trywait(&signals) != 0) usleep(DRAIN_POLL_US);
    recovery_stop(server);
    return true;
}

int main(int argc, char **argv) {
    static struct server_options options;
    server_options_parse(&options, argc, argv);
    struct server server = {0};
    struct http_server *http = machine_start(&options.model.machine) ? http_listen(&options.http) : NULL;
    const bool ok = http && server_open(&server, &options) && serve(http, &server);
    http_free(http);
    server_close(&server);
    return tool_finish(ok);
}
