/* Streams between the ranks of an MPI job. They are a module of their own, so that TCP needs none of MPI's libraries.
 */
#pragma once

#include "remote/transport/stream.h"

struct mpi_transport {
    bool (*join)(int *rank, int *n_ranks);
    /* A peer that stays silent for the timeout ends the whole job, since MPI cannot go on without a rank. */
    struct stream *(*open)(int peer, int timeout_s);
    /* Waits for the other ranks. Close the streams first. */
    void (*leave)(void);
};

GGML_API const struct mpi_transport ggml_mpi_transport;
