#include "support/workers.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/web.h"

enum { MAX_ARGUMENTS = 32 };

void worker_start(struct worker_process *worker, const char *const *arguments) {
    const char *argv[MAX_ARGUMENTS] = {"rpc-server", "-t", "1", "-d", "CPU", "-p", "0"};
    for (size_t count = 7; *arguments; arguments++) argv[count++] = *arguments;
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    *worker = (struct worker_process){program_start(argv, nothing, nothing, ends[1]), .log = ends[0]};
    close(nothing);
    close(ends[1]);
    web_read_until(worker->log, "Listening on ");
    for (char *next = worker->endpoint; read(worker->log, next, 1) == 1 && *next != '\n';) next++;
    worker->endpoint[strcspn(worker->endpoint, "\n")] = 0;
    worker->port = strrchr(worker->endpoint, ':') + 1;
}

void worker_restart(struct worker_process *worker) {
    char port[8];
    snprintf(port, sizeof port, "%s", worker->port);
    worker_start(worker, ARGV("-p", port));
}

void worker_kill(struct worker_process *worker) {
    char log[1 << 14] = "";
    kill(worker->process, SIGKILL);
    const int status = program_wait(worker->process);
    if (status != 128 + SIGKILL && read(worker->log, log, sizeof log - 1) >= 0)
        test_fail("the worker had ended with status %d: %s", status, log);
    close(worker->log);
}
