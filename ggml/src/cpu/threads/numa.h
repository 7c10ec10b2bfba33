/* NUMA nodes. Threads and the tiles of each packed matrix are both divided among the nodes in order, so the share of
 * tiles that a thread starts with lies on its own node. */
#pragma once

#include <sched.h>

#include "ggml.h"

enum { MAX_NODES = 64 };

struct nodes {
    int count;
    int ids[MAX_NODES];
    cpu_set_t cpus[MAX_NODES];
};

/* The nodes in use; none while NUMA is off. */
const struct nodes *nodes_in_use(void);

/* Which of the machine's nodes and CPUs a strategy uses, for a process that may use `allowed` and runs on `cpu`. */
void nodes_select(const struct nodes *machine, enum ggml_numa_strategy strategy, const cpu_set_t *allowed, int cpu,
                  struct nodes *selected);

/* Where share `index` of `n_shares` equal ones starts among `count` things. */
static inline size_t share_start(size_t count, size_t index, size_t n_shares) { return count * index / n_shares; }

/* The index of the node that holds the middle of a thread's share. */
static inline int node_of_thread(int thread, int n_threads, int n_nodes) {
    return (2 * thread + 1) * n_nodes / (2 * n_threads);
}

/* Before `memory` is written: gives each node an equal stretch of it, or deals out its pages if `interleave`. */
void nodes_place(void *memory, size_t size, bool interleave);
