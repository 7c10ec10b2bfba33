/* The flags that add other machines' devices: --rpc and --mpi. */
#pragma once

#include "flags/flags.h"

struct remote_options {
    struct flag_strings endpoints; /* each a list with commas */
    const char *key_file;
    int32_t timeout_s;
    bool uses_mpi;
    int32_t n_rank_threads;
    bool ranks_cache;
};

#define REMOTE_KEY_HELP "a file with the key that drivers and workers share (default: $" GGML_RPC_KEY_VARIABLE ")"

/* Rows for the table of a struct `type` that holds the options as `remote`. */
/* clang-format off */
#define REMOTE_FLAGS(type)                                                                                             \
    {"--rpc -rpc", "HOST:PORT,...", "use the devices of these rpc-server programs",                                    \
     FLAG_FIELD(type, remote.endpoints), .env = "LLAMA_ARG_RPC"},                                                      \
    {"--rpc-key-file", "FILE", REMOTE_KEY_HELP, FLAG_FIELD(type, remote.key_file)},                                    \
    {"--rpc-timeout", "SECONDS", "give up a worker that is silent for so long (default: 30)",                          \
     FLAG_FIELD(type, remote.timeout_s), FLAG_RANGE(1, GGML_RPC_MAX_TIMEOUT)},                                         \
    {"--mpi", NULL, "under mpirun, use the devices of all ranks but the first", FLAG_FIELD(type, remote.uses_mpi)},    \
    {"--mpi-threads", "N", "threads of each such rank (default: the physical cores that it may use)",                  \
     FLAG_FIELD(type, remote.n_rank_threads), FLAG_RANGE(1, GGML_MAX_N_THREADS)},                                      \
    {"--mpi-cache", NULL, "have those ranks keep weights on disk", FLAG_FIELD(type, remote.ranks_cache)}
/* clang-format on */

/* Registers the workers' devices. A rank that is a worker serves here, and then ends the program. */
bool remote_start(const struct remote_options *options);

/* Reads a key without the space around it. A NULL `path` leaves `key` without data. */
bool remote_read_key(const char *path, struct text *key);

/* Where workers keep weights: a path to free, whose parent exists. */
char *remote_cache_folder(void);
