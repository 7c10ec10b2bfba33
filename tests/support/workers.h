/* Runs rpc-server on a loopback port that the system picks. */
#pragma once

#include <sys/types.h>

#include "support/test.h"

struct worker_process {
    pid_t process;
    int log; /* its stderr */
    char endpoint[64];
    const char *port;
};

/* The arguments follow "-t 1 -d CPU -p 0", so they can replace those. */
void worker_start(struct worker_process *worker, const char *const *arguments);
#define NO_ARGUMENTS ((const char *const[]){NULL})

/* Starts a stopped worker again on its old port. */
void worker_restart(struct worker_process *worker);

/* Kills it, and requires that it was still running. */
void worker_kill(struct worker_process *worker);
