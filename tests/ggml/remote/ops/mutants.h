/* Changes a graph's description at random, and gives it to a worker with a buffer for each tensor. */
#pragma once

#include "remote/protocol.h"
#include "support/test.h"

struct mutant_counts {
    size_t n_refused, n_failed, n_computed; /* as a plan, while computing, or not at all */
};

void try_mutants(const struct wire_tensor *tensors, size_t count, uint64_t seed, int n_rounds,
                 struct mutant_counts *counts);
